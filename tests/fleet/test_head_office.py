import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.fleet.layout import read_contents
from edge.fleet.sources import Source
from edge.fleet.updating import update
from edge.store.identities import identity_line
from firmware_bridge import write_signature
from firmware_bridge.synthetic import SyntheticWriter
from rigs.bundles import small_bundle, write_copy
from tests.fleet.helpers import assert_refused, served
from trainer.fleet import signing
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice


def new_identity():
    return identity_line(Ed25519PrivateKey.generate().public_key())


@pytest.fixture
def place(tmp_path, office):
    return office.repo, "--keys", tmp_path / "keys"


def test_keys_are_private_and_apart(tmp_path, office, office_cli):
    assert [path.stat().st_mode & 0o077 for path in (tmp_path / "keys").iterdir()] == [0] * 4
    assert_refused(office_cli("init", tmp_path / "r", "--keys", tmp_path / "r/keys"), "outside")
    assert_refused(office_cli("init", office.repo, "--keys", tmp_path / "k"), "already holds")


@pytest.mark.system  # scrypt takes a second for each key
def test_a_passphrase_protects_every_key(tmp_path, bundles, office_cli, monkeypatch):
    place = tmp_path / "repo", "--keys", tmp_path / "keys"
    assert_refused(office_cli("init", *place, "--passphrase"), "need a passphrase")
    monkeypatch.setenv("PENPROOF_PASSPHRASE", "correct horse")
    assert office_cli("init", *place).status == 0
    assert office_cli("rotate", "release", *place).status == 0
    assert [b"PRIVATE" in path.read_bytes() for path in place[2].iterdir()] == [False] * 5
    assert office_cli("publish", bundles["one"], *place).status == 0

    monkeypatch.setenv("PENPROOF_PASSPHRASE", "wrong horse")
    assert_refused(office_cli("publish", bundles["two"], *place), "passphrase does not open")


def test_the_root_key_is_needed_only_to_rotate(tmp_path, place, office_cli):
    next((tmp_path / "keys").glob("root-*")).unlink()
    assert office_cli("publish", "starter", *place).status == 0
    assert_refused(office_cli("rotate", "release", *place), "root key")


def test_a_lost_release_key_can_be_replaced(tmp_path, state, place, bundles, office_cli):
    next((tmp_path / "keys").glob("release-*")).unlink()
    assert_refused(office_cli("publish", bundles["two"], *place), "release key")
    office_cli("rotate", "release", *place)
    office_cli("publish", bundles["two"], *place)
    update(state, Source(place[0]))
    assert served(state) == "two"


def test_a_damaged_bundle_is_not_published(tmp_path, place, bundles, office_cli):
    folder = shutil.copytree(bundles["one"], tmp_path / "bundle")
    (folder / "self_test.npz").write_bytes(b"")
    assert_refused(office_cli("publish", folder, *place), "damaged")
    assert read_contents(place[0]).release is None


@pytest.mark.parametrize("file", ["targets/*.roster.json", "metadata/*.targets.json"])
def test_what_was_slipped_into_the_repository_is_not_signed(place, office_cli, file):
    path = next(place[0].glob(file))
    path.write_bytes(
        path.read_bytes().replace(b"head-office", b"back-office").replace(b"roster", b"r")
    )
    assert_refused(office_cli("renew", *place), "was altered")


@pytest.mark.parametrize("writes", range(8))
def test_an_interrupted_rotation_is_mended_by_the_next_change(
    tmp_path, office, state, bundles, monkeypatch, writes
):
    real, left = signing.private_draft, iter(range(writes))

    def dying(path):
        if "targets" not in path.parts and next(left, None) is None:
            raise KeyboardInterrupt
        return real(path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(signing, "private_draft", dying)
        office.rotate("release")
        office.rotate("root")
    HeadOffice(office.repo, Keys(tmp_path / "keys")).publish(bundles["two"])
    update(state, Source(office.repo))
    assert served(state) == "two"


def test_the_roster(tmp_path, place, office_cli):
    first, second = new_identity(), new_identity()
    (tmp_path / "north.pub").write_text(f"{first} a comment\r\n", encoding="utf-8-sig")
    assert office_cli("roster", "add", "north", tmp_path / "north.pub", *place).status == 0
    assert office_cli("roster", "add", "north", first, *place).status == 0
    for words, reason in [
        (("add", "south", first), "already in the roster, as north"),
        (("add", "north", second), "revoke it first"),
        (("add", "a b", second), "name"),
        (("add", "south", "ssh-ed25519 AAAA"), "penproof identity"),
        (("revoke", "south"), "not in the roster"),
    ]:
        assert_refused(office_cli("roster", *words, *place), reason)

    office_cli("roster", "revoke", "north", *place)
    assert_refused(office_cli("roster", "add", "north", first, *place), "cannot return")
    office_cli("roster", "add", "north", second, *place)
    members = office_cli("roster", "list", place[0], "--json").facts["members"][1:]
    assert [(member["name"], member["identity"], member["revoked"]) for member in members] == [
        ("north", first, True),
        ("north", second, False),
    ]


def test_compare_counts_the_decisions_that_change(tmp_path, office_cli):
    for seed in range(3):
        folder = tmp_path / f"corpus/{seed}"
        (folder / "forgeries").mkdir(parents=True)
        write_signature(SyntheticWriter(seed).forge(), folder / "forgeries/0.csv")
        for take in range(7):
            write_signature(SyntheticWriter(seed).sign(take=take), folder / f"{take}.csv")
    never = write_copy(tmp_path / "a", small_bundle(), "never", thresholds=(1e9, 1e9, 1e9))
    always = write_copy(tmp_path / "b", small_bundle(), "always", thresholds=(-1e9, -1e9, 1e9))

    facts = office_cli("compare", never, always, tmp_path / "corpus", "--json").facts
    assert facts["only_new_accepts"] == {"genuine": 6, "skilled": 3, "random": 42}
    assert facts["only_old_accepts"] == {"genuine": 0, "skilled": 0, "random": 0}
    assert facts["old"]["skilled_eer"] == facts["new"]["skilled_eer"]
    table = office_cli("compare", always, never, tmp_path / "corpus").out
    assert "genuine: 0 newly accepted, 6 no longer" in table
    assert table.index("always") < table.index("never")


def test_changes_made_at_once_are_all_kept(tmp_path, office, bundles):
    office.add_member("stolen", new_identity())
    changes = [lambda each: each.revoke_member("stolen"), lambda each: each.publish(bundles["one"])]
    changes += [lambda each, n=n: each.add_member(f"k{n}", new_identity()) for n in range(6)]
    with ThreadPoolExecutor(len(changes)) as pool:
        keys = tmp_path / "keys"
        list(pool.map(lambda change: change(HeadOffice(office.repo, Keys(keys))), changes))
    now = read_contents(office.repo)
    assert (now.version, now.release.number, len(now.roster.kiosks)) == (10, 1, 6)


@pytest.mark.parametrize("name", ["North", "north."])
def test_two_kiosks_never_share_a_folder_on_a_stick(office, office_cli, place, name):
    office.add_member("north", new_identity())
    assert_refused(office_cli("roster", "add", name, new_identity(), *place), "north is in the")
