"""A backup is whole, and a restore brings back nothing that had ended."""

import io
import shutil
import time

import pytest

from edge.bundle import STARTER
from edge.errors import NotFound, StoreError
from edge.kiosk.judging import BEHIND, LOST_TRACES
from edge.kiosk.kiosk import Kiosk
from edge.store.credentials import Credentials
from rigs.daemons import UPLOADS, Daemon
from rigs.kiosks import always, flip_byte, later, references, request


def lose_database(kiosk):
    kiosk.store.database.close()
    (kiosk.state / "kiosk.db").unlink()


@pytest.fixture
def new_card(tmp_path, penproof, monkeypatch):
    def recover(kiosk):
        monkeypatch.setattr("sys.stdin", io.StringIO(kiosk.store.key.code))
        assert penproof("key", "recover", "--state", tmp_path / "card").status == 0
        return tmp_path / "card"

    return recover


def test_no_empty_store_takes_the_place_of_a_lost_one(kiosk, penproof, files, tmp_path, new_card):
    penproof("backup", backup := tmp_path / "backup")
    kiosk.erase("ada", actor="test")
    lose_database(kiosk)
    for folder in (kiosk.state, new_card(kiosk)):
        for words in (["serve"], ["identity"], ["enroll", "bob", *files.references]):
            assert "penproof restore" in penproof(*words, "--state", folder).err
        assert penproof("status", "--json", "--state", folder).data["healthy"] is False
    assert penproof("restore", backup, "--json").data["named"] == {"erased": ["ada"]}
    assert "unknown customer" in penproof("verify", "ada", files.later[0]).err
    assert "a restore lost entries" in penproof("audit").out


def test_a_restore_does_not_swap_the_store_under_a_daemon(kiosk, state, penproof, tmp_path):
    penproof("backup", backup := tmp_path / "backup")
    kiosk.store.database.close()
    with Daemon(state, UPLOADS) as daemon:
        daemon.teller.get("/v1/customers/ada")
        (state / "kiosk.db").rename(tmp_path / "moved")
        assert "stop it" in penproof("restore", backup).err
        assert daemon.teller.call("DELETE", "/v1/customers/ada").status == 503
        assert daemon.teller.get("/v1/health")["healthy"] is False
    assert penproof("restore", backup).status == 0


def test_a_new_card_gets_the_settings_trust_roster_and_bundle(bank, tmp_path, office, new_card):
    north = bank.north
    office.publish(STARTER)
    bank.run(north, "update", office.repo)
    (north.state / "penproof.toml").write_text('operating_point = "strict"')
    bank.run(north, "backup", backup := tmp_path / "backup")
    assert b"operating_point" not in backup.read_bytes()

    (card := tmp_path / "card").mkdir()
    (card / "penproof.toml").write_text(f'key_file = "{tmp_path}/stick.key"\n[screen]\n')
    assert bank.run(new_card(north), "restore", backup).status == 0
    facts = bank.run(card, "status", "--json").data
    assert (facts["operating_point"], facts["release"], facts["behind"]) == ("strict", 2, True)
    assert (facts["healthy"], facts["key"]["path"]) == (False, f"{tmp_path}/stick.key")
    assert bank.run(card, "export", tmp_path / "pack").status == 0


@pytest.mark.parametrize("same_card", [True, False])
def test_a_whole_restore_brings_back_nothing_that_had_ended(bank, tmp_path, new_card, same_card):
    north, south = bank.north, bank.south
    for name in ("ada", "bob", "eve"):
        north.enroll(request(name), references())
    bank.send(north, south)
    credentials = Credentials(north.store)
    kept, removed = (credentials.add(name, "teller", actor="test") for name in ("kept", "gone"))
    always(north.state, "refer")
    referral = north.verify(request(), later(0)).sequence
    always(north.state, "accept")
    bank.run(north, "backup", backup := tmp_path / "backup")
    stale = bank.export(south)

    north.settle(referral, genuine=False, actor="test")
    north.verify(request(), later(1))
    north.enroll(request("bob"), references()[1:], replacing=True)
    credentials.remove("gone", actor="test")
    south.erase("eve", actor="test")
    bank.send(south, north)
    bank.send(north, south)
    used = north.store.audit.head().sequence
    lose_database(north)
    state = north.state if same_card else new_card(north)
    result = bank.run(state, "restore", backup, "--json").data
    assert result["named"] == ({"withdrawn": ["bob"], "erased": ["eve"]} if same_card else {})

    with Kiosk(state) as restored:
        assert Credentials(restored.store).holder(removed.token) is None
        assert bool(Credentials(restored.store).holder(kept.token)) == same_card
        with pytest.raises(NotFound):
            restored.settle(referral, genuine=True, actor="test")
        bank.run(state, "import", stale)
        outcome = restored.verify(request(), later(1))
        assert (outcome.decision, outcome.reasons) == ("refer", (BEHIND,))
        assert outcome.sequence > used

        assert bank.send(south, state)["caught_up"]
        assert sorted(restored.store.customers.ids()) == ["ada", "bob"]
        assert len(restored.record("bob").enrolments[0].references) == 4
        decisions = [restored.verify(request(), later(n)).decision for n in (1, 2)]
        assert decisions == ["reject", "accept"]
        restored.store.audit.check()


@pytest.mark.parametrize("clock", [1_800_000_000.0, 0.0])
def test_two_restores_of_one_backup_share_no_sequence_number(
    kiosk, penproof, tmp_path, monkeypatch, clock
):
    penproof("backup", backup := tmp_path / "backup")
    lose_database(kiosk)
    numbers = set()
    for later_s in (0, 60):
        monkeypatch.setattr(time, "time", lambda now=clock + later_s: now)
        penproof("restore", backup)
        with Kiosk(kiosk.state) as restored:
            numbers.add(restored.store.audit.head().sequence)
            lose_database(restored)
    assert len(numbers) == 2
    assert max(numbers) < 10**15  # a spreadsheet keeps 15 digits


def test_an_operator_can_vouch_for_a_kiosk_that_has_no_backup(kiosk, penproof, files, new_card):
    card = ["--state", new_card(kiosk)]
    assert penproof("restore", "--no-backup", *card).status == 0
    assert penproof("identity", *card).out == penproof("identity").out
    assert penproof("caught-up", *card).status == 0
    assert "not behind" in penproof("caught-up", *card).err
    logged = penproof("audit", "--json", *card).data["entries"]
    assert [entry["event"] for entry in logged] == ["restored", "caught-up"]


def test_a_database_copied_back_by_hand_is_behind(kiosk, state, penproof, tmp_path):
    penproof("backup", tmp_path / "backup")
    kiosk.store.database.close()
    shutil.copy(state / "kiosk.db", tmp_path / "old.db")
    penproof("erase", "ada")
    shutil.copy(tmp_path / "backup", state / "kiosk.db")
    assert "is a backup" in penproof("customers").err
    shutil.copy(tmp_path / "old.db", state / "kiosk.db")
    facts = penproof("status", "--json").data
    assert (facts["customers"], facts["behind"]) == (0, True)


def test_an_erasure_removes_what_a_killed_restore_left(kiosk, state):
    (state / "scratch").mkdir()
    leftovers = [state / "scratch/kiosk.db", state / ".kiosk.db.k2x_90ab"]
    for path in leftovers:
        path.write_bytes(b"a copy of the backup")
    kiosk.erase("ada", actor="test")
    assert not any(path.exists() for path in leftovers)


@pytest.mark.parametrize("index", ["audit_by_customer", "customers_by_change"])
def test_a_zeroed_page_is_unhealthy_and_makes_no_bad_backup(kiosk, penproof, tmp_path, index):
    database = kiosk.store.database
    page = database.value("SELECT rootpage FROM sqlite_master WHERE name = ?", index)
    database.close()
    with (kiosk.state / "kiosk.db").open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(bytes(4096))
    assert "is damaged" in penproof("status", "--json").data["problems"][0]
    assert "is damaged" in penproof("backup", tmp_path / "backup").err
    assert not list(tmp_path.glob("*backup*"))
    while not kiosk.structure.problem():
        assert kiosk.structure._check.is_alive()


@pytest.mark.parametrize("table", ["keys", "records", "customers"])
def test_one_damaged_customer_affects_no_other(bank, tmp_path, table):
    north = bank.north
    for name in ("ada", "bob"):
        north.enroll(request(name), references())
    flip_byte(north.store.database, table, "pseudonym = 1")
    assert "bob" in bank.run(north, "customers").out.split()
    facts = bank.run(north, "status", "--json").data
    assert (facts["healthy"], facts["damaged_customers"]) == (False, 1)
    assert bank.run(north, "backup", tmp_path / "backup", "--json").data["damaged"] == 1
    assert bank.send(north, bank.south)["added"] == 1
    assert north.verify(request("bob"), later(0)).decision == "accept"
    north.erase("ada", actor="test")
    assert bank.run(north, "status", "--json").data["healthy"]


@pytest.mark.parametrize(
    ("table", "where", "mendable"),
    [
        ("facts", "topic = 'lockout'", True),
        ("facts", "topic = 'credentials'", True),
        ("audit", "sequence = 2", False),
    ],
)
def test_damage_beside_the_records_is_unhealthy_and_shows_in_a_backup(
    kiosk, penproof, tmp_path, table, where, mendable
):
    always(kiosk.state, "reject")
    kiosk.verify(request(), later(0))
    teller = Credentials(kiosk.store).add("t1", "teller", actor="test")
    penproof("backup", sound := tmp_path / "sound")
    kiosk.store.database.run("DROP TRIGGER audit_refuses_update")
    flip_byte(kiosk.store.database, table, where)
    (problem,) = penproof("status", "--json").data["problems"]
    assert ("move kiosk.db away" in problem) != mendable
    assert "keep your older backups" in penproof("backup", tmp_path / "damaged").err
    penproof("restore", sound)
    assert penproof("status", "--json").data["healthy"] == mendable
    assert Credentials(kiosk.store).holder(teller.token) == teller


def test_a_backup_that_reads_back_otherwise_is_not_made(kiosk, penproof, tmp_path, monkeypatch):
    def failing_medium(path):
        data = path.read_bytes()
        path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))

    monkeypatch.setattr("edge.store.backup._forget_cached", failing_medium)
    assert "did not read back" in penproof("backup", tmp_path / "backup").err
    assert not list(tmp_path.glob("*backup*"))


def test_mending_from_an_old_backup_brings_back_no_replaced_ink(kiosk, penproof, tmp_path):
    penproof("backup", backup := tmp_path / "backup")
    kiosk.enroll(request(), references()[1:], replacing=True)
    flip_byte(kiosk.store.database, "records", "kind = 'enrolments'")
    penproof("restore", backup)
    with pytest.raises(StoreError, match="damaged"):
        kiosk.verify(request(), later(0))


def test_a_customer_whose_traces_were_lost_needs_a_teller_once(kiosk, state, penproof, tmp_path):
    always(state, "accept")
    penproof("backup", backup := tmp_path / "backup")
    kiosk.verify(request(), later(0))
    flip_byte(kiosk.store.database, "records", "kind = 'spent'")
    penproof("restore", backup)
    assert kiosk.verify(request(), later(0)).reasons == (LOST_TRACES,)
    kiosk.settle(kiosk.verify(request(), later(1)).sequence, genuine=True, actor="test")
    assert kiosk.verify(request(), later(2)).decision == "accept"


def test_a_kiosk_that_had_logged_nothing_catches_up_too(bank, tmp_path):
    bank.run(bank.north, "backup", backup := tmp_path / "backup")
    lose_database(bank.north)
    bank.run(bank.north, "restore", backup)
    assert bank.send(bank.south, bank.north)["caught_up"]
