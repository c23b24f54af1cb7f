"""Elastic alignment of one signature with another, by dynamic time warping (DTW)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.motion import MOTION
from edge.scoring.graph import Graph


class Aligned(NamedTuple):
    samples: Array  # (model's length, columns): the signature where it meets each of the model's
    costs: Array  # a row for each of the model's samples, and a column for each that was tried
    rows: Array  # (steps,) the path through `costs`
    columns: Array
    nearest: Array  # (model's length,) the signature's sample at each of the model's


@dataclass(frozen=True)
class Aligner:
    """Finds the path on every `stride`th sample, and then refines it between samples."""

    cheapest_path: Graph  # through a matrix of costs
    stride: int
    max_slide: float  # samples
    slide_damping: float

    def align(self, model: Array, samples: Array, slopes: Array) -> Aligned:
        """Align (n, columns) samples with a model, going by their first MOTION columns."""
        wanted = model[:, :MOTION]
        costs = distances(wanted, samples[:: self.stride, :MOTION])
        rows, columns = self.cheapest_path(costs).astype(np.intp)
        nearest = np.rint(np.bincount(rows, self.stride * columns) / np.bincount(rows)).astype(
            np.intp
        )
        here, onward = samples.take(nearest, axis=0), slopes.take(nearest, axis=0)
        # Slide each sample along its tangent, or the clock's grain would pass for a difference.
        tangent = onward[:, :MOTION]
        slide = np.vecdot(wanted - here[:, :MOTION], tangent)
        slide /= np.vecdot(tangent, tangent) + self.slide_damping
        here += np.minimum(np.maximum(slide, -self.max_slide), self.max_slide)[:, None] * onward
        return Aligned(here, costs, rows, columns, nearest)


def distances(first: Array, second: Array) -> Array:
    """Between each row of one and each row of the other, by one matrix product."""
    squares = first.dot((-2 * second).T)
    # The constant keeps every cost above zero, where paths would tie.
    squares += np.vecdot(first, first)[:, None] + np.float32(1e-3)
    squares += np.vecdot(second, second)
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))
