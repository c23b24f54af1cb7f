import random
import shutil

import msgspec
import numpy as np
import pyrage
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from edge.errors import EvidenceError
from edge.kiosk.evidence_file import export_case, open_case, seal_case
from edge.kiosk.judging import judge
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.receipts import issue_receipt
from edge.policy import acts
from edge.policy.evidence import decode_attempt, ink_digest, part_name
from edge.policy.ink import Ink
from edge.policy.records import PersonalModel
from edge.store.identities import age_identity
from edge.store.keys import Identity, StoreKey
from firmware_bridge import PenproofError, read_signature
from rigs.bundles import small_bundle
from rigs.kiosks import always, later, references, request
from tests.evidence.support import DOCUMENT, SUMMARY, Bank, attempt, payment
from tests.training.support import bundle_of
from trainer.evidence.check import check_case
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice
from trainer.personal import Personaliser


@pytest.fixture(scope="module")
def dispute(tmp_path_factory):
    """Two referred attempts and a ruling, with somebody else's entries in between."""
    folder = tmp_path_factory.mktemp("dispute")
    bank = Bank(folder, folder / "state")
    bank.release("refer")
    with Kiosk(bank.state) as kiosk:
        for customer in ("ada", "bob"):
            kiosk.enroll(request(customer), references())
        first = attempt(kiosk)
        bank.other = attempt(kiosk, request=payment("TX-2", "bob"))
        attempt(kiosk)
        bank.ruling = kiosk.settle(
            first.sequence, genuine=True, actor="teller:t1", reason="ID card"
        )
        bank.entries = kiosk.store.audit.of_transaction("TX-1")
        bank.file = folder / "TX-1.evidence"
        bank.file.write_bytes(export_case(kiosk, "ada", "TX-1", actor="teller:t1"))
    bank.keys, _ = bank.office.receiving_keys()
    bank.exported, bank.kiosk_key = open_case(bank.file, bank.keys)
    return bank


def test_the_banks_own_copies_must_match_to_the_byte(dispute, run, tmp_path):
    def check(document=DOCUMENT, summary=SUMMARY, receipt=dispute.ruling.receipt):
        (tmp_path / "order.pdf").write_bytes(document)
        (tmp_path / "receipt").write_text(receipt)
        copies = "--document", "order.pdf", "--summary", summary, "--receipt", "receipt"
        outputs = "--report", "report.html", "--ink", "ink", "--json"
        words = dispute.file, *dispute.options, *copies, *outputs
        return run("penproof-train", "check-evidence", *words)

    for changed, cause in (
        (check(document=DOCUMENT[:-1] + b"s"), "not the document that was signed"),
        (check(summary=SUMMARY.replace("12,", "13,")), "not the summary that was signed"),
        (check(receipt=dispute.other.receipt), "lacks that receipt"),
    ):
        assert (changed.status, changed.out, cause in changed.err) == (2, "", True)
    assert not (tmp_path / "report.html").exists()
    assert check().data.items() >= {"kiosk": "north", "decision": "accept", "attempts": 2}.items()

    signed = check_case(dispute.exported, dispute.kiosk_key).attempts[0].signature
    assert ink_digest(signed) == dispute.entries[0].ink_sha256
    for form in ("inkml", "iso"):
        assert len(list(tmp_path.glob(f"ink/*.{form}"))) == 2 * 6
        copy = read_signature(tmp_path / f"ink/attempt-1.{form}")
        assert np.allclose(copy.x - copy.x[0], signed.x - signed.x[0], atol=0.03)


def test_changing_any_byte_of_the_file_fails(dispute, tmp_path):
    data, altered = dispute.file.read_bytes(), tmp_path / "altered"
    assert SUMMARY.encode() not in data
    # All of age's header, and then a sample of what it authenticates in chunks.
    places = [*range(260), *random.Random(0).sample(range(len(data)), 20), len(data) - 1]
    changes = (data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in places)
    for changed in (b"", data[:-1], data + b"\0", *changes):
        altered.write_bytes(changed)
        with pytest.raises(EvidenceError):
            open_case(altered, dispute.keys)


def test_head_office_cannot_rewrite_what_the_kiosk_signed(dispute, tmp_path):
    opened = pyrage.decrypt(dispute.file.read_bytes(), [age_identity(dispute.keys[0])])
    recipient = pyrage.ssh.Recipient.from_str(office_line(dispute))
    rewritten = opened.replace(b"12,500.00", b"92,500.00")
    (tmp_path / "rewritten").write_bytes(pyrage.encrypt(rewritten, [recipient]))
    with pytest.raises(EvidenceError, match="altered after the kiosk signed it"):
        open_case(tmp_path / "rewritten", dispute.keys)


def office_line(bank):
    return bank.office.receiving_keys()[1].named("head-office").identity


def with_attempt(case, **changes):
    sequence = min(case.attempts)
    changed = msgspec.msgpack.encode(replace(decode_attempt(case.attempts[sequence]), **changes))
    return replace(case, attempts=case.attempts | {sequence: changed})


def with_reference(case):
    name = decode_attempt(case.attempts[min(case.attempts)]).references[0]
    return replace(case, parts=case.parts | {name: Ink.of(later(50)).packed})


def with_ruling(bank, **changes):
    receipt = issue_receipt(replace(bank.entries[-1], **changes), bank.identity)
    case = bank.exported.case
    return replace(case, receipts=(*case.receipts[:-1], receipt))


@pytest.mark.parametrize(
    ("rewrite", "cause"),
    [
        (lambda _, case: with_attempt(case, summary="Pay 1 euro"), "not what the audit log"),
        (lambda _, case: with_attempt(case, score=9.0), "not what the audit log"),
        (lambda _, case: with_reference(case), "missing or altered"),
        (lambda _, case: replace(case, links=case.links[:1] + case.links[2:]), "chain is broken"),
        (lambda _, case: replace(case, links=case.links[:-1]), "each receipt's entry"),
        (lambda _, case: replace(case, customer="bob"), "another customer"),
        (lambda _, case: replace(case, attempts={}), "lacks an attempt"),
        (lambda _, case: replace(case, receipts=case.receipts[::-1]), "after its final decision"),
        (lambda bank, _: with_ruling(bank, decision="reject"), "contradicts its audit entry"),
        (lambda bank, _: with_ruling(bank, document_sha256="0" * 64), "another summary or doc"),
    ],
)
def test_even_the_kiosks_key_cannot_change_one_part_later(dispute, rewrite, cause):
    exported = replace(dispute.exported, case=rewrite(dispute, dispute.exported.case))
    with pytest.raises(EvidenceError, match=cause):
        check_case(exported, dispute.kiosk_key)


def test_the_bundle_must_be_the_one_that_the_receipt_names(dispute):
    ((digest, files),) = dispute.exported.bundles.items()
    for name, content in files.items():
        bundles = {digest: files | {name: content + b" "}}
        with pytest.raises(PenproofError, match="bundle"):
            check_case(replace(dispute.exported, bundles=bundles), dispute.kiosk_key)


@pytest.mark.parametrize(
    ("lie", "cause"),
    [({"score": 99.0}, "the kiosk recorded 99.00"), ({"decision": "accept"}, "does not follow")],
)
def test_a_kiosk_that_judged_wrongly_is_found_out(bank, monkeypatch, run, lie, cause):
    bank.release("reject")
    monkeypatch.setattr("edge.kiosk.kiosk.judge", lambda *facts: judge(*facts)._replace(**lie))
    with Kiosk(bank.state) as kiosk:
        kiosk.enroll(request(), references())
        attempt(kiosk)
    run("penproof", "evidence", "ada", "--transaction", "TX-1", "--out", "file")
    checked = run("penproof-train", "check-evidence", "file", *bank.options)
    assert (checked.status, cause in checked.err) == (2, True)


def test_only_a_kiosk_in_good_standing_is_believed_and_old_keys_still_open(dispute, tmp_path, run):
    stranger = Identity(StoreKey())
    (tmp_path / "stranger").write_bytes(seal_case(dispute.exported, stranger, office_line(dispute)))
    for name in ("repo", "keys"):
        shutil.copytree(dispute.folder / name, tmp_path / name)
    office = "repo", "--keys", "keys"

    def check(file, *more):
        return run("penproof-train", "check-evidence", file, *office, "--report", "page", *more)

    assert "not in the roster" in check("stranger").err
    assert "another kiosk signed it" in check("stranger", "--kiosk", stranger.public_line()).err
    own = HeadOffice(tmp_path / "repo", Keys(tmp_path / "keys"))
    own.rotate("head-office"), own.revoke_member("north")
    assert "was revoked" in check(dispute.file).err
    assert check(dispute.file, "--kiosk", dispute.identity.public_line()).status == 0
    assert "has revoked this kiosk" in (tmp_path / "page").read_text()


def test_a_kiosk_with_no_fleet_names_a_recipient_and_hostile_text_stays_text(kiosk, run, tmp_path):
    key = Ed25519PrivateKey.generate()
    form = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH
    (tmp_path / "key").write_bytes(key.private_bytes(*form, serialization.NoEncryption()))
    public = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    (tmp_path / "key.pub").write_bytes(key.public_key().public_bytes(*public) + b" officer@bank\n")
    hostile = "</style><script>alert(1)</script>"
    always(kiosk.state, "refer", small_bundle())  # a recipe that aligns nothing
    referred = attempt(kiosk, request=payment(hostile, summary=hostile, document=None))
    kiosk.settle(referred.sequence, genuine=False, actor=f"teller:{hostile}", reason=hostile)
    export = "penproof", "evidence", "ada", "--transaction", hostile, "--out", "file"
    assert "no head office" in run(*export).err
    assert run(*export, "--to", "key.pub").status == 0
    assert "exists already" in run(*export, "--to", "key.pub").err

    identity = kiosk.store.identity.public_line()
    check = "penproof-train", "check-evidence", "file", "--private-key", "key", "--kiosk", identity
    assert "without any document" in run(*check, "--document", "key.pub").err
    assert "would overwrite" in run(*check, "--report", "file").err
    assert run(*check).status == 0
    page = (tmp_path / "file.html").read_text()
    assert "<script" not in page
    assert "A teller rejected the signature" in page
    assert "cannot point to places" in page


@pytest.mark.system  # for the time that it takes to train the recipe
def test_a_customers_own_model_is_kept_and_gives_the_same_score(kiosk, tmp_path):
    always(kiosk.state, "refer", bundle_of("svm-2"))
    verifier, record = kiosk.verifier.get(), kiosk.record("ada")
    fitted = Personaliser(verifier.bundle)([*map(verifier.prepare, references())])
    model = PersonalModel(verifier.bundle.digest, fitted)
    kiosk.store.merge(acts.add_model(record, record.candidates[0], model), actor="test")
    attempt(kiosk), attempt(kiosk)  # the second one meets the cached template
    own = kiosk.store.identity
    sealed = export_case(kiosk, "ada", "TX-1", actor="test", recipient=own.public_line())
    (tmp_path / "file").write_bytes(sealed)
    checked = check_case(*open_case(tmp_path / "file", [own.signing_key]))
    for each in checked.attempts:
        assert each.kept.personal == part_name(fitted)
        assert each.rescored == each.kept.score
    assert len(checked.attempts) == 2
