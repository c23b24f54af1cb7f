import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge import Template, Verifier
from edge.arrays import from_npz, to_npz
from edge.bundle import MAX_BUNDLE_BYTES, STARTER, BundleError, read_bundle
from firmware_bridge.synthetic import SyntheticWriter
from rigs.bundles import write_copy
from trainer import starter
from trainer.export import write_bundle
from trainer.recipes import DEFAULT


@pytest.fixture
def folder(tmp_path):
    return write_copy(tmp_path / "bundle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_the_shipped_starter_matches_its_recipe_and_passes_its_self_test():
    verifier = Verifier.load()
    verifier.self_test()
    manifest = verifier.bundle.manifest
    assert manifest.settings == DEFAULT.settings
    assert manifest.operating_points == starter.OPERATING_POINTS
    assert {"ubm.npz", "t_matrix.npz", "wccn.npz", "svm.onnx"} <= manifest.files.keys()
    assert sum(file.stat().st_size for file in STARTER.iterdir()) <= 3e6


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("svm.onnx", lambda data: data[:-1], "svm.onnx is damaged"),
        ("ubm.npz", lambda data: data[::-1], "ubm.npz is damaged"),
        ("ubm.npz", lambda data: data + b"\0", "ubm.npz is oversized"),
        ("manifest.json", lambda data: data[:200], "manifest.json is damaged"),
        ("manifest.json", lambda data: b"\xff" + data, "manifest.json is damaged"),
        ("manifest.json", lambda data: b'{"a":' + b"[" * 100_000, "manifest.json is damaged"),
        ("manifest.json", lambda data: data + b" " * 10**6, "manifest.json is oversized"),
    ],
)
def test_damaged_files_are_refused(folder, name, damage, cause):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(BundleError, match=cause):
        Verifier.load(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format=3, settings="changed"), "format 3 is newer"),
        (lambda m: m["files"]["svm.onnx"].update(bytes=MAX_BUNDLE_BYTES), "oversized"),
        (lambda m: m["files"].update({"../svm.onnx": m["files"]["svm.onnx"]}), "damaged.*files"),
        (lambda m: m["files"].update({"more.npz": m["files"]["ubm.npz"]}), "more.npz is missing"),
        (lambda m: m["files"].pop("wccn.npz"), "damaged.*wccn.npz"),
        (lambda m: m["operating_points"]["standard"].update(accept=-99), "must rise"),
        (lambda m: m["settings"].update(surprise=1), "unknown field `surprise`"),
    ],
)
def test_a_wrong_manifest_is_refused(folder, change, cause):
    edit_manifest(folder, change)
    with pytest.raises(BundleError, match=cause):
        Verifier.load(folder)


def packed(save, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def test_arrays_hold_no_pickles_and_cannot_swell(tmp_path):
    pickled = packed(np.savez, transform=np.array([{}]))
    with pytest.raises(BundleError, match="allow_pickle"):
        Verifier.load(write_copy(tmp_path / "pickle", files={"wccn.npz": pickled}))
    swollen = packed(np.savez_compressed, transform=np.zeros(MAX_BUNDLE_BYTES + 1, np.uint8))
    with pytest.raises(BundleError, match="oversized once unpacked"):
        Verifier.load(write_copy(tmp_path / "swollen", files={"wccn.npz": swollen}))


def test_the_self_test_notices_other_weights(tmp_path):
    matrix = from_npz(read_bundle(STARTER).files["t_matrix.npz"])["matrix"]
    changed = write_copy(tmp_path / "b", files={"t_matrix.npz": to_npz(matrix=matrix[::-1])})
    with pytest.raises(BundleError, match="fails its self-test: a score differs"):
        Verifier.load(changed).self_test()


def test_writing_never_loses_what_is_there(folder):
    bundle = read_bundle(STARTER)
    with pytest.raises(BundleError, match="--overwrite"):
        write_bundle(bundle, folder)
    write_bundle(bundle, folder, overwrite=True)
    assert read_bundle(folder).files == bundle.files
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(BundleError, match="more than a bundle"):
        write_bundle(bundle, folder, overwrite=True)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s["grip"].update(tilt_floor_degrees=6),
        lambda s: s["grip"].update(missing_channel_penalty=3),
        lambda s: s["grip"].update(other_tablet_penalty=0),
        lambda s: s["trajectory"]["marks"].update(dot_size=0, dot_size_of_whole=0),
        lambda s: s["trajectory"]["marks"].update(underline_width=1),
        lambda s: s["alignment"].update(max_extra_share=0),
        lambda s: s["alignment"]["measuring"].update(best_share=0.6),
        lambda s: s["ivector"].update(spread_power=1),
        lambda s: s.update(newest_weight=0),
    ],
)
def test_the_self_test_takes_every_path(folder, change):
    edit_manifest(folder, lambda manifest: change(manifest["settings"]))
    with pytest.raises(BundleError, match="fails its self-test"):
        Verifier.load(folder).self_test()


def test_a_fused_bundle_and_template_of_format_1_give_the_scores_that_they_gave():
    """Penproof 0.1.0 made the folder from synthetic ink, and these scores. Never remake them."""
    folder, writer = Path(__file__).with_name("format_1"), SyntheticWriter(3)
    verifier = Verifier.load(folder / "bundle")
    verifier.self_test()
    later = writer.sign(2)
    probes = later, replace(later, pressure=None), writer.forge(), SyntheticWriter(4).sign()
    for template in (
        Template.from_bytes((folder / "writer.template").read_bytes()),
        verifier.enroll(writer.sign(take // 5, take) for take in range(7)),
    ):
        scores = [verifier.verify(template, each).score for each in probes]
        assert scores == pytest.approx([2.4837, 3.0532, -7.6709, -14.6644], abs=0.005)
