"""Self-test vectors: synthetic signatures, and the scores that head office got for them."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array, from_npz, to_npz
from edge.bundle.manifest import BundleError
from edge.scoring.model import Model
from firmware_bridge import Signature

SELF_TEST = "self_test.npz"
REFERENCES = 3  # the first signatures; the others are probes
# Processors round differently. That can shift a warping path, but a fault moves scores far more.
TOLERANCE = 0.1


def record(model: Model, signatures: Sequence[Signature]) -> bytes:
    arrays = {"scores": _scores(model, signatures)}
    for index, signature in enumerate(signatures):
        channels = [signature.t, signature.x, signature.y, signature.pressure]
        arrays[f"ink_{index}"] = np.array([each for each in channels if each is not None])
        arrays[f"strokes_{index}"] = signature.stroke_starts.astype(np.int32)
    return to_npz(**arrays)


def check(model: Model, vectors: bytes) -> None:
    arrays = from_npz(vectors)
    signatures = [
        _signature(arrays[f"ink_{index}"], arrays[f"strokes_{index}"])
        for index in range(REFERENCES + len(arrays["scores"]))
    ]
    error = np.abs(_scores(model, signatures) - arrays["scores"]).max()
    if not error <= TOLERANCE:
        raise BundleError(f"a score differs from head office's by {error:.3g}")


def _signature(ink: Array, stroke_starts: Array) -> Signature:
    t, x, y, *pressure = ink
    return Signature(t, x, y, stroke_starts, "mm", *pressure)


def _scores(model: Model, signatures: Sequence[Signature]) -> Array:
    described = [model.describe(signature) for signature in signatures]
    template = model.enroll(described[:REFERENCES])
    return np.array([model.score(model.compare(template, each)) for each in described[REFERENCES:]])
