import io
import shutil
import sqlite3
from contextlib import closing

import jwt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import BadRequest, DamagedRecord, NotFound, StoreError
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.receipts import check_receipt
from edge.policy import acts
from edge.policy.ink import Ink
from edge.policy.lockout import Moment
from edge.policy.names import customer_digest
from edge.policy.records import Record
from edge.store import migrations, uptime
from edge.store import store as store_module
from edge.store.keys import StoreKey
from edge.store.store import Store
from firmware_bridge import Signature
from rigs.kiosks import always, flip_byte, later, references, request, store_bytes


@given(st.integers(1, 40), st.booleans(), st.booleans(), st.integers(0, 1000))
def test_ink_is_stored_without_loss(samples, pressed, tilted, seed):
    t, x, y, pressure, *tilt = np.random.default_rng(seed).random((6, samples))
    channels = pressure if pressed else None, np.transpose(tilt) if tilted else None
    signature = Signature(np.sort(t), x, y, np.array([0]), "mm", *channels, surface=(200, 125))
    np.testing.assert_equal(vars(Ink.of(signature).signature()), vars(signature))


def test_nothing_personal_lies_in_the_clear(kiosk, state):
    always(state, "refer")
    kiosk.enroll(request("ada-lovelace"), references())
    kiosk.verify(request("ada-lovelace", transaction="loan-1843"), later(0))
    stored = store_bytes(state)
    secrets = [b"ada-lovelace", b"loan-1843", customer_digest("ada-lovelace")]
    secrets += [Ink.of(ink).packed[:32] for ink in (references()[0], later(0))]
    secrets += [references()[0].x[:4].tobytes()]
    assert not [secret for secret in secrets if secret in stored]


def test_an_erasure_leaves_nothing_even_for_the_holder_of_the_key(kiosk, state):
    always(state, "refer")
    kiosk.verify(request(transaction="loan-1843"), later(0))
    store, rows = kiosk.store, kiosk.store.database.rows
    with store.transaction():  # enough to split every table's pages
        for name in map(str, range(300)):
            enrolment = acts.new_enrolment(name, [], "file", store.origin())
            store.merge(acts.enrol(Record(customer_digest(name)), enrolment), actor="test")
    sealed = [
        value
        for table in ("keys", "records", "referrals")
        for (value,) in rows(f"SELECT sealed FROM {table} WHERE pseudonym = 1")
    ]
    assert len(sealed) == 6
    assert sealed[0] in store_bytes(state)

    kiosk.erase("ada", actor="test")

    stored = store_bytes(state)
    pieces = [value[at : at + 24] for value in sealed for at in range(0, len(value) - 24, 500)]
    assert not [piece for piece in pieces if piece in stored]
    entries = list(store.audit.entries())
    assert [(e.event, e.pseudonym) for e in entries] == [
        ("enrolled", 1),
        ("verified", 1),
        ("erased", 1),
    ]
    assert {(e.customer, e.transaction, e.score) for e in entries} == {(None, None, None)}
    assert store.audit.check().sequence == 3
    kiosk.enroll(request(), references())
    assert [entry.customer for entry in store.audit.entries()] == [None, None, None, "ada"]


def test_an_erasure_says_so_while_a_reader_keeps_the_journal(kiosk, state, monkeypatch):
    monkeypatch.setattr(store_module, "BUSY_TIMEOUT_S", 0.05)
    key = kiosk.store.database.value("SELECT sealed FROM keys")
    with closing(sqlite3.connect(state / "kiosk.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM keys").fetchall()
        with pytest.raises(StoreError, match="could not be wiped yet"):
            kiosk.erase("ada", actor="test")
    with Store.open(state):
        assert key not in store_bytes(state)


def test_referred_ink_is_kept_for_a_limited_time(kiosk, state, monkeypatch):
    always(state, "refer")
    number = kiosk.verify(request(), later(0)).sequence
    sealed = kiosk.store.database.value("SELECT sealed FROM referrals")
    now = uptime.now()
    monkeypatch.setattr(uptime, "now", lambda: Moment(now.boot, now.uptime_s + 6 * 86_400))
    assert kiosk.referrals.get(number).ink == Ink.of(later(0))
    monkeypatch.setattr(uptime, "now", lambda: Moment(now.boot, now.uptime_s + 8 * 86_400))
    with pytest.raises(NotFound):
        kiosk.referrals.get(number)
    kiosk.referrals.remove_expired()
    assert sealed[:32] not in store_bytes(state)


@pytest.mark.parametrize(
    "tampering",
    [
        "DELETE FROM audit WHERE sequence = 1",
        "DELETE FROM audit WHERE sequence = 2",
        "DELETE FROM audit WHERE sequence = 3",
        "DELETE FROM audit",
        "UPDATE audit SET pseudonym = NULL WHERE sequence = 2",
        "UPDATE audit SET sealed = (SELECT sealed FROM audit WHERE sequence = 3)",
    ],
)
def test_tampering_with_the_log_shows(penproof, kiosk, tampering):
    for _ in range(2):
        kiosk.unlock("ada", actor="test")
    assert penproof("audit").status == 0
    run = kiosk.store.database.run
    with pytest.raises(StoreError, match="append-only"):
        run(tampering)
    run("DROP TRIGGER audit_refuses_update")
    run("DROP TRIGGER audit_refuses_delete")
    run(tampering)
    assert penproof("audit").status == 2
    kiosk.unlock("ada", actor="test")  # and later entries do not cover it up
    assert "audit" in penproof("audit", "--json").err


def test_a_receipt_shows_that_the_store_was_rolled_back(penproof, state, files, tmp_path):
    penproof("enroll", "ada", *files.references)
    shutil.copy(state / "kiosk.db", tmp_path / "old.db")
    (receipt := tmp_path / "receipt").write_text(
        penproof("verify", "ada", files.later[0], "--json").out
    )
    assert penproof("audit", "--receipt", receipt).status == 0
    shutil.copy(tmp_path / "old.db", state / "kiosk.db")
    penproof("verify", "ada", files.later[1])
    assert "rolled back" in penproof("audit", "--receipt", receipt).err


def test_a_receipt_binds_the_attempt_and_any_jose_library_checks_it(kiosk, penproof, tmp_path):
    outcome = kiosk.verify(request(transaction="T-7"), later(0))
    public_key = kiosk.store.identity.signing_key.public_key()
    claims = jwt.decode(outcome.receipt, jwt.Key.load(public_key, "EdDSA"))
    assert (
        claims.items()
        >= {
            "customer": "ada",
            "transaction": "T-7",
            "decision": outcome.decision,
            "bundle": kiosk.verifier.get().bundle.digest,
            "source": "tablet",
            "sequence": 2,
            "audit_head": kiosk.store.audit.check().hash,
        }.items()
    )

    (file := tmp_path / "receipt").write_text(outcome.receipt)
    own, other = (
        penproof("identity", *more).out.strip() for more in ([], ["--state", tmp_path / "b"])
    )
    assert penproof("check-receipt", file, "--key", own, "--json").data == claims
    assert "another kiosk" in penproof("check-receipt", file, "--key", other).err
    for at in range(len(outcome.receipt)):
        swap = "B" if outcome.receipt[at] == "A" else "A"
        with pytest.raises(BadRequest):
            check_receipt(outcome.receipt[:at] + swap + outcome.receipt[at + 1 :], public_key)


@pytest.mark.parametrize(
    ("table", "where"),
    [
        ("keys", "pseudonym = 1"),
        ("records", "kind = 'enrolments'"),
        ("records", "kind = 'spent'"),
        ("customers", "pseudonym = 1"),
        ("facts", "topic = 'lockout'"),
    ],
)
@pytest.mark.parametrize("remedy", ["erase", "re-enrol", "restore"])
def test_a_damaged_record_is_an_error_with_a_way_out(
    penproof, kiosk, state, files, tmp_path, table, where, remedy
):
    always(state, "refer")
    kiosk.verify(request(), later(0))
    penproof("backup", tmp_path / "backup")
    always(state, "accept")
    flip_byte(kiosk.store.database, table, where)
    with pytest.raises(DamagedRecord):
        kiosk.verify(request(), later(1))
    if remedy == "erase":
        kiosk.erase("ada", actor="test")
        assert kiosk.store.customers.count() == 0
    else:
        words = ["enroll", "ada", "--replace", *files.references]
        assert (
            penproof(*(["restore", tmp_path / "backup"] if remedy == "restore" else words)).status
            == 0
        )
        assert kiosk.verify(request(), later(1)).decision == "accept"
    kiosk.store.audit.check()


def test_one_customers_records_cannot_stand_in_for_anothers(kiosk):
    kiosk.enroll(request("eve"), references())
    kiosk.store.database.run("UPDATE customers SET pseudonym = 2")
    with pytest.raises(DamagedRecord):
        kiosk.verify(request("ada"), later(0))


def test_a_newer_or_foreign_or_ruined_store_is_refused_by_name(penproof, state, files):
    penproof("enroll", "ada", *files.references)
    with closing(sqlite3.connect(state / "kiosk.db")) as raw:
        raw.execute("PRAGMA user_version = 99")
        assert "store format 99" in penproof("customers").err
        raw.execute(f"PRAGMA user_version = {migrations.FORMAT}")
    (state / "store.key").write_text(StoreKey().code)
    assert "another key" in penproof("customers").err
    for ruin, cause in ((b"x" * 5000, "damaged"), (b"", "empty")):
        (state / "kiosk.db").write_bytes(ruin)
        assert cause in penproof("enroll", "bob", *files.references).err
        assert penproof("status", "--json").data["healthy"] is False


def test_a_key_on_another_medium_can_be_lost_and_recovered(
    penproof, state, files, tmp_path, monkeypatch
):
    state.mkdir()
    key_file = tmp_path / "store.key"
    (state / "penproof.toml").write_text(f"key_file = '{key_file}'")
    penproof("enroll", "ada", *files.references)
    code = penproof("key", "show").out
    assert code.strip().encode() not in store_bytes(state)
    key = penproof("status", "--json").data["key"]
    assert key == {"path": str(key_file), "place": "same disk", "chosen": True}

    key_file.unlink()
    assert "key is missing" in penproof("enroll", "bob", *files.references).err
    for typed, status in ((code[1:], 2), (StoreKey().code, 2), (code.lower().replace("-", " "), 0)):
        assert not key_file.exists()
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert penproof("key", "recover").status == status
    assert penproof("customers").out == "ada\n"


def test_a_systemd_credential_is_the_key(kiosk, state, tmp_path, penproof, monkeypatch):
    shutil.move(state / "store.key", tmp_path / "store.key")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    facts = penproof("status", "--json").data
    assert (facts["customers"], facts["key"]["place"]) == (1, "systemd credential")


@pytest.mark.parametrize("store_is_lost", [False, True])
def test_a_restore_does_not_bring_back_the_erased(penproof, state, files, tmp_path, store_is_lost):
    for name in ("ada", "bob"):
        penproof("enroll", name, *files.references)
    assert penproof("backup", backup := tmp_path / "backup").status == 0
    assert "exists already" in penproof("backup", backup).err
    penproof("erase", "bob")
    penproof("enroll", "eve", *files.references)
    if store_is_lost:
        (state / "kiosk.db").write_bytes(b"x" * 5000)
        assert "move it away" in penproof("restore", backup).err
        (state / "kiosk.db").unlink()
    assert penproof("restore", backup, "--json").data["erased"] == 1
    assert penproof("customers").out.split() == (["ada"] if store_is_lost else ["ada", "eve"])
    assert penproof("audit").status == 0
    assert penproof("verify", "ada", files.later[0]).status in (0, 1, 3)


def test_a_backup_and_the_recovery_code_rebuild_a_kiosk(kiosk, penproof, tmp_path, monkeypatch):
    penproof("backup", backup := tmp_path / "backup")
    new = ["--state", tmp_path / "new"]
    assert "key recover" in penproof("restore", backup, *new).err
    monkeypatch.setattr("sys.stdin", io.StringIO(penproof("key", "show").out))
    penproof("key", "recover", *new)
    assert penproof("restore", backup, "--json", *new).data["restored"] == 1
    with Kiosk(tmp_path / "new") as rebuilt:
        assert rebuilt.store.identity.id == kiosk.store.identity.id
        assert rebuilt.verify(request(), later(0)).score == kiosk.verify(request(), later(0)).score
