"""The teller's worked path, walked as docs/pages.md tells it. Its pictures come from here."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rigs.daemons import Daemon, on_pad
from rigs.kiosks import always, later, references, signer
from tests.pages.browser import console_of, press, screen_of, shows, write

MANUAL = (Path(__file__).parents[2] / "docs/pages.md").read_text()
PAYMENT = "Pay EUR 12,500.00\nTo Harbour Joinery Ltd\nAccount 0532013000"


@pytest.mark.system
def test_a_payment_at_the_counter(kiosk, state, pad, open_page):
    steps = MANUAL.partition("## A payment at the counter")[2].partition("![")[0]
    named = iter(re.findall(r"\*\*(.+?)\*\*", steps))  # each button and result, in the page's order
    verifier, doubtful = kiosk.verifier.get(), [signer().forge(take) for take in (0, 1)]
    scores = [verifier.verify(verifier.enroll(references()), ink).score for ink in doubtful]
    always(state, "near", thresholds=(min(scores) - 2, max(scores) + 1, 99))

    with Daemon(state, on_pad(pad)) as daemon:
        screen, console = screen_of(daemon, open_page), console_of(daemon, open_page)
        result = console.locator("#mine")

        def sign(signature, state=None):
            write(screen, pad, signature)
            shows(screen, "Customer", state)
            press(screen, "Done")

        def ask_to_sign(transaction, verify):
            console.get_by_label("Transaction reference").fill(transaction)
            console.get_by_label("What the customer is shown").fill(PAYMENT)
            press(console, verify)

        console.get_by_label("Customer ID").fill("40718826")
        console.keyboard.press("Enter")
        press(console, next(named))
        for number, signature in enumerate(references(), 1):
            shows(screen, f"Signature {number} of 5")
            sign(signature)

        ask_to_sign("TX-2027-0412", verify := next(named))
        sign(later(0), "manual-screen")
        expect(result).to_contain_text(accepted := next(named))
        expect(console.get_by_label("Transaction reference")).to_have_value("")

        ask_to_sign("TX-2027-0413", verify)
        sign(doubtful[0])
        expect(result).to_contain_text(next(named))
        press(console, next(named))
        sign(doubtful[1])
        shows(screen, "We could not be sure")
        press(console, next(named))
        shows(console, "Differs in", "manual-console")
        press(console, re.compile("Reference 2"))
        press(console, "Lay over")
        press(console, "Play as written")

        press(console, "Identity checked: accept")
        console.get_by_label("Reason").fill("Photo ID checked")
        press(console, "Accept the signature")
        expect(result).to_contain_text(accepted)
        shows(console, "No referral is waiting")
        receipts = daemon.integrator.get("/v1/receipts?transaction=TX-2027-0413")
    assert [each["decision"] for each in receipts] == ["refer", "refer", "accept"]
    assert not list(named)
