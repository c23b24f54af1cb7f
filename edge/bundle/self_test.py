"""Self-test vectors: synthetic signatures, and what head office's machine made of them."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Arrays, from_npz, to_npz
from edge.bundle.manifest import BundleError
from edge.scoring.model import Model, ScoredProbe
from firmware_bridge import Signature

SELF_TEST = "self_test.npz"
FORMAT_1_REFERENCES = 3  # it recorded neither their number nor any evidence
# Processors round differently. That can shift an alignment, but a fault moves scores far more.
TOLERANCE = 0.1


def record(model: Model, references: Sequence[Signature], probes: Sequence[Signature]) -> bytes:
    """Return the file that `check` reads. The signatures must be in millimetres."""
    readings = _read(model, references, probes)
    arrays = {
        "references": np.array(len(references)),
        "scores": np.array([reading.score for reading in readings]),
    }
    for index, signature in enumerate([*references, *probes]):
        channels = [signature.t, signature.x, signature.y, signature.pressure]
        arrays[f"ink_{index}"] = np.array([each for each in channels if each is not None])
        arrays[f"strokes_{index}"] = signature.stroke_starts.astype(np.int32)
        if signature.tilt is not None:
            arrays[f"tilt_{index}"] = signature.tilt
        if signature.device:
            arrays[f"device_{index}"] = np.array(signature.device)
    for index, reading in enumerate(readings):
        arrays[f"names_{index}"] = np.array([*reading.evidence])
        arrays[f"evidence_{index}"] = np.array([*reading.evidence.values()])
    return to_npz(**arrays)


def check(model: Model, vectors: bytes) -> None:
    """Raise `BundleError` unless every recorded score and piece of evidence comes out again."""
    arrays = from_npz(vectors)
    count = int(arrays.get("references", FORMAT_1_REFERENCES))
    signatures = [_signature(arrays, index) for index in range(count + len(arrays["scores"]))]
    for index, reading in enumerate(_read(model, signatures[:count], signatures[count:])):
        _expect("a score", reading.score, arrays["scores"][index])
        names, values = (arrays.get(f"{kind}_{index}", ()) for kind in ("names", "evidence"))
        for name, value in zip(names, values, strict=True):
            _expect(f"the evidence {name}", reading.evidence.get(name, np.nan), value)


def _expect(what: str, found: float, recorded: float) -> None:
    if not abs(found - recorded) <= TOLERANCE:
        raise BundleError(f"{what} differs from head office's by {abs(found - recorded):.3g}")


def _signature(arrays: Arrays, index: int) -> Signature:
    t, x, y, *pressure = arrays[f"ink_{index}"]
    device = arrays.get(f"device_{index}")
    return Signature(
        t,
        x,
        y,
        arrays[f"strokes_{index}"],
        "mm",
        pressure=pressure[0] if pressure else None,
        tilt=arrays.get(f"tilt_{index}"),
        device=None if device is None else str(device),
    )


def _read(
    model: Model, references: Sequence[Signature], probes: Sequence[Signature]
) -> list[ScoredProbe]:
    template = model.enroll([model.describe(each) for each in references])
    return [model.read(template, each, model.describe(each)) for each in probes]
