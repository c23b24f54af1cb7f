import shutil
import time
from contextlib import contextmanager

import pytest

from edge.errors import Conflict, DamagedRecord, NotFound, StoreError
from edge.kiosk import cases
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.privacy import confirm_erasure
from edge.kiosk.restore import restore
from edge.kiosk.status import status
from edge.policy.evidence import decode_attempt
from edge.store.backup import back_up
from rigs.kiosks import always, flip_byte, references, request
from tests.evidence.support import SUMMARY, Secrets, attempt, claims, payment


def kept(kiosk, customer="ada"):
    return [case.transaction for case in cases.list_cases(kiosk.store, customer)]


def rows(kiosk):
    return kiosk.store.database.value("SELECT count(*) FROM evidence_contents")


def hold(kiosk, transaction="TX-1"):
    return cases.place_hold(kiosk.store, "ada", transaction, reason="Claim 17", actor="teller:t1")


def test_ink_is_stored_once_however_many_attempts_meet_it(kiosk):
    attempt(kiosk, request=request())
    assert rows(kiosk) == 0
    always(kiosk.state, "confident")
    kiosk.undo_updates("ada", actor="test")
    for number in range(4):
        assert attempt(kiosk, request=payment(f"TX-{number}")).template_updated
    assert rows(kiosk) == 5 + 4 * 2
    (last,) = cases.gather_case(kiosk.store, "ada", "TX-3").attempts.values()
    assert len(decode_attempt(last).updates) == 3


def test_expiry_wipes_what_no_later_attempt_needs(kiosk, pass_days):
    attempt(kiosk, "accept")
    secrets = Secrets(kiosk)
    pass_days(399)
    attempt(kiosk, request=payment("TX-2"))
    assert (kept(kiosk), secrets.keys_left()) == (["TX-2", "TX-1"], 7)
    pass_days(2)
    kiosk.keep_house()
    assert (kept(kiosk), secrets.keys_left()) == (["TX-2"], 5)
    assert len(cases.gather_case(kiosk.store, "ada", "TX-2").parts) == 6
    with pytest.raises(NotFound, match="it has expired"):
        cases.gather_case(kiosk.store, "ada", "TX-1")
    secrets = Secrets(kiosk)
    pass_days(399)
    kiosk.keep_house()
    assert (rows(kiosk), secrets.keys_left()) == (0, 0)
    assert secrets.files_that_open_to(SUMMARY.encode()) == []
    with pytest.raises(Conflict, match="final decision"):
        kiosk.admit(payment())


@pytest.mark.parametrize("wrong_time", [0, 4e9])
def test_a_wrong_clock_expires_nothing(kiosk, monkeypatch, wrong_time):
    attempt(kiosk)
    monkeypatch.setattr(time, "time", lambda: wrong_time)
    kiosk.store.clock.confirm(wrong_time)
    kiosk.remove_expired()
    assert kept(kiosk) == ["TX-1"]


def test_an_erasure_wipes_the_evidence_and_the_reason(kiosk):
    referred = attempt(kiosk, "refer")
    kiosk.settle(referred.sequence, genuine=True, actor="teller", reason="Her son came along")
    secrets = Secrets(kiosk)
    kiosk.erase("ada", actor="test")
    assert (rows(kiosk), kept(kiosk)) == (0, [])
    assert secrets.keys_left() == 0
    for content in (SUMMARY, "Her son", "TX-1"):
        assert secrets.files_that_open_to(content.encode()) == []
    for entry in kiosk.store.audit.entries():
        assert (entry.reason, entry.summary_sha256, entry.ink_sha256) == (None, None, None)
    assert claims(kiosk, confirm_erasure(kiosk.store, "ada").receipt).held == ()


def test_a_hold_keeps_a_later_ruling_through_expiry_and_an_erasure_from_afar(
    bank, run, pass_days, tmp_path
):
    bank.release("refer")
    south = bank.add_kiosk("south")
    with Kiosk(bank.state) as kiosk, Kiosk(south) as other:
        kiosk.enroll(request(), references())
        referred, _ = attempt(kiosk), attempt(kiosk, request=payment("TX-2", summary="Unheld"))
        secrets = Secrets(kiosk)
        hold(kiosk)
        kiosk.settle(referred.sequence, genuine=False, actor="teller:t1", reason="No passport")
        pass_days(401)
        kiosk.remove_expired()
        assert (kept(kiosk), secrets.keys_left()) == (["TX-1"], 0)
        bank.send(bank.state, south)
        other.erase("ada", actor="test")
        bank.send(south, bank.state)
        stated = claims(kiosk, confirm_erasure(kiosk.store, "ada").receipt)
    assert (stated.event, stated.customer, stated.held) == ("erased", "ada", ("TX-1",))
    assert secrets.files_that_open_to(b"Unheld") == []

    assert run("penproof", "evidence", "ada", "--transaction", "TX-1", "--out", "f").status == 0
    assert run("penproof-train", "check-evidence", "f", *bank.options).status == 0
    assert all(text in (tmp_path / "f.html").read_text() for text in ("Claim 17", "No passport"))
    assert secrets.files_that_open_to(SUMMARY.encode())
    assert run("penproof", "hold", "ada", "--transaction", "TX-1", "--release").status == 0
    assert secrets.files_that_open_to(SUMMARY.encode()) == []
    assert run("penproof", "hold", "--json").data == {"holds": []}


@pytest.mark.parametrize("same_card", [True, False])
def test_evidence_is_in_backups_and_a_card_keeps_its_later_holds(kiosk, tmp_path, same_card):
    state, key = kiosk.state, kiosk.store.key
    attempt(kiosk, request=payment("held before")), attempt(kiosk)
    hold(kiosk, "held before")
    before = cases.gather_case(kiosk.store, "ada", "TX-1")
    back_up(kiosk.store, tmp_path / "backup", actor="test")
    attempt(kiosk, request=payment("held after"))
    hold(kiosk, "held after")
    cases.release_hold(kiosk.store, "ada", "held before", actor="test")
    kiosk.store.database.close()
    (state / "kiosk.db").unlink()
    if not same_card:
        shutil.rmtree(state / "evidence")
    restore(state, tmp_path / "backup", actor="test", key=key)
    with Kiosk(state) as restored:
        assert cases.gather_case(restored.store, "ada", "TX-1") == before
        assert restored.store.evidence_folder.bundle_files(restored.verifier.get().bundle.digest)
        (held,) = cases.list_holds(restored.store)
        assert held.transaction == ("held after" if same_card else "held before")
        assert cases.gather_case(restored.store, "ada", held.transaction).attempts


def test_damage_to_one_customers_evidence_spares_the_rest_and_still_expires(kiosk, pass_days):
    kiosk.enroll(request("bob"), references())
    attempt(kiosk, "accept"), attempt(kiosk, request=payment(customer="bob"))
    hold(kiosk)
    (file,) = (kiosk.state / "evidence").glob("hold-*")
    file.write_bytes(file.read_bytes()[:-1])
    flip_byte(kiosk.store.database, "evidence_contents", "number = 7")
    with pytest.raises(DamagedRecord):
        cases.gather_case(kiosk.store, "ada", "TX-1")
    assert any(file.name in problem for problem in status(kiosk.state)["problems"])
    assert cases.gather_case(kiosk.store, "bob", "TX-1").attempts
    pass_days(200)
    attempt(kiosk, request=payment("TX-2"))
    pass_days(201)
    kiosk.remove_expired()
    assert (kept(kiosk), kept(kiosk, "bob")) == (["TX-2"], [])


def test_a_bank_may_keep_no_evidence(state, kiosk):
    (state / "penproof.toml").write_text("[evidence]\nkeep_days = 0\n")
    with Kiosk(state) as sparing:
        assert claims(sparing, attempt(sparing).receipt).summary_sha256
        assert rows(sparing) == 0


@pytest.fixture
def full_disk(kiosk, monkeypatch):
    """Inside it, every commit fails."""
    database = kiosk.store.database

    def refuse_commits(sql, *values, one=database.one):
        if sql == "COMMIT":
            raise StoreError("the disk is full")
        return one(sql, *values)

    @contextmanager
    def full():
        with monkeypatch.context() as patch, pytest.raises(StoreError, match="full"):
            patch.setattr(database, "one", refuse_commits)
            yield

    return full


def test_a_hold_that_cannot_be_logged_is_neither_placed_nor_released(kiosk, full_disk):
    attempt(kiosk)
    with full_disk():
        hold(kiosk)
    assert cases.list_holds(kiosk.store) == []
    placed = hold(kiosk)
    with full_disk():
        cases.release_hold(kiosk.store, "ada", "TX-1", actor="test")
    assert cases.list_holds(kiosk.store) == [placed]


def test_a_ruling_reaches_its_hold_even_if_a_kill_came_between(kiosk, monkeypatch):
    referred = attempt(kiosk, "refer")
    hold(kiosk)
    with monkeypatch.context() as killed:
        killed.setattr(kiosk.transactions, "after_commit", lambda *_, **__: None)
        ruling = kiosk.settle(referred.sequence, genuine=False, actor="teller:t1")
    kiosk.erase("ada", actor="test")
    assert cases.gather_case(kiosk.store, "ada", "TX-1").receipts[-1] == ruling.receipt


def test_an_erasure_removes_what_a_killed_hold_left(kiosk):
    attempt(kiosk), hold(kiosk)
    (file,) = (kiosk.state / "evidence").glob("hold-*")
    draft = file.rename(file.with_name(f".{file.name}.k2x_90ab"))
    kiosk.erase("ada", actor="test")
    assert not draft.exists()


@pytest.mark.parametrize(
    ("table", "where", "problem"),
    [
        ("keys", "pseudonym = 1", "damaged customers: 1"),
        ("evidence_keys", "number = 2", "damaged evidence: 1"),
        ("evidence_contents", "number = 7", "damaged evidence: 1"),
    ],
)
def test_damage_that_hides_evidence_is_unhealthy_and_a_restore_mends_it(
    kiosk, tmp_path, table, where, problem
):
    attempt(kiosk, "accept")
    before = cases.gather_case(kiosk.store, "ada", "TX-1")
    back_up(kiosk.store, tmp_path / "backup", actor="test")
    flip_byte(kiosk.store.database, table, where)
    (found,) = status(kiosk.state)["problems"]
    assert problem in found
    restore(kiosk.state, tmp_path / "backup", actor="test")
    assert cases.gather_case(kiosk.store, "ada", "TX-1") == before
    assert status(kiosk.state)["healthy"]


def test_a_restore_mends_no_key_and_no_evidence_that_had_ended(kiosk, tmp_path):
    attempt(kiosk, "accept")
    back_up(kiosk.store, tmp_path / "backup", actor="test")
    secrets = Secrets(kiosk)
    kiosk.erase("ada", actor="test")
    kiosk.enroll(request(), references()[1:])
    flip_byte(kiosk.store.database, "keys", "true")
    restore(kiosk.state, tmp_path / "backup", actor="test")
    assert {entry.customer for entry in kiosk.store.audit.entries()} == {None}
    assert (rows(kiosk), secrets.keys_left()) == (0, 0)


def test_new_evidence_does_not_rest_on_a_damaged_reference(kiosk):
    attempt(kiosk, "accept")
    flip_byte(kiosk.store.database, "evidence_contents", "number = 2")
    attempt(kiosk, request=payment("TX-2"))
    for transaction in ("TX-1", "TX-2"):
        assert len(cases.gather_case(kiosk.store, "ada", transaction).parts) == 6


@pytest.mark.parametrize("outcome", ["accept", "refer"])
def test_a_database_put_back_by_hand_reopens_nothing_decided_or_held(kiosk, tmp_path, outcome):
    always(kiosk.state, outcome)
    kiosk.store.database.copy_to(tmp_path / "old.db")
    attempt(kiosk)
    if outcome == "refer":
        hold(kiosk)
    kiosk.store.database.close()
    shutil.copy(tmp_path / "old.db", kiosk.state / "kiosk.db")
    with Kiosk(kiosk.state) as older, pytest.raises(Conflict, match="may have been decided"):
        older.admit(payment())
