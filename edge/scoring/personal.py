"""Per-writer models, which head office fits: an SVM-2, or the combined method's network."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from edge.arrays import Array, Arrays, from_npz
from edge.scoring.graph import Graph
from edge.scoring.scorer import Evidence, Files, Scorer, ScorerSettings

FORMAT = 1
MAX_MODEL_BYTES = 1 << 20
EXAMPLES = "svm_examples.npz"
PERSONAL = "personal"  # its evidence, which decides wherever it is at hand


class PersonalSettings(ScorerSettings, frozen=True):
    model: Literal["svm", "network"]
    # These put its output on the shared scorer's scale, where the thresholds are.
    gain: Annotated[float, Meta(gt=0)] = 1.0
    bias: float = 0.0
    shared_weight: Annotated[float, Meta(ge=0)] = 0.0  # of the shared score, which is added

    def scorer(self, files: Files) -> "PersonalScorer":
        return PersonalScorer(self, files)


class _Stored(Struct):
    format: int
    bundle: str
    graph: bytes


def pack(bundle: str, graph: bytes) -> bytes:
    """An ONNX graph, tied to the digest of the bundle that it was fitted for."""
    return msgspec.msgpack.encode(_Stored(FORMAT, bundle, graph))


def unpack(bundle: str, model: bytes) -> Arrays:
    """What a packed model adds to this scorer's part of a template. Raises `ValueError`."""
    if len(model) > MAX_MODEL_BYTES:
        raise ValueError(f"it is over {MAX_MODEL_BYTES >> 20} MiB")
    stored = msgspec.msgpack.decode(model, type=_Stored)
    if stored.format != FORMAT:
        raise ValueError(f"it has format {stored.format}, not {FORMAT}")
    if stored.bundle != bundle:
        raise ValueError("it was fitted for another bundle")
    return {"graph": np.frombuffer(stored.graph, np.uint8)}


class Examples:
    """What the shared SVM was fitted on. Each SVM-2 holds only its own weights for them."""

    def __init__(self, file: bytes) -> None:
        arrays = from_npz(file)
        self.offsets, self.genuine = arrays["offsets"], arrays["genuine"]
        self.gamma, self.cost = float(arrays["gamma"]), float(arrays["cost"])
        self._squares = np.vecdot(self.offsets, self.offsets)

    def kernel(self, offsets: Array) -> Array:
        """(n, examples), for (n, rank) offsets."""
        squares = np.vecdot(offsets, offsets)[:, None] + self._squares
        return np.asarray(np.exp(self.gamma * (2 * offsets @ self.offsets.T - squares)))


class PersonalScorer(Scorer[Array]):
    """Runs the writer's own graph, which `unpack` adds to a template after enrolment."""

    def __init__(self, settings: PersonalSettings, files: Files) -> None:
        self._settings = settings
        self._examples = Examples(files[EXAMPLES]) if settings.model == "svm" else None
        self.builds_on = "ivector" if self._examples else "whole"

    def enroll(self, references: Sequence[Array], weights: Array) -> Arrays:
        return {"mean": weights @ references}

    def compare(self, template: Arrays, probe: Array) -> Evidence:
        """Nothing without a model, or where the probe lacks a channel that the model needs."""
        if "graph" not in template:
            return {}
        inputs = probe
        if self._examples:
            offset = probe - template["mean"]
            inputs = np.concatenate([self._examples.kernel(offset[None])[0], offset])
        graph = Graph(template["graph"].tobytes())
        output = float(graph(inputs.astype(np.float32)).item())
        score = self._settings.gain * output + self._settings.bias
        return {} if math.isnan(score) else {PERSONAL: score}
