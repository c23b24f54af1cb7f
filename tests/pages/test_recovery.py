"""Conflicts, a restored kiosk, its clock and the courier's stick, as the pages show them."""

import re

import msgspec
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from playwright.sync_api import expect

from edge.policy import acts
from edge.policy.names import customer_digest
from edge.policy.records import Record
from edge.store.ledger import roster_file
from edge.store.roster import Roster
from edge.store.sync_status import StickProgress, exchanging, show_progress, show_unmounted
from firmware_bridge.synthetic import SyntheticWriter
from rigs.daemons import UPLOADS, Daemon
from rigs.kiosks import always, later
from tests.pages.browser import button, console_of, press, screen_of, shows

pytestmark = pytest.mark.system


def test_a_teller_sees_both_enrolments_of_a_conflict_and_keeps_one(kiosk, state, open_page):
    always(state, "accept")
    with Daemon(state, UPLOADS) as daemon:
        console, colleague = (console_of(daemon, open_page) for _ in range(2))
        shows(console, "ada")
        impostor = [SyntheticWriter(7).sign(take=take) for take in range(3)]
        key = Ed25519PrivateKey.generate().public_key()
        line = key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
        roster = Roster().adding("harbour-street", line)
        roster_file(state).write_bytes(msgspec.json.encode(roster))
        origin = acts.Origin(roster.named("harbour-street").id, 1.8e9)
        elsewhere = acts.new_enrolment("ada", impostor, "tablet", origin)
        kiosk.store.merge(acts.enrol(Record(customer_digest("ada")), elsewhere), actor="pack")
        kiosk.store.audit.append("imported", actor="pack")
        for page in (console, colleague):
            press(page, "ada In conflict")
            expect(page.locator("figure")).to_have_count(5 + 3)
        shows(console, "Enrolled at harbour-street", "console-conflict")
        press(colleague.locator(".heading", has_text="harbour-street"), "Keep this one")
        press(console.locator(".heading", has_text="this kiosk"), "Keep this one")
        press(console, "Keep this enrolment")
        shows(console, "The conflict is ended")
        expect(colleague.locator("figure, dialog")).to_have_count(0)
        assert daemon.teller.get("/v1/customers/ada")["references"] == 5


def test_a_restored_kiosk_says_so_until_a_teller_puts_it_right(kiosk, state, open_page):
    always(state, "accept")
    kiosk.store.recovery.fall_behind(actor="root", detail="from a backup")
    with Daemon(state, UPLOADS) as daemon:
        console = console_of(daemon, open_page)
        assert daemon.integrator.verify("ada", later(0))["decision"] == "refer"
        press(console, re.compile("^Referrals"))
        console.locator(".list button").click()
        shows(console, "The score alone would be an accept")
        press(console, re.compile("^Kiosk"))
        shows(console, "Restored, and not caught up", "console-behind")
        press(console, "Nothing is missing")
        press(console, "State that nothing is missing")
        shows(console, "Healthy")
        assert daemon.integrator.verify("ada", later(1))["decision"] == "accept"

        press(console, "Set the time")
        console.get_by_label("Date and time now").fill("2031-05-15T12:00")
        shows(console, "Receipts carry this time", "console-clock")
        press(console, "This time is right")
        shows(console, "15 May 2031")
        assert daemon.teller.get("/v1/audit?limit=1")[0]["event"] == "clock-set"


def test_both_pages_follow_the_stick_until_it_is_safe_to_remove(kiosk, state, open_page):
    with Daemon(state, UPLOADS) as daemon:
        pages = {"": screen_of(daemon, open_page), "console-": console_of(daemon, open_page)}

        def both_show(text, name=None):
            for prefix, page in pages.items():
                shows(page, text, name and prefix + name)

        with exchanging(state):
            show_progress(state, StickProgress("working", "import"))
            both_show("taking in changes", "stick-working")
            show_progress(state, StickProgress("done", "finish", message="12 changes sent"))
        both_show("12 changes sent")
        both_show("Leave the stick in")
        show_unmounted(state)
        both_show("It is safe to remove the stick", "stick-done")
        show_unmounted(state)  # the next stick could not be read
        both_show("The exchange failed", "stick-failed")

        session = daemon.integrator.start("verify", "ada")  # a customer comes first
        expect(button(pages[""], "Done")).to_be_visible()
        daemon.integrator.post(f"{session}/cancel")
        press(pages[""], "Hide this")
        shows(pages[""], "Welcome")
