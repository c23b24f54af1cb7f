"""Each way in which an update can be wrong is refused by name, and the old bundle serves on."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace as changed
from tuf.ngclient._internal import trusted_metadata_set

from edge.arrays import from_npz, to_npz
from edge.bundle import MAX_BUNDLE_BYTES
from edge.fleet.layout import read_contents
from edge.fleet.sources import Source
from edge.fleet.updating import update
from edge.store.documents import encode
from edge.store.ledger import update_facts
from rigs.bundles import small_bundle, write_copy
from tests.fleet.helpers import PENPROOF, assert_refused, served
from tests.prerequisites import require_program
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice
from trainer.fleet.signing import write_contents


def set_clock(monkeypatch, moment):
    """TUF's client is the only part of an update that reads the clock."""
    clock = SimpleNamespace(now=lambda zone: moment)
    fake = SimpleNamespace(datetime=clock, timezone=SimpleNamespace(utc=UTC))
    monkeypatch.setattr(trusted_metadata_set, "datetime", fake)


def target(office, name):
    return next((office.repo / "targets").rglob(f"*.{name}"))


def sign_anyway(office, files=None, /, **release):
    """Sign what `publish` itself would refuse."""
    now = read_contents(office.repo)
    files = {**now.files, "release.json": encode(changed(now.release, **release)), **(files or {})}
    write_contents(office.repo, replace(now, files=files), office._key(now.root, "release"))


def altered_file(office, _):
    path = target(office, "self_test.npz")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    return "self_test.npz is not what was signed"


def altered_metadata(office, _):
    path = office.repo / "metadata/timestamp.json"
    metadata = json.loads(path.read_text())
    metadata["signed"]["version"] += 1
    path.write_text(json.dumps(metadata))
    return "timestamp.json is not signed by a trusted key"


def wrong_key(office, given):
    shutil.rmtree(office.repo)
    impostor = HeadOffice(office.repo, Keys(given.folder / "other-keys"))
    impostor.init()
    for _ in range(3):
        impostor.publish(given.bundles["two"])
    return "not signed by a trusted key"


def wrong_root(office, given):
    wrong_key(office, given)
    HeadOffice(office.repo, Keys(given.folder / "other-keys")).rotate("root")
    return "2.root.json is not signed by a trusted key"


def revoked_key(office, given):
    stolen = shutil.copytree(office.repo, given.folder / "stolen")
    office.publish(given.bundles["one"])
    office.rotate("release")
    update(given.state, Source(office.repo))
    shutil.rmtree(office.repo)
    stolen.rename(office.repo)
    for _ in range(5):
        office.publish(given.bundles["three"])
    return "wrong or revoked key"


def older_release(office, given):
    old = shutil.copytree(office.repo, given.folder / "old")
    office.publish(given.bundles["one"])
    update(given.state, Source(office.repo))
    shutil.rmtree(office.repo)
    old.rename(office.repo)
    return "older than one that this kiosk has seen"


def mixed_files(office, given):
    target(office, "manifest.json").write_bytes(
        (given.bundles["one"] / "manifest.json").read_bytes()
    )
    return "from another release"


def mixed_metadata(office, given):
    old = next(office.repo.glob("metadata/*.targets.json")).read_bytes()
    office.publish(given.bundles["one"])
    next(office.repo.glob("metadata/*.targets.json")).write_bytes(old)
    return "targets.json is not what was signed"


def missing_file(office, _):
    target(office, "self_test.npz").unlink()
    return "self_test.npz is missing: the copy is incomplete"


def half_copied_file(office, _):
    os.truncate(target(office, "self_test.npz"), 1000)
    return "half copied"


def half_copied_metadata(office, _):
    os.truncate(office.repo / "metadata/timestamp.json", 100)
    return "timestamp.json is damaged or half copied"


def pipe_for_a_file(office, _):
    path = target(office, "self_test.npz")
    path.unlink()
    os.mkfifo(path)
    return "self_test.npz is missing"


def endless_file(office, _):
    os.truncate(target(office, "self_test.npz"), 1 << 40)
    return "self_test.npz is too large"


def signed_but_oversized(office, _):
    sign_anyway(office, {"bundle/self_test.npz": bytes(MAX_BUNDLE_BYTES + (1 << 20))})
    return "self_test.npz is too large"


def escaping_path(office, _):
    sign_anyway(office, {"bundle/../escaped": b"x"}, files=("../escaped",))
    return "'../escaped' would lead out of the bundle"


def escaping_manifest(office, given):
    manifest = json.loads((given.bundles["two"] / "manifest.json").read_text())
    manifest["files"]["../self_test.npz"] = manifest["files"].pop("self_test.npz")
    sign_anyway(office, {"bundle/manifest.json": json.dumps(manifest).encode()})
    return "manifest.json is damaged"


def failed_self_test(office, given):
    vectors = from_npz(small_bundle().files["self_test.npz"])
    wrong = to_npz(**vectors | {"scores": vectors["scores"] + 1})
    folder = write_copy(given.folder / "bad", small_bundle(), files={"self_test.npz": wrong})
    sign_anyway(office, {f"bundle/{path.name}": path.read_bytes() for path in folder.iterdir()})
    return "fails its self-test"


def newer_bundle_format(office, _):
    sign_anyway(office, {"bundle/manifest.json": b'{"format": 99}'})
    return "format 99 is newer"


def newer_release_format(office, _):
    sign_anyway(office, format=2)
    return "the release has format 2, newer"


def lacks_the_kiosks_operating_point(office, given):
    point = next(name for name in small_bundle().manifest.operating_points if name != "standard")
    (given.state / "penproof.toml").write_text(f'operating_point = "{point}"')
    office.publish(write_copy(given.folder / "bare", small_bundle(), thresholds=(0, 1, 2)))
    return f"no operating point '{point}'"


FAULTS = [
    altered_file,
    altered_metadata,
    wrong_key,
    wrong_root,
    revoked_key,
    older_release,
    mixed_files,
    mixed_metadata,
    missing_file,
    half_copied_file,
    half_copied_metadata,
    pipe_for_a_file,
    endless_file,
    signed_but_oversized,
    escaping_path,
    escaping_manifest,
    failed_self_test,
    newer_bundle_format,
    newer_release_format,
    lacks_the_kiosks_operating_point,
]


@pytest.fixture(params=FAULTS, ids=lambda fault: fault.__name__)
def reason(request, tmp_path, office, state, bundles):
    """Publish bundle two and spoil the repository. The value is what the kiosk should say."""
    office.publish(bundles["two"])
    return request.param(office, SimpleNamespace(folder=tmp_path, state=state, bundles=bundles))


@pytest.mark.parametrize("year", [None, 1970])
def test_a_fault_is_refused_and_the_old_bundle_serves(
    reason, year, office, state, kiosk_cli, monkeypatch
):
    if year:
        set_clock(monkeypatch, datetime(year, 1, 1, tzinfo=UTC))
    assert_refused(kiosk_cli("update", office.repo, "--state", state), reason)
    assert served(state) == "one"
    assert reason in update_facts(state)["last_update_error"]
    assert not list(state.parent.rglob("escaped"))


@pytest.mark.system
def test_a_fault_is_refused_by_a_whole_process_that_lives_in_1970(reason, office, state):
    command = [require_program("faketime"), "1970-01-02", PENPROOF, "update", office.repo]
    ran = subprocess.run([*command, "--state", state], capture_output=True, text=True)
    assert ran.returncode == 2
    assert reason in ran.stderr
    assert served(state) == "one"


def test_a_good_release_is_taken_in_1970(office, state, bundles, monkeypatch):
    office.publish(bundles["two"])
    set_clock(monkeypatch, datetime(1970, 1, 1, tzinfo=UTC))
    assert update(state, Source(office.repo)) == "updated"
    assert served(state) == "two"


def test_an_expired_repository_is_refused_until_it_is_renewed(
    office, state, bundles, kiosk_cli, office_cli, monkeypatch
):
    office.publish(bundles["two"])
    set_clock(monkeypatch, datetime.now(UTC) + timedelta(400))
    assert_refused(kiosk_cli("update", office.repo, "--state", state), "expired")
    assert served(state) == "one"

    office_cli("renew", office.repo, "--keys", office.repo.parent / "keys", "--valid-days", 500)
    assert kiosk_cli("update", office.repo, "--state", state).status == 0
    assert served(state) == "two"
    assert update_facts(state)["last_update_error"] is None
