"""Sticks that are foreign, altered, full or pulled early, and a head office that is restored."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.fleet.mailbox import Ticket
from edge.fleet.notes import MAX_NOTE_BYTES, write_note
from edge.fleet.packs import write_pack
from edge.kiosk.kiosk import Kiosk, Request
from edge.store import sync_status
from edge.store.roster import read_roster
from edge.store.store import Store
from edge.store.sync_status import StickProgress, stick_progress
from firmware_bridge.synthetic import SyntheticWriter
from rigs.customers import populate
from tests.fleet.branches import put_back, records_in, references, signatures
from tests.fleet.helpers import assert_refused, served
from tests.prerequisites import require
from trainer.fleet import customers


def files_on(stick):
    return {path: path.read_bytes() for path in stick.rglob("*") if path.is_file()}


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


def alter(path):
    data = bytearray(path.read_bytes())
    data[len(data) * 2 // 3] ^= 1
    path.write_bytes(data)


def inflate(path):
    path.write_bytes(bytes(MAX_NOTE_BYTES + 1))


def test_the_screen_is_told_each_step_and_then_that_the_stick_may_go(bank, monkeypatch):
    north, seen = bank.branches[0], []
    write = sync_status.write_private

    def watching(path, content):
        write(path, content)
        seen.append(stick_progress(north.state))

    north.enroll("ada", 1)
    assert north.status()["sync"]["unsent_changes"] == 1
    monkeypatch.setattr(sync_status, "write_private", watching)
    assert north.run("exchange", bank.stick(north), "--before-unmount").status == 0
    assert north.run("exchange", "--unmounted").status == 0
    assert [(each.stage, each.step, each.safe_to_remove) for each in seen if each] == [
        *(("working", step, False) for step in ("update", "import", "export", "backup")),
        ("done", "finish", False),
        ("done", "finish", True),
    ]
    assert north.status()["sync"]["unsent_changes"] == 0

    sync_status.show_progress(north.state, StickProgress("working", "backup"))  # and was killed
    assert stick_progress(north.state).stage == "failed"
    assert "plug the stick in again" in north.status()["sync"]["last_error"]


def test_a_plain_copy_of_the_repository_updates_and_is_not_written(bank, bundles, tmp_path):
    north = bank.branches[0]
    bank.office.publish(bundles["one"])
    before = files_on(stick := shutil.copytree(bank.office.repo, tmp_path / "plain"))
    assert north.run("exchange", stick).status == 0
    assert (served(north.state), files_on(stick)) == ("one", before)


def test_a_stick_without_head_offices_ticket_is_given_nothing(bank):
    north, south, _ = bank.branches
    north.enroll("ada", 1)
    ticket, member = bank.mailbox(north) / "ticket", read_roster(north.state).named("north")
    note = Ticket(member.id, (), {}, None)
    for spoil, reason in [
        (lambda: alter(ticket), "altered"),
        (lambda: inflate(ticket), "too large"),
        (lambda: shutil.copy(bank.mailbox(south) / "ticket", ticket), "for somebody else"),
        (lambda: write_note(ticket, note, south.key(), member), "signed by south"),
        (lambda: write_note(ticket, note, Ed25519PrivateKey.generate(), member), "not in the"),
        (ticket.unlink, "did not prepare this stick for north"),
    ]:
        spoil()
        before = files_on(bank.stick(north)), north.everything()
        assert_refused(north.run("exchange", bank.stick(north)), reason)
        assert_refused(bank.command("sync", "--stick", bank.stick(north)), "--for")
        assert (files_on(bank.stick(north)), north.everything()) == before
        assert reason in stick_progress(north.state).message


def test_a_bad_pack_changes_nothing_and_the_rest_of_the_exchange_goes_on(bank):
    north, south, _ = bank.branches
    north.enroll("ada", 1)
    south.enroll("bob", 2)
    bank.plug_in(north)
    bank.sync()
    cut(bank.mailbox(south) / "to-kiosk.pack")
    assert_refused(south.run("exchange", bank.stick(south)), "half copied")
    assert south.get("ada") is None
    assert "half copied" in bank.sync()["south"]["kiosk_problems"][0]
    bank.round_trip(north, south)
    assert north.records() == south.records()


def test_head_office_refuses_what_is_cut_altered_foreign_or_too_large(bank):
    north, south, _ = bank.branches
    north.enroll("ada", 1)
    bank.plug_in(north)
    bank.plug_in(south)
    good, mailbox = files_on(bank.mailbox(north)), bank.mailbox(north)

    def foreign(path):
        shutil.copy(bank.mailbox(south) / path.name, path)

    for spoil, reasons in [
        (cut, ["half copied", "cut short", "backup is cut short"]),
        (alter, ["damaged", "altered", "altered"]),
        (foreign, ["from south", "signed by south", "altered"]),
        (inflate, ["not a pack", "too large", "altered"]),
    ]:
        for path, content in good.items():
            path.write_bytes(content)
        for name in ("to-office.pack", "report", "backup"):
            spoil(mailbox / name)
        ran = bank.command("sync", "--stick", bank.stick(north), "--json")
        assert ran.status == 2
        for problem, reason in zip(ran.facts["kiosks"][0]["problems"], reasons, strict=True):
            assert reason in problem
    with bank.store() as store:
        assert records_in(store) == {}
    assert ("contact", "north") in bank.warnings()
    assert not list(bank.store_folder.glob("backups/*"))


def test_a_stick_that_is_pulled_at_any_moment_loses_nothing(bank, monkeypatch):
    north, south, _ = bank.branches
    replace = Path.replace
    for writes in range(4):
        north.enroll(f"north-{writes}", writes)
        south.enroll(f"south-{writes}", writes)
        left = iter(range(writes))

        def pulled(draft, path, left=left):
            if path.is_relative_to(bank.stick(north)) and next(left, None) is None:
                shutil.copy(draft, f"{draft}x")  # nobody is left to delete it
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return replace(draft, path)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", pulled)
            assert_refused(north.run("exchange", bank.stick(north)), "pulled out")
        bank.plug_in(south)
        bank.sync(north, south)
        assert {path.name for path in bank.mailbox(north).iterdir()} == {"ticket", "to-kiosk.pack"}
    bank.round_trip(north, south)
    bank.round_trip(north, south)
    assert len(north.records()) == 8
    assert north.records() == south.records()


def test_a_large_store_is_backed_up_only_when_head_office_asks(bank, monkeypatch):
    north = bank.branches[0]
    monkeypatch.setattr("trainer.fleet.sticks.ALWAYS_BACKED_UP_BYTES", 1000)
    assert bank.round_trip(north)["north"]["backed_up"]
    monkeypatch.setattr("trainer.fleet.relay.BACKUP_EVERY_DAYS", -1)  # the next ticket is due
    assert not bank.round_trip(north)["north"]["backed_up"]
    assert bank.round_trip(north)["north"]["backed_up"]


def test_head_office_holds_no_id_or_ink_in_the_clear(bank):
    north = bank.branches[0]
    north.enroll("ada-1815", 1)
    bank.plug_in(north)
    on_the_way = files_on(bank.stick(north))
    bank.sync()
    for content in (on_the_way | files_on(bank.store_folder)).values():
        assert b"ada-1815" not in content
        assert references(1)[0].packed[100:132] not in content


def test_a_revoked_kiosks_stick_is_neither_read_nor_filled(bank):
    north = bank.branches[0]
    north.enroll("ada", 1)
    bank.plug_in(north)
    bank.office.revoke_member("north")
    assert_refused(bank.command("sync", "--stick", bank.stick(north)), "revoked")
    assert not (bank.mailbox(north) / "to-kiosk.pack").exists()
    with bank.store() as store:
        assert records_in(store) == {}
    bank.order_erasure("ada")
    assert bank.order("ada")["revoked"] == ["north"]


def test_a_restore_voids_a_kiosks_confirmation_until_it_has_erased_again(bank, tmp_path):
    north = bank.branches[0]
    north.enroll("ada", 1)
    north.run("backup", tmp_path / "backup")
    bank.order_erasure("ada")
    bank.sync()
    bank.round_trip()
    bank.round_trip()
    assert bank.order("ada")["outstanding"] == []
    north.lose_card(tmp_path / "backup")
    bank.round_trip()
    assert north.get("ada") and bank.order("ada")["outstanding"] == ["north"]
    bank.round_trip()
    assert north.get("ada") is None and bank.order("ada")["outstanding"] == []


def test_an_order_is_not_confirmed_while_a_legal_hold_keeps_evidence(bank):
    north = bank.branches[0]
    north.enroll("ada", 1)
    with Kiosk(north.state) as kiosk:
        kiosk.verify(Request("ada", "test", "file", "TX-1"), SyntheticWriter(1).sign(take=5))
    assert north.run("hold", "ada", "--transaction", "TX-1", "--reason", "a complaint").status == 0
    bank.order_erasure("ada")
    bank.sync(north)
    bank.round_trip(north)
    order = bank.order("ada")
    assert (north.get("ada"), order["confirmed"], order["held"]) == (None, [], ["north"])
    assert north.run("hold", "ada", "--transaction", "TX-1", "--release").status == 0
    bank.round_trip(north)
    order = bank.order("ada")
    assert (order["confirmed"], order["held"]) == (["north"], [])


@pytest.mark.system
@pytest.mark.parametrize("lost", ["some days", "everything"])
def test_a_restored_head_office_gets_it_all_back_from_the_kiosks(bank, tmp_path, lost):
    north, south, east = bank.branches
    bank.round_trip()
    east.run("backup", tmp_path / "backup")
    shutil.copytree(bank.store_folder, tmp_path / "image")
    north.enroll("ada", 1)
    south.enroll("bob", 2)
    bank.order_erasure("bob")
    bank.round_trip()
    bank.round_trip()
    if lost == "everything":
        shutil.rmtree(bank.store_folder)
    else:
        put_back(tmp_path / "image", bank.store_folder)
    east.lose_card(tmp_path / "backup")

    # It cannot vouch for a restored kiosk while it may lack what another holds.
    for _ in range(3):
        bank.round_trip(south, east)
    assert ("health", "Head office") in bank.warnings()
    assert east.status()["behind"]
    for _ in range(3):
        bank.round_trip()
    assert bank.agrees()
    assert east.get("ada") and not east.get("bob")
    assert bank.order("bob")["confirmed"] == ["north", "south", "east"]
    assert not east.status()["behind"]
    assert ("health", "Head office") not in bank.warnings()


def test_an_older_copy_of_the_repository_neither_empties_nor_fills_a_stick(bank, tmp_path):
    shutil.copytree(bank.office.repo, tmp_path / "image")
    bank.office.revoke_member("east")
    north, _, east = bank.branches
    bank.sync(north)
    bank.round_trip(north)
    put_back(tmp_path / "image", bank.office.repo)
    east.enroll("forged", 1)
    bank.plug_in(east)
    assert_refused(bank.command("sync", "--stick", bank.stick(east)), "use the newest copy")
    with bank.store() as store:
        assert records_in(store) == {}


def test_a_new_head_office_key_loses_no_trip_and_sends_nothing_twice(bank):
    north = bank.branches[0]
    north.enroll("ada", 1)
    bank.round_trip(north)
    bank.round_trip(north)
    north.enroll("bob", 2)
    bank.plug_in(north)
    bank.office.rotate("head-office")  # while the stick is on its way back
    came_back = bank.sync(north)["north"]
    assert (came_back["taken"], came_back["reported"], came_back["backed_up"]) == (1, True, True)
    assert bank.plug_in(north)["sent"] == 0
    assert not north.status()["behind"]


def test_a_revoked_head_office_key_signs_nothing_that_is_taken(bank, tmp_path):
    north, stolen = bank.branches[0], bank.office.identity()
    bank.office.rotate("head-office")
    new = [customers.new_customer("forged", signatures(1))]
    write_pack(bank.mailbox(north) / "to-office.pack", new, *stolen, ["head-office"])
    write_pack(tmp_path / "pack", new, *stolen, ["head-office", "north"])
    assert_refused(bank.command("sync", "--stick", bank.stick(north)), "not from north")
    assert_refused(bank.command("sync", "--pack", tmp_path / "pack"), "not addressed")
    bank.plug_in(north)
    assert_refused(north.run("import", tmp_path / "pack"), "was revoked")
    assert north.records() == {}


def test_customers_made_at_head_office_are_relayed_and_can_be_trained_on(bank, tmp_path):
    new = [customers.new_customer("ada", signatures(1))]
    customers.write_pack(bank.office, tmp_path / "new.pack", new, to=["head-office"])
    assert bank.command("sync", "--pack", tmp_path / "new.pack").status == 0
    north, south, _ = bank.branches
    north.enroll("in-conflict", 2)
    south.enroll("in-conflict", 3)
    bank.round_trip()
    bank.round_trip()
    assert south.references("ada") == {references(1)}
    with bank.store() as store:
        ((name, enrolled, later),) = customers.signatures(store)
    assert (name, len(enrolled), later) == ("ada", 3, [])


@pytest.fixture
def small_stick(bank):
    """The north's stick as a real file system of 3 MB."""
    stick = bank.stick(bank.branches[0])
    mount = ["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", stick]
    require(subprocess.run(mount, capture_output=True).returncode == 0, "mounting needs root")
    yield stick
    subprocess.run(["umount", stick], check=True)


@pytest.mark.system
def test_a_full_or_read_only_stick_gets_its_cause_and_changes_nothing(bank, small_stick, bundles):
    north, south, _ = bank.branches
    south.enroll("bob", 2)
    bank.round_trip(south)
    bank.office.publish(bundles["one"])
    assert bank.command("sync", "--stick", small_stick, "--for", "north").status == 0

    def is_refused(reason):
        before = files_on(small_stick), north.everything(), served(north.state)
        assert_refused(north.run("exchange", small_stick), reason)
        assert_refused(bank.command("sync", "--stick", small_stick), reason)
        assert (files_on(small_stick), north.everything(), served(north.state)) == before

    subprocess.run(["mount", "-o", "remount,ro", small_stick], check=True)
    is_refused("the stick is read-only")
    subprocess.run(["mount", "-o", "remount,rw", small_stick], check=True)
    (small_stick / "holiday.jpg").write_bytes(bytes(shutil.disk_usage(small_stick).free))
    is_refused("the stick is full")

    # With room for the changes and not for the backup, head office still gets those, and the cause.
    os.truncate(
        small_stick / "holiday.jpg", (small_stick / "holiday.jpg").stat().st_size - 1_200_000
    )
    with Store.open(north.state) as store:
        populate(store, 50, [signatures(1)])
    assert_refused(north.run("exchange", small_stick), "no backup was left: the stick is full")
    came_back = bank.sync(north)["north"]
    assert (came_back["taken"], came_back["backed_up"]) == (50, False)
    assert "the stick is full" in came_back["kiosk_problems"][0]
