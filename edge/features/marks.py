"""Find the marks that customers make on one day and not on another: dots and underlines.

They are left out of references and probes alike, so it does not matter whether they are there, or
when they were made. They are also the easiest parts to copy, so little evidence is lost.
"""

from itertools import pairwise
from operator import sub
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from edge.arrays import Array

Share = Annotated[float, Meta(ge=0, le=1)]


class MarkSettings(Struct, frozen=True, forbid_unknown_fields=True):
    # Of the largest stroke. From 0.08 on, the short strokes of Chinese characters go too.
    dot_size: Share = 0.05
    # Of the whole ink, since a signature of many short strokes has no large one.
    dot_size_of_whole: Share = 0.04
    # A lift with a dot in it is shortened by the detour, but by no more than this.
    detour_s: Annotated[float, Meta(ge=0, le=2)] = 0.5
    underline_width: Share = 0.3  # at least, of the width of the ink before it
    underline_thickness: Share = 0.15  # at most, of its own width, across its own slope
    underline_slope: Share = 0.5  # at most
    underline_height: Share = 0.3  # at most this much of the ink before it lies lower


def without_marks(
    ink: Array, strokes: list[slice], settings: MarkSettings, underlines: int = 2
) -> list[slice]:
    """Return the strokes of (n,) x + iy that are neither dots nor up to two closing underlines."""
    if len(strokes) == 1:
        return strokes
    ink = ink[: strokes[-1].stop]
    starts, points = [stroke.start for stroke in strokes], ink.view(np.float64).reshape(-1, 2)
    lefts, bottoms = np.minimum.reduceat(points, starts).T.tolist()
    rights, tops = np.maximum.reduceat(points, starts).T.tolist()
    widths, heights = [*map(sub, rights, lefts)], [*map(sub, tops, bottoms)]
    sizes = [*map(max, widths, heights)]
    largest = max(sizes)
    large = [at for at, size in enumerate(sizes) if size >= settings.dot_size * largest]
    whole = max(_extent(lefts, rights, large), _extent(bottoms, tops, large))
    least = min(settings.dot_size_of_whole * whole, largest)
    *before, last = kept = [at for at in large if sizes[at] >= least]
    flat = underlines and before and heights[last] < widths[last]
    if flat and widths[last] >= settings.underline_width * _extent(lefts, rights, before):
        above = np.concatenate([ink[strokes[at]] for at in before])
        if _underlines(ink[strokes[last]], above, settings):
            # It may have been the largest stroke, by which the dots were judged.
            return without_marks(ink, strokes[:last], settings, underlines - 1)
    return [strokes[at] for at in kept]


def without_detours(t: Array, strokes: list[slice], settings: MarkSettings) -> Array:
    """Return the (n,) times less those spent on dots that were made between two of `strokes`."""
    for earlier, later in pairwise(strokes):
        if earlier.stop < later.start:
            going, coming = (t[at] - t[at - 1] for at in (earlier.stop, later.start))
            detour = t[later.start] - t[earlier.stop - 1] - min(going, coming)
            t = np.concatenate(
                [t[: later.start], t[later.start :] - min(detour, settings.detour_s)]
            )
    return t


def _extent(lows: list[float], highs: list[float], strokes: list[int]) -> float:
    return max(map(highs.__getitem__, strokes)) - min(map(lows.__getitem__, strokes))


def _underlines(line: Array, ink: Array, settings: MarkSettings) -> bool:
    left, right = line[line.real.argmin()], line[line.real.argmax()]
    span = right - left
    # In units of the span, and turned so that the line lies along the real axis.
    across, heights = ((line - left) / span).imag, ((ink - left) / span).imag
    return bool(
        abs(span.imag) <= settings.underline_slope * span.real
        and across.max() - across.min() <= settings.underline_thickness
        and np.count_nonzero(heights < 0) <= settings.underline_height * len(ink)
        and len(line) < len(ink)
    )
