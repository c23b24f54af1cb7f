"""Elastic alignment of one signature with another."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.motion import MOTION
from edge.scoring.graph import Graph

# The path is found on every second sample, which is four times as fast, and then refined.
STRIDE = 2
MAX_REFINEMENT = 1.5  # samples


class Aligned(NamedTuple):
    samples: Array  # (model's length, columns): the signature where it meets each of the model's
    cost: float  # of the path, for each sample of the model


class Warper:
    """Made from a graph that gives the cheapest path through a matrix of costs."""

    def __init__(self, graph: bytes) -> None:
        self._cheapest_path = Graph(graph)

    def align(self, model: Array, samples: Array, slopes: Array) -> Aligned:
        """Warp (n, columns) samples onto a model, going by their first MOTION columns."""
        wanted = model[:, :MOTION]
        costs = distances(wanted, samples[::STRIDE, :MOTION])
        rows, columns = self._cheapest_path(costs)
        nearest = np.rint(STRIDE * np.bincount(rows, columns) / np.bincount(rows)).astype(np.intp)
        here, onward = samples.take(nearest, axis=0), slopes.take(nearest, axis=0)
        # Slide each sample along its tangent, or the clock's grain would pass for a difference.
        tangent = onward[:, :MOTION]
        shift = np.vecdot(wanted - here[:, :MOTION], tangent) / (np.vecdot(tangent, tangent) + 0.1)
        here += shift.clip(-MAX_REFINEMENT, MAX_REFINEMENT)[:, None] * onward
        return Aligned(here, float(costs[rows, columns].sum()) / len(model))


def distances(first: Array, second: Array) -> Array:
    """Between each row of one and each row of the other, by one matrix product."""
    squares = first @ (-2 * second).T
    # The constant keeps every cost above zero, where paths would tie.
    squares += np.vecdot(first, first)[:, None] + np.float32(1e-3)
    squares += np.vecdot(second, second)
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))
