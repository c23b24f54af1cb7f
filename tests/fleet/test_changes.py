"""Packs of changes between two kiosks, which may be lost, repeated or late."""

import random
import shutil

import pytest

from edge.fleet import transfer
from edge.fleet.local_member import open_kiosk
from edge.fleet.packs import read_pack
from edge.policy import acts
from edge.policy.ink import Ink
from edge.policy.names import customer_digest
from edge.policy.replay import Trace
from edge.store.deliveries import sent_to
from edge.store.store import Store
from firmware_bridge.synthetic import SyntheticWriter
from tests.fleet.branches import put_back


def contents(pack, receiver):
    with open_kiosk(receiver.state) as kiosk:
        return [r for _, part in read_pack(pack, kiosk.key, kiosk.roster) for r in part.records]


def swap(one, other):
    other.take(one.send(other))
    one.take(other.send(one))


def sign(branch, customer_id, take):
    """What an accepted signature leaves in a record: a trace and an update."""
    with Store.open(branch.state) as store:
        held = store.customers.read(customer_digest(customer_id)).record
        for enrolment in held.enrolments[:1]:
            ink = SyntheticWriter(1).sign(take=10 + take)
            store.merge(acts.spend(held, enrolment, Trace.of(ink), "accepted"), actor="test")
            store.merge(
                acts.add_update(held, enrolment, Ink.of(ink), confirmed=False), actor="test"
            )


def test_a_change_is_sent_until_it_is_acknowledged_and_is_not_echoed(branches):
    north, south, _ = branches
    north.enroll("ada", 1)
    north.send(south)  # lost
    north.enroll("bob", 2)
    pack = north.send(south)
    assert south.take(pack) == {"added": 2}
    before = south.everything()
    assert south.take(pack) == {"unchanged": 2}
    assert south.everything() == before

    assert len(contents(north.send(south), south)) == 2
    assert north.take(south.send(north)) == {}
    assert contents(north.send(south), south) == []


def test_a_verification_travels_without_the_references(branches):
    north, south, _ = branches
    north.enroll("ada", 1)
    sign(north, "ada", 0)
    swap(north, south)
    sign(north, "ada", 1)
    pack = north.send(south)
    (part,) = contents(pack, south)
    (enrolment,) = part.enrolments
    assert (len(enrolment.references), len(enrolment.updates), len(part.spent)) == (0, 1, 1)
    assert south.take(pack) == {"updated": 1}
    assert south.records() == north.records()
    assert contents(south.send(north), north) == []


def test_a_late_pack_does_not_take_an_acknowledgement_back(branches):
    north, south, _ = branches
    late = south.send(north)
    north.enroll("ada", 1)
    swap(north, south)
    north.take(late)
    assert contents(north.send(south), south) == []


def test_an_interrupted_import_is_not_acknowledged(branches, monkeypatch):
    north, south, _ = branches
    north.enroll("ada", 1)
    pack = north.send(south)
    with monkeypatch.context() as patch:
        patch.setattr(transfer, "_take", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        assert south.run("import", pack).status == 130
    north.take(south.send(north))
    assert south.take(north.send(south)) == {"added": 1}


@pytest.mark.parametrize("knowingly", [True, False])
def test_a_restored_kiosk_gets_its_own_records_back(branches, tmp_path, knowingly):
    north, south, _ = branches
    swap(north, south)
    north.run("backup", tmp_path / "backup")
    shutil.copytree(north.state, tmp_path / "image")
    north.enroll("ada", 1)
    south.take(north.send(south))
    from_before = south.send(north)
    if knowingly:
        north.lose_card(tmp_path / "backup")
    else:
        put_back(tmp_path / "image", north.state)
    north.enroll("bob", 2)  # under the change number that Ada had

    for _ in range(2):
        assert north.take(from_before) == {}
        assert north.status()["behind"]
    south.take(north.send(south))
    assert north.take(south.send(north))["caught_up"]
    assert north.records() == south.records()
    assert north.get("ada") and south.get("bob")
    north.take(from_before)
    assert not north.status()["behind"]


def test_a_kiosk_that_is_behind_cannot_vouch_for_another(branches, tmp_path):
    north, south, _ = branches
    for branch in (north, south):
        branch.run("backup", tmp_path / f"{branch.name}.backup")
        branch.lose_card(tmp_path / f"{branch.name}.backup")
    swap(north, south)
    swap(north, south)
    assert north.status()["behind"] and south.status()["behind"]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.system) for seed in range(1, 12))]
)
def test_kiosks_agree_in_the_end_whatever_befalls_them_and_their_packs(branches, tmp_path, seed):
    rng, hub, packs, images = random.Random(seed), branches[0], [], {}
    for step in range(60):
        branch, customer = rng.choice(branches), rng.choice(["ada", "bob", "cy"])
        act = rng.choices(["enrol", "sign", "erase", "send", "take", "copy"], [2, 4, 1, 6, 7, 2])[0]
        if act == "enrol":
            branch.enroll(customer, rng.randrange(4))
        elif act == "sign":
            sign(branch, customer, step)
        elif act == "erase":
            branch.run("erase", customer)
        elif act == "send":
            receiver = rng.choice(branches[1:]) if branch is hub else hub
            packs.append((receiver, branch.send(receiver)))
        elif act == "take" and packs:
            receiver, pack = rng.choice(packs[-4:] + packs[:1])
            receiver.take(pack)
        elif act == "copy" and branch in images:
            put_back(images.pop(branch), branch.state)
        elif act == "copy":
            images[branch] = shutil.copytree(branch.state, tmp_path / f"image-{step}")
    for _ in range(3):
        for spoke in branches[1:]:
            swap(spoke, hub)
    assert branches[0].records() == branches[1].records() == branches[2].records()
    swap(branches[1], hub)  # which acknowledges the last of it
    assert (
        contents(hub.send(branches[1]), branches[1]) == contents(branches[1].send(hub), hub) == []
    )


def test_where_a_customer_went_is_known_without_an_entry_for_each(branches):
    north, south, east = branches
    north.send(east)
    north.enroll("ada", 1)
    north.enroll("bob", 2)
    north.export("bob", "--to", "east")
    north.send(south)
    north.send(south)
    with Store.open(north.state) as store:
        (delivery,) = sent_to(store, "ada")
        assert store.audit.entry(delivery.sequence).detail == "changes to 2 customers to south"
        assert [each.receiver for each in sent_to(store, "bob")] == ["east", "south"]


def test_only_a_whole_pack_or_a_new_one_of_changes_is_news_of_the_fleet(branches):
    north, south, _ = branches
    north.enroll("ada", 1)
    late, newer = north.send(south), north.send(south)

    def is_news(pack):
        with Store.open(south.state) as store:
            store.activity._heard.delete()
            south.take(pack)
            return store.activity.last_news_s() is not None

    partial = north.export("ada"), north.export("--erasures-only")
    assert not any(map(is_news, partial))
    assert [*map(is_news, (newer, newer, late, north.export()))] == [True, False, False, True]
