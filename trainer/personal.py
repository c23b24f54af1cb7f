"""Fit one writer's own model, from their references and what the bundle carries."""

from collections.abc import Sequence

import numpy as np
from onnx import numpy_helper, parser
from sklearn.svm import SVC

from edge.arrays import Array, from_npz
from edge.bundle import Bundle
from edge.features.whole import size_factors
from edge.scoring import personal
from edge.scoring.whole import WHOLE
from edge.verifier import MIN_REFERENCES, Prepared
from trainer.fitting.whole import measure
from trainer.forgeries import made_up_forgeries
from trainer.research.combined import models

MADE_UP_FORGERIES = 30  # they cost little, and do better than the paper's six

# Its input is the probe's kernel with each of the bundle's examples, and then its offset.
_SVM = """
    shared, offset = Split(input, sizes)
    gaps = Sub(own, offset)
    squares = ReduceSumSquare<axes = [1], keepdims = 0>(gaps)
    exponents = Mul(squares, minus_gamma)
    nearness = Exp(exponents)
    values = Concat<axis = 0>(shared, nearness)
"""
_NETWORK = """
    chosen = Gather(input, features)
    sums = MatMul(chosen, hidden)
    shifted = Add(sums, hidden_bias)
    values = Tanh(shifted)
"""


class Svm2:
    """The shared SVM's examples and the writer's references, fitted anew (section 6.6)."""

    def __init__(self, bundle: Bundle) -> None:
        self._examples = examples = personal.Examples(bundle.files[personal.EXAMPLES])
        self._kernel = examples.kernel(examples.offsets).astype(np.float64)

    def fit(self, references: Sequence[Prepared]) -> bytes:
        examples = self._examples
        own = np.array([reference.descriptions["ivector"] for reference in references])
        own -= own.mean(axis=0)
        across = examples.kernel(own)
        among = np.exp(-examples.gamma * ((own[:, None] - own) ** 2).sum(axis=2))
        kernel = np.block([[self._kernel, across.T], [across, among]])
        genuine = np.append(examples.genuine, np.ones(len(own), bool))
        svm = SVC(C=examples.cost, kernel="precomputed", class_weight="balanced")
        svm.fit(kernel, genuine)
        weights = np.zeros(len(kernel))
        weights[svm.support_] = svm.dual_coef_[0]
        sizes = np.array([len(self._kernel), own.shape[1]], np.int64)
        minus_gamma = np.array(-examples.gamma)
        return _graph(_SVM, weights, svm.intercept_, sizes=sizes, own=own, minus_gamma=minus_gamma)


class Network:
    """The best of the combined method's models of case 2, whose skilled forgeries are made up."""

    def __init__(self, bundle: Bundle) -> None:
        arrays = from_npz(bundle.files[WHOLE])
        self._common, self._cohort = arrays["common"], arrays["cohort"]
        self._settings = bundle.manifest.settings

    def fit(self, references: Sequence[Prepared]) -> bytes | None:
        """Return None for too few references, or a bundle whose thresholds suit other networks."""
        assert self._settings.personal
        if len(references) < MIN_REFERENCES or not self._settings.personal.shared_weight:
            return None
        genuine = np.array([reference.descriptions["whole"] for reference in references])
        rng = np.random.default_rng(0)
        # Strangers take the writer's size, or the network would only learn to tell tablets apart.
        random = rng.permutation(self._cohort)[: models.RANDOM_FORGERIES]
        random *= size_factors(genuine.mean(axis=0)) / size_factors(random)
        forgeries = made_up_forgeries([each.signature for each in references], MADE_UP_FORGERIES)
        skilled = measure(forgeries, self._settings.trajectory)
        examples = models.WriterExamples(genuine, random, skilled, MADE_UP_FORGERIES)
        sets = models.feature_sets(examples, self._common)
        best = models.best(models.cross_validate(examples, sets, rng), models.CASE_2)
        hidden, output = (layer[..., 0] for layer in best.network)
        return _graph(
            _NETWORK,
            output[:-1],
            output[-1:],  # the writer's own threshold would spoil the one that all writers share
            features=best.features.astype(np.int64),
            hidden=hidden[:-1],
            hidden_bias=hidden[-1],
        )


class Personaliser:
    """Makes what `Verifier.enroll` takes as `personal`, for a bundle that has such models."""

    def __init__(self, bundle: Bundle) -> None:
        settings = bundle.manifest.settings.personal
        assert settings
        self._digest = bundle.digest
        self._fitter = Svm2(bundle) if settings.model == "svm" else Network(bundle)

    def __call__(self, references: Sequence[Prepared]) -> bytes | None:
        graph = self._fitter.fit(references)
        return graph and personal.pack(self._digest, graph)


def _graph(body: str, weights: Array, bias: Array, **constants: Array) -> bytes:
    """An ONNX graph that ends in a weighted sum of the `values` that `body` makes."""
    model = parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        personal (float[n] input) => (float[1] score) {{
            {body}
            total = MatMul(values, weights)
            score = Add(total, bias)
        }}
    """)
    for name, array in (constants | {"weights": weights, "bias": bias}).items():
        narrowed = array.astype(np.float32) if array.dtype == np.float64 else array
        model.graph.initializer.append(numpy_helper.from_array(narrowed, name))
    return bytes(model.SerializeToString())
