import hashlib
import time

import pytest
from msgspec.structs import replace

from edge.errors import Conflict, SettingsError
from edge.kiosk import lookup
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.privacy import erase_idle_customers, idle_customers
from edge.store.settings import load_settings
from firmware_bridge import read_signature
from rigs.daemons import UPLOADS, Daemon
from rigs.kiosks import references, request
from tests.evidence.support import SUMMARY, attempt, claims, payment

CONSENT = "I agree that the bank keeps my signature.\nI may withdraw this at any time."
IDLE_AFTER_A_YEAR = "[privacy]\nidle_days = 365\n"


def idle(kiosk):
    return [each.customer for each in idle_customers(kiosk)]


def test_a_consent_text_that_could_mislead_is_a_settings_error(tmp_path):
    (tmp_path / "penproof.toml").write_text('[privacy]\nconsent = "I \\u202eagree"\n')
    with pytest.raises(SettingsError, match="U\\+202E"):
        load_settings(tmp_path)


def test_an_access_report_tells_all_of_one_customer_and_nothing_of_another(bank, run, tmp_path):
    bank.release("refer")
    with Kiosk(bank.state) as kiosk:
        enrolled = kiosk.enroll(replace(request(), consent=CONSENT), references())
        kiosk.enroll(replace(request("bob"), consent="A later wording"), references())
        digest = hashlib.sha256(CONSENT.encode()).hexdigest()
        assert claims(kiosk, enrolled.receipt).consent_sha256 == digest
        referred = attempt(kiosk)
        attempt(kiosk, request=payment("TX-BOB", "bob"))
        lookup.view(kiosk, "ada", actor="teller:t2")
        kiosk.settle(referred.sequence, genuine=False, actor="teller:t1", reason="No passport")
    run("penproof", "hold", "ada", "--transaction", "TX-1", "--reason", "A fraud inquiry")
    run("penproof", "evidence", "ada", "--transaction", "TX-1", "--out", "file")

    made = run("penproof", "access-report", "ada", "--json")
    facts = made.data
    assert [each["text"] for each in facts["consents"]] == [CONSENT]
    assert [(each["references"], each["updates"]) for each in facts["enrolments"]] == [(5, 0)]
    assert [(e["summary"], e["legal_hold"]) for e in facts["evidence"]] == [(SUMMARY, True)]
    assert [(e["decision"], e.get("reason")) for e in facts["decisions"]] == [
        ("refer", None),
        ("reject", "No passport"),
    ]
    assert [each["event"] for each in facts["looks"]] == ["viewed", "evidence-exported"]
    assert [each["receiver"] for each in facts["sent"]] == ["head-office"]
    text = run("penproof", "access-report", "ada", "--ink", "ink").out
    for told in ("I may withdraw", "“t2” looked", "No passport", "legal hold", "head office"):
        assert told in text
    for withheld in ("bob", "BOB", "later wording", "fraud"):
        assert withheld not in text + made.out
    copies = [read_signature(path) for path in (tmp_path / "ink").iterdir()]
    assert len(copies) == 6

    erased = run("penproof", "erase", "ada")
    assert "a legal hold keeps the evidence of TX-1" in erased.out
    (tmp_path / "confirmation").write_text(erased.out)
    key = bank.identity.public_line()
    stated = run("penproof", "check-receipt", "confirmation", "--key", key, "--json").data
    assert (stated["event"], stated["customer"], stated["held"]) == ("erased", "ada", ["TX-1"])
    after = run("penproof", "access-report", "ada", "--json").data
    assert (after["enrolments"], after["decisions"], len(after["evidence"])) == ([], [], 1)
    assert after["erasure"]["held"] == ["TX-1"]
    assert run("penproof", "access-report", "nobody").status == 2


def test_only_time_that_has_passed_makes_a_customer_idle(kiosk, run, pass_days, monkeypatch):
    assert "privacy.idle_days" in run("penproof", "idle").err
    (kiosk.state / "penproof.toml").write_text(IDLE_AFTER_A_YEAR)
    kiosk.enroll(request("bob"), references())
    monkeypatch.setattr(time, "time", lambda: 4e9)
    assert run("penproof", "idle", "--erase", "--json").data == {"erased": []}
    pass_days(300)
    attempt(kiosk, request=request("bob"))
    lookup.view(kiosk, "ada", actor="teller")
    pass_days(66)
    (listed,) = run("penproof", "idle", "--json").data["idle"]
    assert (listed["customer"], listed["idle_days"]) == ("ada", 366)
    (erased,) = run("penproof", "idle", "--erase", "--json").data["erased"]
    assert claims(kiosk, erased["receipt"]).customer == "ada"
    assert list(kiosk.store.customers.ids()) == ["bob"]


def test_a_customer_who_signs_at_another_branch_is_not_idle(bank, pass_days):
    south = bank.add_kiosk("south")
    (bank.state / "penproof.toml").write_text(IDLE_AFTER_A_YEAR)
    with Kiosk(bank.state) as north, Kiosk(south) as other:
        for customer in ("ada", "bob"):
            north.enroll(request(customer), references())
        bank.send(bank.state, south)
        with pytest.raises(Conflict, match="other branches"):
            idle(north)
        bank.send(south, bank.state)
        pass_days(400)
        attempt(other, request=request("ada", "upload"))
        assert idle(north) == []  # it has had no news all that time
        bank.send(south, bank.state)
        assert [each.customer for each in erase_idle_customers(north, actor="test")] == ["bob"]


def test_a_teller_does_all_of_it_over_http_and_nobody_else_may(bank, run, tmp_path):
    with Kiosk(bank.state) as kiosk:
        kiosk.enroll(request("a/1"), references())
        attempt(kiosk, request=payment("2027/01 #7", "a/1"))
    customer = "/v1/customers/a%2F1"
    case = f"{customer}/evidence/2027%2F01%20%237"
    with Daemon(bank.state, UPLOADS + IDLE_AFTER_A_YEAR) as daemon:
        teller = daemon.teller
        for method, path in [("POST", f"{case}/export"), ("GET", f"{customer}/access-report")]:
            assert daemon.integrator.call(method, path).status == 403
        assert teller.call("PUT", f"{case}/hold", {"reason": " "}).status == 400
        assert teller.call("PUT", f"{case}0/hold", {"reason": "Claim 17"}).status == 404
        hold = teller.ok("PUT", f"{case}/hold", {"reason": "Claim 17"})
        assert teller.get("/v1/holds") == [hold]
        assert teller.get("/v1/idle-customers") == []
        assert teller.call("GET", f"{customer}/erasure").status == 404
        assert "12,500.00" in teller.call("GET", f"{customer}/access-report.txt").text
        assert teller.call("DELETE", customer).status == 204
        assert teller.get(f"{customer}/erasure")["held"] == ["2027/01 #7"]
        assert [each["hold"] for each in teller.get(f"{customer}/evidence")] == [hold]
        (tmp_path / "file").write_bytes(teller.send("POST", f"{case}/export").read())
        teller.ok("DELETE", f"{case}/hold")
        assert teller.call("POST", f"{case}/export").status == 404
        assert teller.get(f"{customer}/erasure")["held"] == []
    assert run("penproof-train", "check-evidence", "file", *bank.options).status == 0
