import dataclasses
import hashlib
import shutil
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import jwt
import numpy as np
import pytest
from msgspec.structs import replace

from edge.errors import BadRequest, Conflict, NotFound
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.receipts import issue_receipt, read_receipt
from edge.kiosk.restore import restore
from edge.store.backup import back_up
from edge.store.transactions_format_1 import close_decided_referrals
from firmware_bridge import write_signature
from rigs.daemons import UPLOADS, Daemon
from rigs.kiosks import PENPROOF, later, references, request
from tests.evidence.support import DOCUMENT_SHA256, SUMMARY, attempt, claims, payment

FIRST_RELEASE = Path(__file__).parents[1] / "first_release" / "made"


def test_a_receipt_binds_all_that_was_signed_and_any_jose_library_reads_it(kiosk):
    ink = dataclasses.replace(later(0), device="Example Pad (1234:5678)")
    receipt = kiosk.verify(payment(document=DOCUMENT_SHA256.upper()), ink).receipt
    key = jwt.Key.load(kiosk.store.identity.signing_key.public_key(), "EdDSA")
    stated = jwt.decode(receipt, key)
    channels = [c for c in (ink.t, ink.x, ink.y, ink.pressure, ink.tilt) if c is not None]
    floats = np.concatenate([*map(np.ravel, channels), ink.stroke_starts]).astype("<f8")
    assert (
        stated.items()
        >= {
            "format": 1,
            "customer": "ada",
            "transaction": "TX-1",
            "summary_sha256": hashlib.sha256(SUMMARY.encode()).hexdigest(),
            "document_sha256": DOCUMENT_SHA256,
            "ink_sha256": hashlib.sha256(floats).hexdigest(),
            "device": "Example Pad (1234:5678)",
            "operating_point": "standard",
            "threshold": kiosk.verifier.get().thresholds.accept,
        }.items()
    )
    assert jwt.get_unverified_header(receipt) == {"alg": "EdDSA", "kid": stated["kiosk"]}


def test_a_receipt_says_whether_its_time_can_be_believed(monkeypatch, tmp_path):
    monkeypatch.setattr("edge.store.clock.SYNCHRONISED", tmp_path / "never")
    with Kiosk(tmp_path / "offline", create=True) as offline:
        enrolled = offline.enroll(request(), references())
        assert claims(offline, enrolled.receipt).time_trusted is False
        offline.store.clock.confirm(1_800_000_000)
        stated = claims(offline, attempt(offline).receipt)
    assert (stated.time_trusted, stated.time[:10]) == (True, "2027-01-15")


@pytest.mark.parametrize("genuine", [True, False])
def test_a_ruling_is_final_for_its_siblings_and_for_later_attempts(kiosk, genuine):
    first, sibling = attempt(kiosk, "refer"), attempt(kiosk)
    other = attempt(kiosk, request=payment("TX-2"))
    ruling = kiosk.settle(first.sequence, genuine=genuine, actor="teller:t1", reason="Passport")
    stated = claims(kiosk, ruling.receipt)
    assert (stated.reason, stated.document_sha256) == ("Passport", DOCUMENT_SHA256)
    assert stated.ink_sha256 == claims(kiosk, first.receipt).ink_sha256
    with pytest.raises(NotFound):
        kiosk.settle(sibling.sequence, genuine=not genuine, actor="teller:t2")
    with pytest.raises(Conflict, match=f"final decision, {ruling.decision}"):
        kiosk.admit(payment())
    assert kiosk.referrals.numbers() == [other.sequence]


def test_an_accept_is_final_and_a_reject_by_the_kiosk_is_not(kiosk):
    attempt(kiosk, "reject"), attempt(kiosk, "refer"), attempt(kiosk, "accept")
    assert kiosk.referrals.numbers() == []
    with pytest.raises(Conflict, match="final decision, accept"):
        attempt(kiosk, "refer")
    assert kiosk.lockout("ada").failures == 0
    kiosk.enroll(request(), references(), replacing=True)
    with pytest.raises(Conflict, match="final decision"):
        attempt(kiosk)
    kiosk.erase("ada", actor="test")
    kiosk.enroll(request(), references())
    with pytest.raises(Conflict, match="since been erased"):
        attempt(kiosk)


def test_of_two_tellers_who_rule_at_once_only_one_is_heard(kiosk):
    numbers = attempt(kiosk, "refer").sequence, attempt(kiosk).sequence

    def rule(number, genuine):
        with Kiosk(kiosk.state) as own:
            return own.settle(number, genuine=genuine, actor="teller")

    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(rule, *each) for each in zip(numbers, (True, False), strict=True)]
    assert {type(each.exception()) for each in tries} == {NotFound, type(None)}
    assert [e.event for e in kiosk.store.audit.of_transaction("TX-1")].count("settled") == 1


@pytest.mark.parametrize(
    "change", [{"summary": SUMMARY + "0"}, {"summary": None}, {"document": "0" * 64}]
)
def test_joint_signers_share_a_reference_only_for_the_same_terms(kiosk, change):
    kiosk.enroll(request("bob"), references())
    attempt(kiosk, "refer")
    for customer in ("ada", "bob"):
        with pytest.raises(Conflict, match=f"another {next(iter(change))}"):
            attempt(kiosk, request=payment(customer=customer, **change))
    assert attempt(kiosk, "accept", payment(customer="bob")).decision == "accept"
    assert len(kiosk.referrals.numbers()) == 1


def test_malformed_terms_are_refused_before_anything_is_counted(kiosk):
    for terms in ({"document": "abc"}, {"document": "0" * 64 + "\n"}, {"summary": "a\u202eb"}):
        with pytest.raises(BadRequest):
            payment(**terms)
    with pytest.raises(BadRequest, match="belong to a verification"):
        kiosk.enroll(payment(customer="bob"), references())
    referred = attempt(kiosk, "refer")
    with pytest.raises(BadRequest, match="the reason has 501"):
        kiosk.settle(referred.sequence, genuine=True, actor="teller", reason="x" * 501)
    assert kiosk.referrals.numbers() == [referred.sequence]


@pytest.mark.parametrize("same_card", [True, False])
def test_a_restore_reopens_no_transaction_that_it_can_know_of(kiosk, tmp_path, same_card):
    state, key = kiosk.state, kiosk.store.key
    referred = attempt(kiosk, "refer")
    back_up(kiosk.store, tmp_path / "backup", actor="test")
    kiosk.settle(referred.sequence, genuine=False, actor="teller")
    attempt(kiosk, "accept", payment("after the backup"))
    kiosk.store.database.close()
    (state / "kiosk.db").unlink()
    if not same_card:
        shutil.rmtree(state / "evidence")
    restore(state, tmp_path / "backup", actor="test", key=key)
    with Kiosk(state) as restored:
        for transaction in ["TX-1", "after the backup"][: 1 + same_card]:
            with pytest.raises(Conflict, match="before this kiosk was restored"):
                restored.admit(payment(transaction))
        assert restored.admit(payment("new")) is None


def test_receipts_are_found_by_transaction_alone_in_either_unicode_form(state):
    composed, decomposed = (unicodedata.normalize(form, "Überweisung/7") for form in ("NFC", "NFD"))
    with Kiosk(state, create=True) as kiosk:
        for customer in ("ada", "bob"):
            kiosk.enroll(request(customer), references())
        given = [
            attempt(kiosk, "accept", payment(decomposed, "ada")).receipt,
            attempt(kiosk, "refer", payment(composed, "bob")).receipt,
        ]
    with Daemon(state, UPLOADS) as daemon:

        def found(**query):
            return daemon.integrator.get(f"/v1/receipts?{urlencode(query)}")

        for spelling in (composed, decomposed):
            assert [each["receipt"] for each in found(transaction=spelling)] == given
        (own,) = found(transaction=composed, customer="bob")
        assert (own["customer"], own["final"]) == ("bob", False)
        assert found(transaction="unknown") == []
        daemon.teller.ok("DELETE", "/v1/customers/ada")
        assert found(transaction=composed) == [own]


def test_a_first_release_receipt_checks_and_its_transaction_is_found(tmp_path):
    with Kiosk(shutil.copytree(FIRST_RELEASE / "north", tmp_path / "north")) as kiosk:
        identity = kiosk.store.identity
        old = read_receipt(FIRST_RELEASE / "receipt.txt", identity.signing_key.public_key())
        assert old.time_trusted is None
        assert not unicodedata.is_normalized("NFC", old.transaction)
        for form in ("NFC", "NFD"):
            (entry,) = kiosk.store.audit.of_transaction(
                unicodedata.normalize(form, old.transaction)
            )
            assert claims(kiosk, issue_receipt(entry, identity)) == replace(old, time_trusted=False)


def test_an_upgrade_closes_a_referral_whose_transaction_was_decided(kiosk):
    decided, undecided = attempt(kiosk, "refer"), attempt(kiosk, request=payment("TX-2"))
    facts = {"customer": "ada", "transaction": "TX-1", "decision": "reject"}
    kiosk.store.audit.append("settled", actor="teller", **facts)  # as the first release left it
    assert decided.sequence in kiosk.referrals.numbers()
    close_decided_referrals(kiosk.store)
    assert kiosk.referrals.numbers() == [undecided.sequence]


def test_verify_imports_pyjwt_only_when_it_prints_a_receipt(kiosk, tmp_path):
    write_signature(later(0), tmp_path / "ink.csv")
    words = ["verify", "ada", tmp_path / "ink.csv", "--transaction", "T", "--state", kiosk.state]
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", PENPROOF, *words], capture_output=True
    )
    imported = {line.split(b"|")[-1].strip() for line in ran.stderr.splitlines()}
    assert len(kiosk.store.audit.of_transaction("T")) == 1
    assert b"edge.kiosk.receipts" in imported
    assert not imported & {b"jwt", b"pyrage"}
