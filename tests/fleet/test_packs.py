import zipfile
import zlib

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
from edge.fleet.sources import Source
from edge.fleet.updating import update
from edge.kiosk.kiosk import Kiosk, Request
from edge.policy import acts
from edge.policy.ink import Ink
from edge.policy.records import PersonalModel, Record, Spent, Update
from edge.store.identities import identity_line
from edge.store.ledger import active_bundle
from edge.store.roster import Roster, read_roster
from firmware_bridge.synthetic import SyntheticWriter
from tests.fleet.branches import Branch, references, signatures
from tests.fleet.helpers import assert_refused
from trainer.fleet import customers as head_office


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
    assert references(1)[0].packed[100:132] not in pack.read_bytes()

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
    assert north.references("ada") == south.references("ada") == {references(2)}


def test_independent_enrolments_are_a_conflict_that_a_new_one_settles(branches):
    north, south, _ = branches
    north.enroll("ada", 1)
    south.enroll("ada", 2)
    assert south.take(north.export()) == {"conflicts": ["ada"]}
    assert south.references("ada") == {references(1), references(2)}
    south.enroll("ada", 3)
    assert north.take(south.export()) == {"replaced": 1}
    assert north.references("ada") == {references(3)}


def test_an_erasure_travels_and_no_old_pack_undoes_it(branches):
    north, south, east = branches
    north.enroll("ada", 1)
    south.take(north.export())
    for seed in (2, 3, 4):
        south.enroll("ada", seed)
    north.take(old := south.export())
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
    assert east.take(erasures) == {"unchanged": 1}
    assert north.take(east.export()) == {"added": 1}


def test_a_pack_that_would_fill_the_disk_is_refused(branches, monkeypatch):
    north, south, _ = branches
    north.enroll("ada", 1)
    pack, before = north.export(), south.everything()
    monkeypatch.setattr("edge.fleet.transfer.spare_bytes", lambda _: pack.stat().st_size - 1)
    assert_refused(south.run("import", pack), "too large for the room")
    assert south.everything() == before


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
        (parts | {"pack.json": b'{"format": 99}'}, "format 99, newer"),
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
    good = head_office.new_customer("ada", signatures(1))
    (enrolment,) = good.enrolments

    def spoilt(**changes):
        return replace(good, enrolments=(replace(enrolment, **changes),))

    for bad, reason in [
        (spoilt(references=references(1)[:1]), "3 to 12 references"),
        (spoilt(references=references(2)), "not those that were enrolled"),
        (spoilt(updates=(Update(1, False, Ink(zlib.compress(bytes(48 << 20), 1))),)), "too large"),
        (spoilt(updates=(Update(1, False, Ink(b"?!")),)), "unusable"),
        (spoilt(customer="a\nb"), "printable"),
        (spoilt(customer="bob"), "another customer"),
        (spoilt(at=float("nan")), "out of range"),
        (replace(good, spent=(Spent(2**63, enrolment.id, "failed", b""),)), "out of range"),
        (replace(good, spent=(Spent(1, enrolment.id, "failed", b"?"),)), "unusable"),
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
    model, newer = PersonalModel("a" * 64, b"model", 1), PersonalModel("a" * 64, b"newer", 2)
    ada = head_office.new_customer("ada", signatures(1), model)
    head_office.write_pack(office, tmp_path / "new", [ada], to=["north"])
    assert north.take(tmp_path / "new") == {"added": 1}
    assert north.get("ada") == ada

    north.enroll("bob", 2)
    [bob] = head_office.read_pack(office, north.export("bob", "--to", "head-office"))
    head_office.write_pack(office, tmp_path / "old", [acts.add_model(bob, *bob.enrolments, model)])
    # The very same references are no conflict, though head office knew nothing of the enrolment.
    twin = head_office.new_customer("bob", signatures(2), newer)
    head_office.write_pack(office, tmp_path / "newer", [twin])
    assert north.take(tmp_path / "old") == north.take(tmp_path / "newer") == {"given_model": 1}
    assert north.take(tmp_path / "old") == {"unchanged": 1}
    bob = north.get("bob")
    assert bob.model_for(*bob.candidates, model.bundle) == b"newer"


def test_an_unusable_model_is_named_and_the_customer_still_signs(tmp_path, office, branches):
    north = branches[0]
    served = Verifier.load(active_bundle(north.state)).bundle.digest
    ada = head_office.new_customer("ada", signatures(1), PersonalModel(served, b"rubbish"))
    head_office.write_pack(office, tmp_path / "new", [ada])
    assert north.take(tmp_path / "new") == {"added": 1, "unusable_models": ["ada"]}
    with Kiosk(north.state) as kiosk:
        # One for a bundle that comes later cannot be tried on arrival.
        kiosk.store.merge(ada, actor="test")
        outcome = kiosk.verify(
            Request("ada", "test", "file"), probe := SyntheticWriter(1).sign(take=4)
        )
        verifier = kiosk.verifier.get()
    assert outcome.score == verifier.verify(verifier.enroll(signatures(1)), probe).score


SENDER, RECEIVER = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
PAIR = (
    Roster()
    .adding("sender", identity_line(SENDER.public_key()))
    .adding("receiver", identity_line(RECEIVER.public_key()))
)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(tmp_path_factory, place, change):
    path = tmp_path_factory.getbasetemp() / "fuzzed.pack"
    sent = [acts.erase(Record(bytes(32)), acts.Origin("sender", 0))]
    packs.write_pack(path, sent, SENDER, PAIR, overwrite=True)
    data = bytearray(path.read_bytes())
    data[int(place * len(data))] ^= change
    path.write_bytes(data)
    try:
        got = [entry for _, part in packs.read_pack(path, RECEIVER, PAIR) for entry in part.records]
    except FleetError:
        return
    assert got == sent
