import functools
import http.server
import shutil
import threading
from itertools import compress, product

import pytest
from securesystemslib.signer import CryptoSigner

from edge.errors import FleetError
from edge.fleet.layout import read_contents
from edge.fleet.sources import Source
from edge.fleet.trust import fingerprint
from edge.fleet.updating import roll_back, trust, update
from edge.store.ledger import Installed, Ledger, Release, active_bundle, read_ledger, update_facts
from edge.store.store import Store
from tests.fleet.helpers import assert_refused, served
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice


def test_from_init_to_rollback_by_the_commands(tmp_path, bundles, kiosk_cli, office_cli):
    repo, keys, state = tmp_path / "repo", ("--keys", tmp_path / "keys"), tmp_path / "state"
    made = office_cli("init", repo, *keys, "--json")
    assert office_cli("publish", bundles["one"], repo, *keys, "--json").facts["release"] == 1
    assert_refused(kiosk_cli("update", repo, "--state", state), "trusts no head office")

    trusted = kiosk_cli("trust", repo / "root.json", "--state", state, "--json")
    assert trusted.facts["root_fingerprint"] == made.facts["root_fingerprint"]
    for outcome in ("updated", "current"):
        facts = kiosk_cli("update", repo, "--state", state, "--json").facts
        assert (facts["outcome"], facts["bundle_version"], facts["release"]) == (outcome, "one", 1)

    assert "the starter" in kiosk_cli("rollback", "--state", state).out
    assert active_bundle(state) is None
    assert_refused(kiosk_cli("rollback", "--state", state), "no earlier bundle")


def test_a_root_that_names_one_more_key_has_another_fingerprint(office):
    root = read_contents(office.repo).root
    genuine = fingerprint(root)
    root.add_key(CryptoSigner.generate_ed25519().public_key, "root")
    assert fingerprint(root) != genuine


def test_trust_is_given_once(tmp_path, office, state, bundles, kiosk_cli):
    other = HeadOffice(tmp_path / "other", Keys(tmp_path / "other-keys"))
    other.init()
    other.publish(bundles["two"])
    root = other.repo / "root.json"
    assert kiosk_cli("trust", office.repo / "root.json", "--state", state).status == 0
    assert_refused(kiosk_cli("trust", root, "--state", state), "already trusts")

    assert kiosk_cli("trust", root, "--replace", "--state", state).status == 0
    assert served(state) == "one"
    update(state, Source(other.repo))
    assert served(state) == "two"


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"\xff\xfe", b"[" * 100_000, "timestamp", "altered"]
)
def test_only_a_root_can_be_trusted(tmp_path, office, kiosk_cli, content):
    content = {
        "timestamp": (office.repo / "metadata/timestamp.json").read_bytes(),
        "altered": (office.repo / "root.json").read_bytes().replace(b'"version":1', b'"version":2'),
    }.get(content, content)
    (tmp_path / "given.json").write_bytes(content)
    ran = kiosk_cli("trust", tmp_path / "given.json", "--state", tmp_path / "state")
    assert_refused(ran, "not a repository's root")
    assert not (tmp_path / "state").exists()


def test_a_rolled_back_release_stays_out_until_a_newer_one(office, state, bundles):
    office.publish(bundles["two"])
    update(state, Source(office.repo))
    roll_back(state)
    for change in (lambda: None, office.renew, lambda: office.rotate("release")):
        change()
        assert update(state, Source(office.repo)) == "rolled back"
        assert served(state) == "one"

    office.publish(bundles["two"])
    assert update(state, Source(office.repo)) == "updated"
    assert served(state) == "two"


def test_head_office_rolls_back_by_publishing_again(office, state, bundles):
    for name in ("two", "one"):
        office.publish(bundles[name])
        update(state, Source(office.repo))
    assert (served(state), update_facts(state)["release"]) == ("one", 3)


def test_publishing_one_bundle_twice_keeps_the_one_before_for_rollback(office, state, bundles):
    for _ in range(5):
        office.publish(bundles["two"])
        update(state, Source(office.repo))
    assert len(list(active_bundle(state).parent.iterdir())) == 3
    roll_back(state)
    assert served(state) == "one"


def test_a_kiosk_catches_up_on_many_rotations(office, state, bundles):
    for key in ("root", "release", "release", "root", "head-office", "root", "release"):
        office.rotate(key)
    office.publish(bundles["two"])
    update(state, Source(office.repo))
    assert served(state) == "two"


def test_a_rotation_undoes_a_thiefs_high_version_numbers(tmp_path, office, state, bundles):
    thief = HeadOffice(shutil.copytree(office.repo, tmp_path / "stolen"), Keys(tmp_path / "keys"))
    for _ in range(5):
        thief.publish(bundles["three"])
    update(state, Source(thief.repo))

    office.rotate("release")
    update(state, Source(office.repo))
    assert served(state) == "one"


@pytest.mark.parametrize("victim", ["ledger.json", "bundles/*/self_test.npz"])
def test_an_update_mends_a_damaged_kiosk(office, state, victim):
    next((state / "fleet").glob(victim)).write_bytes(b"\0")
    assert update(state, Source(office.repo)) == "updated"
    assert served(state) == "one"


def test_a_rollback_never_switches_to_a_damaged_bundle(office, state, bundles, kiosk_cli):
    old = active_bundle(state)
    office.publish(bundles["two"])
    update(state, Source(office.repo))
    (old / "self_test.npz").unlink()
    assert_refused(kiosk_cli("rollback", "--state", state), "missing")
    assert served(state) == "two"


def test_a_newer_ledger_is_left_alone(office, state, kiosk_cli):
    (state / "fleet/ledger.json").write_text('{"format": 2}')
    assert_refused(kiosk_cli("update", office.repo, "--state", state), "format 2")


def test_two_updates_at_once_take_turns(office, state, bundles):
    office.publish(bundles["two"])
    outcomes = []
    threads = [
        threading.Thread(target=lambda: outcomes.append(update(state, Source(office.repo))))
        for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(outcomes) == ["current", "current", "updated"]


def test_any_web_server_will_do(tmp_path, office, state, bundles, kiosk_cli):
    office.rotate("root")
    office.publish(bundles["two"])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        wrong = kiosk_cli("update", f"{address}/elsewhere", "--state", state)
        right = kiosk_cli("update", f"{address}/repo/", "--state", state)
        server.shutdown()
    assert "timestamp.json is missing" in wrong.err
    assert (right.status, served(state)) == (0, "two")


def test_changes_are_in_the_audit_log(office, state, bundles, kiosk_cli):
    with Store.open(state, create=True):
        office.publish(bundles["two"])
    kiosk_cli("update", office.repo, "--state", state)
    kiosk_cli("rollback", "--state", state)
    with Store.open(state) as store:
        logged = [(entry.event, entry.detail) for entry in store.audit.entries()]
    assert logged[-2:] == [
        ("updated", "bundle two (release 2)"),
        ("rolled-back", "bundle one (release 1)"),
    ]


def test_a_kiosk_without_its_store_key_still_updates(office, state, bundles, kiosk_cli):
    with Store.open(state, create=True):
        office.publish(bundles["two"])
    (state / "store.key").unlink()
    ran = kiosk_cli("update", office.repo, "--state", state)
    assert (ran.status, served(state)) == (0, "two")
    assert "not in the audit log" in ran.err


def test_a_withdrawn_bundle_is_not_kept_by_a_kiosk_that_missed_the_good_one(
    tmp_path, office, bundles
):
    state = tmp_path / "late"
    trust(state, office.repo / "root.json")
    office.publish(bundles["one"])
    for name in ("two", "one"):
        office.publish(bundles[name])
        update(state, Source(office.repo))
    assert read_ledger(state).previous == Installed()


def publications(names, first_release_until=0):
    """The first release's repository did not say which bundles had come before."""
    release = None
    for number, name in enumerate(names, 1):
        plain = release is None or number <= first_release_until
        yield (
            release := Release(number, name, name, ()) if plain else release.next(name, name, ())
        )


def ledger_after(releases):
    ledger = Ledger()
    for release in releases:
        ledger = ledger.after_hearing_of(release).after_install(Installed(release, "folder"), True)
    return ledger


def test_no_kiosk_can_roll_back_to_a_withdrawn_bundle_whichever_releases_it_missed():
    for names in product("abc", repeat=5):
        *earlier, newest = publications(names)
        good = ""
        for name in names:
            good = good.partition(name)[0] + name
        for seen in product((False, True), repeat=len(earlier)):
            ledger = ledger_after([*compress(earlier, seen), newest])
            assert ledger.previous.digest in (None, *good[:-1]) if ledger.previous else any(seen)
            if len({*names[-2:]}) == 2 and seen[-1] and names[-2] in good:
                assert ledger.previous.digest == names[-2]


def test_a_missed_withdrawal_holds_for_bundles_of_a_first_release_repository():
    one, two, _, three = publications(["one", "two", "one", "three"], first_release_until=2)
    assert ledger_after([one, two, three]).previous.digest == "one"


def test_a_withdrawal_holds_even_if_the_release_that_brings_it_is_refused(office, state, bundles):
    for name in ("two", "three"):
        office.publish(bundles[name])
        update(state, Source(office.repo))
    office.publish(bundles["one"])
    shutil.rmtree(office.repo / "targets/bundle")
    with pytest.raises(FleetError, match="missing"):
        update(state, Source(office.repo))
    with pytest.raises(FleetError, match="no earlier bundle"):
        roll_back(state)
    assert served(state) == "three"
