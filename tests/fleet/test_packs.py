import zipfile
import zlib
from functools import cache

import pyrage
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edge import Verifier
from edge.errors import FleetError
from edge.fleet import packs
from edge.fleet.identity import identity_line
from edge.fleet.merging import erases, judge
from edge.fleet.release import Roster
from edge.fleet.sources import Source
from edge.fleet.transfer import read_roster
from edge.fleet.updating import trust, update
from edge.policy.records import Customer, Erasure, Ink, PersonalModel, Stamp, customer_digest
from edge.store.ledger import active_bundle
from edge.store.store import Store
from firmware_bridge.synthetic import Writer
from tests.fleet.helpers import assert_refused
from trainer.fleet import customers as head_office


@cache
def references(seed):
    return tuple(Ink.of(Writer(seed).sign(take=take)) for take in range(3))


class Branch:
    def __init__(self, state, cli):
        self.state, self._cli = state, cli
        self.identity = self.run("identity").out.strip()

    def run(self, *words):
        return self._cli(*words, "--state", self.state)

    def enroll(self, customer_id, seed):
        with Store.open(self.state) as store:
            stamp = store.next_stamp(customer_digest(customer_id))
            store.customers.put(Customer(customer_id, stamp, references(seed)))

    def erase(self, customer_id):
        digest = customer_digest(customer_id)
        with Store.open(self.state) as store:
            store.erase(Erasure(digest, store.next_stamp(digest, erasing=True)), actor="test")

    def get(self, customer_id):
        with Store.open(self.state) as store:
            return store.customers.get(customer_id)

    def key(self):
        with Store.open(self.state) as store:
            return store.identity.signing_key

    def everything(self):
        with Store.open(self.state) as store:
            return list(store.database._connection().iterdump())

    def export(self, *words):
        path = self.state.parent / f"{len(list(self.state.parent.glob('*.pack')))}.pack"
        ran = self.run("export", path, *words)
        assert ran.status == 0, ran.err
        return path

    def take(self, pack):
        ran = self.run("import", pack, "--json")
        assert ran.status == 0, ran.err
        return {name: value for name, value in ran.facts.items() if value and name != "sender"}


@pytest.fixture
def branches(tmp_path, office, kiosk_cli):
    branches = [Branch(tmp_path / name, kiosk_cli) for name in ("north", "south", "east")]
    for branch in branches:
        office.add_member(branch.state.name, branch.identity)
    for branch in branches:
        trust(branch.state, office.repo / "root.json")
        update(branch.state, Source(office.repo))
    return branches


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)


def test_a_customer_travels_and_a_second_import_changes_nothing(branches):
    north, south, _ = branches
    north.enroll("ada-1815", 1)
    north.enroll("bob", 2)
    pack = north.export("ada-1815")
    assert b"ada-1815" not in pack.read_bytes()
    assert references(1)[0].columns[100:132] not in pack.read_bytes()

    assert south.take(pack) == {"added": 1}
    assert (south.get("ada-1815"), south.get("bob")) == (north.get("ada-1815"), None)
    before = south.everything()
    assert south.take(pack) == {"unchanged": 1}
    assert south.everything() == before


def test_a_later_enrolment_wins_and_an_old_pack_cannot_undo_it(branches):
    north, south, _ = branches
    north.enroll("ada", 1)
    south.take(old := north.export())
    south.enroll("ada", 2)
    assert north.take(south.export()) == {"replaced": 1}
    assert south.take(old) == {"unchanged": 1}
    assert north.get("ada").references == south.get("ada").references == references(2)


def test_level_enrolments_are_a_conflict_that_a_new_one_settles(branches):
    north, south, _ = branches
    north.enroll("ada", 1)
    south.enroll("ada", 2)
    assert south.take(north.export()) == {"conflicts": ["ada"]}
    assert south.get("ada").references == references(2)
    north.enroll("ada", 3)
    assert south.take(north.export()) == {"replaced": 1}


def test_an_erasure_travels_and_no_old_pack_undoes_it(branches):
    north, south, east = branches
    north.enroll("ada", 1)
    south.take(north.export())
    for seed in (2, 3, 4):
        south.enroll("ada", seed)
    old = south.export()
    north.erase("ada")
    assert north.take(old) == {"barred": 1}

    erasures = north.export("--erasures-only")
    assert south.take(erasures) == {"erased": 1}
    before = south.everything()
    assert (south.take(erasures), south.everything()) == ({}, before)
    east.take(south.export())  # It hears at second hand, and never held the customer.
    assert east.take(old) == {"barred": 1}
    assert [branch.get("ada") for branch in branches] == [None] * 3

    east.enroll("ada", 5)
    assert east.take(erasures) == {}
    assert north.take(east.export()) == {"added": 1}


def test_only_a_receiver_can_open_a_pack(branches):
    north, south, east = branches
    north.enroll("ada", 1)
    pack = north.export("--to", "south")
    assert_refused(east.run("import", pack), "not addressed to east")

    secret = south.key().private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    parts = members(pack)
    opened = pyrage.decrypt(
        parts[packs._key_name(south.identity)], [pyrage.ssh.Identity.from_buffer(secret)]
    )
    passed_on = pyrage.encrypt(opened, [pyrage.ssh.Recipient.from_str(east.identity)])
    rewrite(pack, parts | {packs._key_name(east.identity): passed_on})
    assert_refused(east.run("import", pack), "north did not address")


def test_a_revoked_kiosk_neither_sends_nor_receives(office, branches):
    north, south, east = branches
    pack = east.export()
    office.revoke_member("east")
    update(north.state, Source(office.repo))
    assert_refused(north.run("import", pack), "east, was revoked")
    assert_refused(north.run("export", pack.with_name("x"), "--to", "east"), "revoked")
    pack = north.export()
    assert_refused(east.run("import", pack), "not addressed to east")
    assert south.take(pack) == {}


@pytest.mark.parametrize("claims_north", [False, True])
def test_a_stranger_cannot_send(tmp_path, branches, monkeypatch, claims_north):
    north, south, _ = branches
    stranger = Ed25519PrivateKey.generate()
    roster = read_roster(south.state).adding("stranger", identity_line(stranger.public_key()))
    with monkeypatch.context() as patch:
        if claims_north:
            patch.setattr(packs, "identity_line", lambda _: north.identity)
        packs.write_pack(tmp_path / "p", [], stranger, roster, ["south"])
    reason = "north, who did not sign it" if claims_north else "sender is not in the roster"
    assert_refused(south.run("import", tmp_path / "p"), reason)


def test_a_pack_that_is_not_whole_changes_nothing(branches, monkeypatch):
    north, south, _ = branches
    monkeypatch.setattr(packs, "PART_BYTES", 1)
    for seed in range(3):
        north.enroll(f"c{seed}", seed)
    pack, other = north.export(), members(north.export())
    whole, parts, before = pack.read_bytes(), members(pack), south.everything()
    for spoilt, reason in [
        ({name: data for name, data in parts.items() if name != "2.age"}, "half copied"),
        (parts | {"2.age": other["2.age"]}, "altered"),
        (parts | {"1.age": parts["2.age"]}, "parts of other packs"),
        (parts | {"2.age": parts["2.age"][:-20] + bytes(20)}, "altered"),
        (parts | {"2.age": bytes(packs.MAX_PART_BYTES + 1)}, "too large"),
        (parts | {"pack.json": b'{"format": 2}'}, "format 2, newer"),
    ]:
        rewrite(pack, spoilt)
        assert_refused(south.run("import", pack), reason)
    for cut in (b"", whole[: len(whole) // 2]):
        pack.write_bytes(cut)
        assert_refused(south.run("import", pack), "half copied")
    assert south.everything() == before
    pack.write_bytes(whole)
    assert south.take(pack) == {"added": 3}


def test_even_a_member_cannot_send_unusable_records(tmp_path, branches):
    north, south, _ = branches
    good = Customer("ada", Stamp(0, 1, 0, "north"), references(1))
    bomb = replace(good.references[0], columns=zlib.compress(bytes(48 << 20), 1))
    for bad, reason in [
        (replace(good, references=good.references[:1]), "3 to 12 references"),
        (replace(good, updates=(bomb,)), "too large"),
        (replace(good, updates=(replace(bomb, columns=b"?!"),)), "unusable"),
        (replace(good, id="a\nb"), "printable"),
        (replace(good, stamp=Stamp(2**63, 1, 0, "north")), "out of range"),
    ]:
        path = tmp_path / "p"
        packs.write_pack(path, [good, bad], north.key(), read_roster(north.state), overwrite=True)
        assert_refused(south.run("import", path), reason)
    assert south.get("ada") is None


def test_a_failed_export_leaves_no_file_and_overwrites_none(tmp_path, branches, kiosk_cli):
    north = branches[0]
    assert_refused(north.run("export", tmp_path / "p", "nobody"), "no customer is enrolled")
    assert not (tmp_path / "p").exists()
    assert_refused(north.run("export", north.export()), "exists already")
    assert_refused(Branch(tmp_path / "new", kiosk_cli).run("export", tmp_path / "p"), "no roster")


def test_head_office_sends_customers_and_models(tmp_path, office, branches):
    north = branches[0]
    served = Verifier.load(active_bundle(north.state)).bundle.digest
    model, stale = PersonalModel(served, b"model"), PersonalModel("0" * 64, b"stale")
    ada = head_office.new_customer("ada", [ink.signature() for ink in references(1)], model)
    head_office.write_pack(office, tmp_path / "new", [ada], to=["north"])
    assert north.take(tmp_path / "new") == {"added": 1}
    assert north.get("ada") == ada

    north.enroll("bob", 2)
    [bob] = head_office.read_pack(office, north.export("bob", "--to", "head-office"))
    for name, personal in (("stale", stale), ("fitted", model)):
        head_office.write_pack(office, tmp_path / name, [replace(bob, personal=personal)])
        assert north.take(tmp_path / name) == {"given_model": 1}
    assert north.take(tmp_path / "stale") == {"unchanged": 1}
    assert north.get("bob").personal == model


SENDER, RECEIVER = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
PAIR = (
    Roster()
    .adding("sender", identity_line(SENDER.public_key()))
    .adding("receiver", identity_line(RECEIVER.public_key()))
)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(tmp_path_factory, place, change):
    path = tmp_path_factory.getbasetemp() / "fuzzed.pack"
    sent = [Erasure(bytes(32), Stamp(1, 2, 0, "sender"))]
    packs.write_pack(path, sent, SENDER, PAIR, overwrite=True)
    data = bytearray(path.read_bytes())
    data[int(place * len(data))] ^= change
    path.write_bytes(data)
    try:
        got = [entry for _, part in packs.read_pack(path, RECEIVER, PAIR) for entry in part.entries]
    except FleetError:
        return
    assert got == sent


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), max_size=6), st.randoms())
def test_the_order_of_packs_does_not_matter(history, rng):
    """Of records with different counts, every kiosk ends up holding the same one."""
    entries = [
        Erasure(b"", Stamp(erasures + 1, generation, 0, ""))
        if erased
        else Customer("ada", Stamp(erasures, generation, 0, ""), (generation,))
        for generation, (erasures, erased) in enumerate(history)
    ]

    def outcome(order):
        held = tombstone = None
        for entry in order:
            if isinstance(entry, Erasure):
                tombstone = max(tombstone or entry, entry, key=lambda each: each.stamp)
                held = None if held and erases(entry, held.stamp) else held
            elif judge(entry, held, tombstone, "") in ("added", "replaced"):
                held = entry
        return held

    assert outcome(rng.sample(entries * 2, 2 * len(entries))) == outcome(entries)
