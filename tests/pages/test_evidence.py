"""What the customer is shown and agrees to, and what the console can prove of it afterwards."""

import hashlib
import json
import re

import pytest
from playwright.sync_api import expect

from edge.kiosk.receipts import check_receipt
from rigs.daemons import UPLOADS, Daemon, heard, on_pad
from rigs.kiosks import always, as_csv, later, references, request
from tests.pages.browser import (
    AS_DRAWN,
    INKED,
    button,
    console_of,
    draw,
    open_customer,
    press,
    rule,
    screen_of,
    shows,
    write,
)

pytestmark = pytest.mark.system

PAYMENT = "Pay EUR 12,500.00\nTo Harbour Joinery Ltd\nAccount 0532013000"
MIXED = [
    "<b>Pay</b> <img src=x>",
    "حوالة رقم 2027-01-0042",
    "To شركة 2027-01-0042",
    "חשבון DE89 3704 0044",
    "المبلغ -1,250.00",
    "رقم ٢٣٤٦-٨٩-٢٢٤",
    "חשבון 12\u200f 34 56",
]


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def saved(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_bytes()


def test_no_ink_is_taken_until_the_screen_shows_the_summary(kiosk, state, pad, open_page):
    always(state, "accept")
    kiosk.enroll(request("40718826"), references())
    with Daemon(state, on_pad(pad)) as daemon:
        session = daemon.integrator.start(
            "verify", "40718826", transaction="TX-2027-0412", summary=PAYMENT
        )
        pad.sign(later(0), paced=False)
        heard(pad)
        assert daemon.integrator.get(session)["question"] == "summary"
        assert daemon.screen.call("POST", f"{session}/done").status == 409
        screen = screen_of(daemon, open_page)
        shows(screen, "Sign on the tablet")
        assert not screen.evaluate(INKED)
        write(screen, pad, later(1))
        shows(screen, "Harbour Joinery", "summary")
        press(screen, "Done")
        assert daemon.integrator.get(f"{session}?wait_s=30")["outcome"]["decision"] == "accept"
        assert daemon.teller.get("/v1/audit?limit=1")[0]["summary_sha256"] == sha256(PAYMENT)


def test_a_summary_shows_whole_as_text_and_keeps_its_numbers_in_order(daemon, customer, open_page):
    screen = screen_of(daemon, open_page)
    lines = screen.locator("#summary p")
    session = daemon.integrator.start("verify", customer, summary="\n".join(MIXED))
    shows(screen, "Sign in the box", "summary-mixed")
    assert lines.all_text_contents() == MIXED
    numbers = ["<b>Pay</b>", "2027-01-0042", "2027-01-0042", "DE89 3704 0044", "-1,250.00"]
    for line, number in zip(lines.all(), [*numbers, "٢٣٤٦-٨٩-٢٢٤", "12 34 56"], strict=True):
        assert number in line.evaluate(AS_DRAWN).replace("\u200f", "")
    daemon.integrator.post(f"{session}/cancel")

    longest = [f"Line {number:02}: pay EUR 1,250.00 to account 0532013000." for number in range(12)]
    daemon.integrator.start("verify", customer, summary="\n".join(longest))
    shows(screen, longest[-1], "summary-longest")
    assert lines.last.evaluate("(line) => parseFloat(getComputedStyle(line).fontSize)") >= 13


def test_a_summary_that_cannot_be_read_is_never_signed(daemon, customer, open_page):
    screen = screen_of(daemon, open_page)
    capitals = "\n".join(["PAY MOHAMMED WAWRZYNOWICZ EUR 12,500.00 ON MONDAY"] * 12)
    widest = capitals, "\n".join(["one long line " * 41, *"0123456789A"])
    for number, summary in enumerate(
        [*widest, "ชำระ\u2003भुगतान\u00a0ግብር ₹€\nدفع إلى أَحْمَد\nỄ Ậ ที่นี่ ผู้ใหญ่"]
    ):
        session = daemon.integrator.start("verify", customer, summary=summary)
        shows(screen, summary.splitlines()[0])
        shows(screen, "Sign in the box", f"summary-wide-{number}")
        daemon.integrator.post(f"{session}/cancel")

    in_no_font, too_wide = "Pay \U00030000", "\ufdfd" * 600
    for summary in (in_no_font, too_wide):
        session = daemon.integrator.start("verify", customer, summary=summary)
        ended = daemon.integrator.get(f"{session}?wait_s=20")
        assert ended["state"] == "failed"
        assert "the screen cannot show the summary" in ended["error"]


def test_an_enrolment_waits_for_consent_and_the_log_keeps_which(state, open_page):
    consent = (
        "The bank keeps your signatures, with the speed and pressure of the pen, to check that it "
        "is you who signs.\n\nYou may ask what is held, or have it erased, at any branch."
    )
    settings = f"{UPLOADS}[policy]\nreferences = 3\n[privacy]\nconsent = {json.dumps(consent)}"
    with Daemon(state, settings) as daemon:
        screen = screen_of(daemon, open_page)
        session = daemon.integrator.start("enroll", "4071")
        assert daemon.screen.call("POST", f"{session}/ink", as_csv(references()[0])).status == 409
        press(screen, "I do not agree")
        assert daemon.integrator.get(f"{session}?wait_s=30")["state"] == "cancelled"

        session = daemon.integrator.start("enroll", "4071")
        expect(button(screen, "I agree")).to_be_enabled()
        shows(screen, "You may ask what is held", "consent")
        press(screen, "I agree")
        shows(screen, "Signature 1 of 3")
        for signature in references()[:3]:
            daemon.screen.post(f"{session}/ink", as_csv(signature))
        assert daemon.teller.get("/v1/audit?limit=1")[0]["consent_sha256"] == sha256(consent)


def test_a_payment_is_ruled_on_exported_held_and_outlives_an_erasure(
    kiosk, state, open_page, tmp_path
):
    always(state, "refer")
    (order := tmp_path / "order.txt").write_text("A payment order")
    recipient = f"[evidence]\nrecipient = '{kiosk.store.identity.public_line()}'"
    with Daemon(state, UPLOADS + recipient) as daemon:
        screen, console = screen_of(daemon, open_page), console_of(daemon, open_page)
        open_customer(console, "ada")
        console.get_by_label("Transaction reference").fill("TX/7")
        console.get_by_label("What the customer is shown").fill(PAYMENT)
        console.get_by_label("Attach a document").set_input_files(order)
        shows(console, "Remove order.txt", "console-payment")
        press(console, "Verify")
        shows(screen, "Harbour Joinery")
        draw(screen, later(0))
        press(screen, "Done")
        press(console, "Review")
        shows(console, "Signed for", "console-referral-summary")
        rule(console, "accept", "Passport checked")
        shows(console, "The referral was accepted")
        expect(console.locator("#mine")).to_contain_text(re.compile("Accepted.*accepted by teller"))
        ruling = daemon.teller.get("/v1/audit?transaction=TX/7")[0]
        assert (ruling["reason"], ruling["summary_sha256"]) == ("Passport checked", sha256(PAYMENT))
        assert ruling["document_sha256"] == sha256("A payment order")

        open_customer(console, "ada")
        expect(console.get_by_label("Transaction reference")).to_have_value("")
        press(console, "Evidence")
        assert b"TX/7" in saved(console, "Save an access report")
        press(console, "Hold")
        console.get_by_label("Reason").fill("Complaint 2027-18")
        press(console, "Place the hold")
        shows(console, "Complaint 2027-18", "console-evidence")
        press(console, "Erase")
        press(console, "Erase for good")
        shows(console, "a legal hold has kept: 1", "console-erased")
        receipt = saved(console, "Save the signed confirmation").decode()
        assert (
            check_receipt(receipt, kiosk.store.identity.signing_key.public_key()).event == "erased"
        )

        press(console, "Holds")
        shows(console, re.compile("Held by teller"), "console-holds")
        assert saved(console, "Export").startswith(b"age-encryption.org/v1")
        press(console, "Release")
        press(console, "Release the hold")
        shows(console, "There is no hold")
