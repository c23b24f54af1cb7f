"""Make a bundle from a fitted model, and write it out."""

import hashlib
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec
from numpy.random import default_rng

from edge.bundle import MANIFEST, Bundle, BundleError, Manifest, OperatingPoint, self_test
from edge.bundle.manifest import Agreement, File, parse_manifest
from edge.scoring.model import Model, ModelSettings
from firmware_bridge.synthetic import SyntheticWriter, slips

DEFAULT_OPERATING_POINT = "standard"


def self_test_vectors(settings: ModelSettings, files: dict[str, bytes]) -> dict[str, bytes]:
    """The ink is synthetic, since a bundle travels and must hold nobody's signature."""
    writer, tablet, rng = SyntheticWriter(0, grip=True), "Self-test tablet", default_rng(0)
    # The last reference is an update, and the probes take each path that ink can take.
    ink = [*(writer.sign(take=take) for take in range(5)), writer.sign(1), writer.sign(2)]
    *references, later = (replace(each, device=tablet) for each in ink)
    probes = [
        later,
        replace(later, tilt=None),
        replace(later, device=None),
        replace(later, device=None, pressure=None),
        slips.with_dot(slips.with_underline(later, rng), rng, before=0),
        slips.with_false_start(later, rng),
        replace(writer.forge(), device=tablet),
        SyntheticWriter(1).sign(),
    ]
    return {self_test.SELF_TEST: self_test.record(Model(settings, files), references, probes)}


def make_bundle(
    recipe: str,
    settings: ModelSettings,
    files: dict[str, bytes],
    operating_points: dict[str, OperatingPoint],
    least_agreement: Agreement,
) -> Bundle:
    """Return a bundle of these files and thresholds, named after its content."""
    manifest = Manifest(
        version="",
        recipe=recipe,
        settings=settings,
        operating_points=operating_points,
        default_operating_point=DEFAULT_OPERATING_POINT,
        least_agreement=least_agreement,
        files={},
    )
    return revise(Bundle(manifest, files, digest=""))


def revise(bundle: Bundle, version: str | None = None, **changes: object) -> Bundle:
    """Return the bundle with a changed manifest, and named `version` or after its content."""
    listed = {name: File(_sha256(data), len(data)) for name, data in sorted(bundle.files.items())}
    manifest = msgspec.structs.replace(bundle.manifest, version="", files=listed, **changes)
    version = version or f"{manifest.recipe}-{_sha256(_encode(manifest))[:8]}"
    text = _encode(msgspec.structs.replace(manifest, version=version))
    return Bundle(parse_manifest(text), bundle.files, _sha256(text), text)


def check_destination(folder: Path, overwrite: bool) -> None:
    """Raise `BundleError` if writing a bundle to the folder would lose what it holds."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file() or any(map(_is_foreign, folder.iterdir())):
        raise BundleError(f"{folder} exists and holds more than a bundle; choose another --out")
    if not overwrite:
        raise BundleError(f"{folder} already holds a bundle; --overwrite replaces it")


def write_bundle(bundle: Bundle, folder: Path, overwrite: bool = False) -> None:
    """Write a folder that appears whole or not at all. Raises as `check_destination` does."""
    check_destination(folder, overwrite)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".bundle-", dir=folder.parent) as scratch:
        staged = Path(scratch, "new")
        staged.mkdir()
        for name, data in {**bundle.files, MANIFEST: _encode(bundle.manifest)}.items():
            (staged / name).write_bytes(data)
        if folder.exists():
            shutil.move(folder, Path(scratch, "old"))
        staged.rename(folder)


def _is_foreign(path: Path) -> bool:
    return path.name != MANIFEST and path.suffix not in (".npz", ".onnx")


def _encode(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
