"""Round trips together with restores, damage, full disks and slips of the hand."""

import errno
import os
import random
import shutil

import pytest
from msgspec.structs import replace

from edge.fleet import packs
from edge.fleet.layout import read_contents
from edge.policy.names import customer_digest
from edge.policy.records import PersonalModel
from edge.store.folder import holding
from edge.store.ledger import active_bundle
from edge.store.store import Store
from edge.store.sync_status import stick_progress
from rigs.first_release import MADE
from tests.fleet.bank import Bank
from tests.fleet.branches import Branch, put_back, references, signatures
from tests.fleet.helpers import assert_refused
from trainer.fleet import customers
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice


def damage(store, customer_id):
    pseudonym = store.customers.pseudonym(customer_digest(customer_id))
    store.database.run("UPDATE records SET sealed = zeroblob(40) WHERE pseudonym = ?", pseudonym)


def disk_full(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def left_on(bank, branch):
    return {path.name for path in bank.mailbox(branch).iterdir()}


def test_a_restored_kiosk_spares_what_it_had_left_on_the_stick(bank, tmp_path):
    north = bank.branches[0]
    bank.round_trip(north)
    older = shutil.copy(bank.backup(north), tmp_path / "older")
    for seed in range(8):
        north.enroll(f"only-on-the-stick-{seed}", seed)
    bank.plug_in(north)
    longest_log = (bank.mailbox(north) / "backup").read_bytes()
    north.lose_card(older)
    bank.plug_in(north)
    bank.plug_in(north)
    bank.sync(north)
    assert left_on(bank, north) == {"ticket", "to-kiosk.pack"}
    assert longest_log in [path.read_bytes() for path in bank.store_folder.glob("backups/*")]
    bank.plug_in(north)
    assert (north.status()["customers"], north.status()["behind"]) == (8, False)


def test_a_backup_stays_on_the_stick_until_head_office_has_room(bank, monkeypatch):
    north = bank.branches[0]
    bank.plug_in(north)
    with monkeypatch.context() as patch:
        patch.setattr("trainer.fleet.backups.file_digest", disk_full)
        ran = bank.command("sync", "--stick", bank.stick(north))
    assert_refused(ran, "head office's disk is full")
    assert bank.sync(north)["north"]["backed_up"]
    assert left_on(bank, north) == {"ticket", "to-kiosk.pack"}


def test_a_full_card_is_not_blamed_on_the_stick(bank, monkeypatch):
    north = bank.branches[0]
    monkeypatch.setattr("edge.fleet.updating.write_private", disk_full)
    assert_refused(north.run("exchange", bank.stick(north)), "the kiosk's disk is full")


def test_a_folder_that_is_mistaken_for_a_stick_loses_nothing(bank, tmp_path):
    before = read_contents(bank.office.repo)
    ran = bank.command("sync", "--stick", bank.office.repo, "--for", "north", "--no-update")
    assert_refused(ran, "this is the repository")
    assert read_contents(bank.office.repo) == before
    (mine := tmp_path / "home/targets/2027.xlsx").parent.mkdir(parents=True)
    mine.write_text("sales")
    for _ in range(2):
        assert bank.command("sync", "--stick", tmp_path / "home", "--for", "north").status == 0
        assert mine.read_text() == "sales"


def test_a_second_sync_is_turned_away_and_an_erasure_is_not(bank):
    with holding(bank.store_folder, "sync", "held"):
        assert_refused(bank.command("sync", "--stick", bank.stick(bank.branches[0])), "another")
        bank.order_erasure("ada")


def test_a_kiosk_whose_daemon_has_stopped_is_not_reported_healthy(bank):
    north = bank.branches[0]
    with Store.open(north.state):  # as the daemon holds it
        assert north.run("exchange", bank.stick(north), "--daemon").status == 0
    assert bank.sync(north)["north"]["kiosk_problems"] == []
    assert north.run("exchange", bank.stick(north), "--daemon").status == 0
    assert bank.sync(north)["north"]["kiosk_problems"] == ["the daemon is not running"]


@pytest.mark.parametrize("found_by", ["the export", "the backup"])
def test_a_damaged_customer_is_in_the_kiosks_report(bank, found_by):
    north = bank.branches[0]
    north.enroll("ada", 1)
    for _ in range(2 * (found_by == "the backup")):
        bank.round_trip(north)
    with Store.open(north.state) as store:
        damage(store, "ada")
    assert "damaged customers: 1" in bank.round_trip(north)["north"]["kiosk_problems"][0]


def test_a_customer_who_is_damaged_at_head_office_is_named_and_can_be_mended(bank):
    north, south, _ = bank.branches
    north.enroll("ada", 1)
    bank.round_trip(north)
    with bank.store() as store:
        damage(store, "ada")
    assert_refused(bank.command("sync", "--stick", bank.stick(south)), "not sent: ada")
    assert ("health", "Head office") in bank.warnings()
    bank.plug_in(south)
    assert bank.command("sync", "--pack", north.export("ada", "--to", "head-office")).status == 0
    bank.sync(south)
    bank.plug_in(south)
    assert south.references("ada") == {references(1)}
    assert ("health", "Head office") not in bank.warnings()


@pytest.mark.parametrize("what", ["bundle", "ledger"])
def test_a_damaged_bundle_or_ledger_holds_up_no_erasure(bank, bundles, tmp_path, what):
    north = bank.branches[0]
    bank.office.publish(bundles["one"])
    bank.sync(north)
    north.enroll("ada", 1)
    bank.round_trip(north)
    north.enroll("bob", 3)
    bob = customers.new_customer("bob", signatures(2), PersonalModel("a" * 64, b"model"))
    customers.write_pack(bank.office, tmp_path / "bob.pack", [bob], to=["head-office"])
    bank.order_erasure("ada")
    bank.command(
        "sync", "--pack", tmp_path / "bob.pack", "--stick", bank.stick(north), "--no-update"
    )
    manifest = active_bundle(north.state) / "manifest.json"
    (manifest if what == "bundle" else north.state / "fleet/ledger.json").write_text("{")
    assert bank.round_trip(north)["north"]["kiosk_problems"]
    assert (north.get("ada"), bank.order("ada")["confirmed"]) == (None, ["north"])
    assert "damaged" in stick_progress(north.state).message
    assert bank.round_trip(north)["north"]["kiosk_problems"] == []


def test_a_refused_pack_puts_no_id_on_the_screen_or_in_the_report(bank):
    north, ada = bank.branches[0], customers.new_customer("ada-1815", signatures(1))
    misfiled = replace(ada, digest=customer_digest("bob"))
    inbox = bank.mailbox(north) / "to-kiosk.pack"
    packs.write_pack(inbox, [misfiled], *bank.office.identity(), ["north"], overwrite=True)
    assert_refused(north.run("exchange", bank.stick(north)), "a record that cannot be used")
    assert "ada" not in stick_progress(north.state).message + str(bank.sync(north))


def test_a_bank_of_the_first_release_starts_to_sync(tmp_path, kiosk_cli, office_cli):
    old = shutil.copytree(MADE, tmp_path / "old")
    north, south = branches = [Branch(old / name, kiosk_cli) for name in ("north", "south")]
    bank = Bank(old, HeadOffice(old / "repo", Keys(old / "keys")), office_cli, branches)
    bank.order_erasure("bob")
    for _ in range(3):
        bank.round_trip()
    south.take(old / "north.pack")
    assert bank.agrees()
    assert south.get("ada") and not (north.get("bob") or south.get("bob"))
    assert (bank.order("bob")["outstanding"], bank.warnings()) == ([], [])


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.system) for seed in range(1, 6))]
)
def test_the_bank_agrees_and_loses_nobody_whatever_befalls_its_sticks(bank, tmp_path, seed):
    rng, safe, ordered, vans = random.Random(seed), set(), set(), []
    unsent = {branch: set() for branch in bank.branches}
    bank.round_trip()
    images = [shutil.copytree(bank.store_folder, tmp_path / "image")]
    backups = {b: shutil.copy(bank.backup(b), tmp_path / f"{b.name}.old") for b in bank.branches}
    for step in range(40):
        branch = rng.choice(bank.branches)
        weights = {"enrol": 5, "order": 2, "trip": 5, "lose": 2, "late": 2, "card": 1, "office": 1}
        (act,) = rng.choices([*weights], [*weights.values()])
        if act == "enrol":
            branch.enroll(f"c-{step}", step % 4)
            unsent[branch].add(f"c-{step}")
        elif act == "order" and safe:
            ordered.add(name := rng.choice(sorted(safe)))
            bank.order_erasure(name)
            images.clear()  # an order that has reached no kiosk would go with the store
        elif act == "trip":
            bank.round_trip(branch)
            safe |= unsent[branch]
        elif act == "lose":
            bank.plug_in(branch)
            vans.append((branch, bank.stick(branch).rename(tmp_path / f"van-{step}")))
            bank.new_stick(branch)
        elif act == "late" and vans:
            owner, stick = rng.choice(vans)
            ran = (
                owner.run("exchange", stick) if step % 2 else bank.command("sync", "--stick", stick)
            )
            assert ran.status == 0, ran.err
        elif act == "card":
            branch.lose_card(backups[branch])
            unsent[branch] = set()
            images.clear()  # head office's copy may now be the only one
        elif act == "office" and images:
            put_back(images[0], bank.store_folder)
    for _ in range(4):
        bank.round_trip()
    assert bank.agrees()
    assert all(branch.get(name) for name in safe.union(*unsent.values()) - ordered)
    for name in ordered:
        assert branch.get(name) is None
        orders = bank.command("erasures", "--customer", name, "--json").facts["orders"]
        assert [order["outstanding"] for order in orders] == [[]] * len(orders)
    assert {(each["taken"], each["sent"]) for each in bank.round_trip().values()} == {(0, 0)}
    assert {kind for kind, _ in bank.warnings()} <= {"audit"}
