"""One payment, from the bank's call to the report that a complaints officer reads."""

import re

import pytest
from playwright.sync_api import expect

from rigs.bundles import small_bundle
from rigs.daemons import Daemon, on_pad
from rigs.kiosks import as_csv, later, signer
from tests.evidence.conftest import bank, run
from tests.evidence.support import DOCUMENT, DOCUMENT_SHA256, SUMMARY
from tests.pages.browser import console_of, open_customer, press, rule, screen_of, shows, write

__all__ = ["bank", "run"]

pytestmark = pytest.mark.system

REASON = "Passport checked; her wrist is bandaged"


def test_a_payment_is_proved_after_a_re_enrolment_and_a_model_update(
    bank, pad, open_page, run, files, tmp_path
):
    bank.release("refer")
    assert run("penproof", "enroll", "4071", *files.references).status == 0
    with Daemon(bank.state, on_pad(pad, "[sources]\nupload = true")) as daemon:
        screen, console = screen_of(daemon, open_page), console_of(daemon, open_page)
        terms = {"transaction": "TX-12", "summary": SUMMARY, "document": DOCUMENT_SHA256}
        session = daemon.integrator.start("verify", "4071", **terms)
        expect(screen.locator("#summary p")).to_have_text(SUMMARY.splitlines())
        write(screen, pad, later(0))
        press(screen, "Done")
        assert daemon.integrator.get(f"{session}?wait_s=30")["outcome"]["decision"] == "refer"
        press(console, re.compile("Referrals"))
        console.locator(".list button").click()
        rule(console, "accept", REASON)
        shows(console, "The referral was accepted")
        *_, ruling = daemon.integrator.get("/v1/receipts?transaction=TX-12")
        assert (ruling["decision"], ruling["final"]) == ("accept", True)

        anew = daemon.teller.start("enroll", "4071", source="upload", replace=True)
        for take in range(5, 15):
            if daemon.teller.get(anew)["state"] != "done":
                daemon.teller.call("POST", f"{anew}/file", as_csv(signer().sign(take=take)))
        assert daemon.teller.get(anew)["outcome"]["decision"] == "enrolled"
        for _ in range(2):  # after which neither the kiosk nor the repository has the first bundle
            bank.release("accept", small_bundle())
        assert daemon.integrator.verify("4071", later(1))["decision"] == "accept"

        open_customer(console, "4071")
        press(console, "Evidence")
        with console.expect_download() as download:
            press(console, "Export")
        evidence = download.value.path().read_bytes()

    def check(evidence=evidence, document=DOCUMENT, summary=SUMMARY):
        (tmp_path / "TX-12").write_bytes(evidence)
        (tmp_path / "order.pdf").write_bytes(document)
        (tmp_path / "receipt").write_text(ruling["receipt"])
        copies = "--document", "order.pdf", "--summary", summary, "--receipt", "receipt"
        return run("penproof-train", "check-evidence", "TX-12", *bank.options, *copies).status

    assert check(evidence=evidence[:-1] + bytes([evidence[-1] ^ 1])) == 2
    assert check(document=DOCUMENT.replace(b"1.7", b"1.8")) == 2
    assert check(summary=SUMMARY.replace("12,", "13,")) == 2
    assert check() == 0

    report = open_page((tmp_path / "TX-12.html").as_uri())
    expect(report.locator(".shown .line")).to_have_text(SUMMARY.splitlines())
    for text in ("A teller accepted", REASON, "screen showed this text", "Model release-1"):
        shows(report, text)
    expect(report.locator(".references img")).to_have_count(5)
    assert report.evaluate("[...document.images].every((image) => image.naturalWidth)")
    assert report.pdf(format="A4").count(b"/Type /Page\n") == 3
