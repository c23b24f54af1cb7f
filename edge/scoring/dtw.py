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


@dataclass(frozen=True)
class Aligner:
    """Finds the path on every `stride`th sample, and then refines it between samples."""

    cheapest_path: Graph  # through a matrix of costs
    stride: int
    slides: int
    max_slide: float  # samples, each time
    slide_damping: float

    def align(self, model: Array, samples: Array, slopes: Array) -> Aligned:
        """Align (n, columns) samples with a model, going by their first MOTION columns."""
        wanted = np.ascontiguousarray(model[:, :MOTION])
        costs = distances(wanted, samples[:: self.stride, :MOTION])
        rows, columns = self.cheapest_path(costs).astype(np.intp)
        places = np.bincount(rows, self.stride * columns) / np.bincount(rows)
        # Slide each sample along its tangent, or the clock's grain would pass for a difference.
        for _ in range(self.slides):
            nearest = np.minimum(np.maximum(np.rint(places), 0), len(samples) - 1).astype(np.intp)
            here, onward = samples.take(nearest, axis=0), slopes.take(nearest, axis=0)
            tangent = onward[:, :MOTION]
            slide = np.vecdot(wanted - here[:, :MOTION], tangent)
            slide /= np.vecdot(tangent, tangent) + self.slide_damping
            slide = np.minimum(np.maximum(slide, -self.max_slide), self.max_slide)
            places = nearest + slide
        here += slide[:, None] * onward
        return Aligned(here, costs, rows, columns)


def distances(first: Array, second: Array) -> Array:
    """Between each row of one and each row of the other, by one matrix product."""
    squares = first.dot((-2 * second).T)
    # The constant keeps every cost above zero, where paths would tie.
    squares += np.vecdot(first, first)[:, None] + np.float32(1e-3)
    squares += np.vecdot(second, second)
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))
