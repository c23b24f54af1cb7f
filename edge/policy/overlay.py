"""Lay a probe over earlier signatures part by part, and measure what does not fit.

Each earlier signature is a row of POINTS points, split into PARTS parts. Each part is looked for
along the whole probe at several speeds, so a cut or an addition spoils only the parts that it
touches. One affine map must then carry the probe onto all the parts: first as they lie, and then
loose, each free to shift, as when a cut has been closed up or a stroke moved aside.

Points are complex numbers, x + iy. A clock runs from 0 to 1 over a signature's ink. A map is
three complex numbers: what a step along x, a step along y and the origin become.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.signature import Floats

Points = NDArray[np.complex128]
Indices = NDArray[np.intp]

PARTS = 8
PART_POINTS = 12  # fewer would fit anywhere, and more would not follow a changing speed
POINTS = PARTS * PART_POINTS
# The points that are judged: as many as a cut of a fifth and an addition leave intact.
KEPT_POINTS = POINTS * 5 // 8

PATH_STEPS = 1024  # the probe is followed in this many steps, finer than its samples
PLACES = 160  # at which a part is looked for; with fewer, a neighbouring loop may fit better
SPANS = np.geomspace(0.5, 1.8, 8)  # a part's length on the probe's clock, over that on its own
# Outlines that correlate less may owe their best angle to chance.
CLEAR_LIKENESS = 0.85
LARGEST_SLANT = 1.5  # beyond any hand; a flat line has no slant to speak of
# What a part pays in correlation for lying a whole signature away, so that loops keep their order.
DISPLACEMENT_COST = 0.25
# Each round looks closer at fewer signatures, which keeps the time nearly constant.
LONGLIST, SHORTLIST = 12, 4
REFITS = 2
LIFTS = 5  # in a usual signature, at most

# Distances are in units of a signature's root-mean-square radius. A point this far off has a
# quarter of the weight of one that fits.
ROUGH_DISTANCE = 0.055
TIMING_DISTANCE = 0.03
USUAL_STEP = 0.1  # from one point to the next
AGREEING_DISTANCE = 0.4  # two parts further apart than this ask for different maps

# A line or a resting pen fits almost anything once the probe is squashed flat, or once all its
# parts are laid on one stroke. Such a fit proves nothing.
LEAST_SQUASH = 0.4
LEAST_COVERAGE = 0.25
COVERAGE_BINS = 32


class Misfits(NamedTuple):
    """For each signature on the shortlist, the root-mean-square distance of its kept points."""

    shape: Floats  # from the probe's path
    motion: Floats  # from where the probe is at that moment, under a smooth change of speed
    lasting: Floats  # the geometric mean of both, once neighbouring gaps are averaged
    scale: Floats  # of the map, which scales the probe's noise too
    detail: Floats  # the share of its points that differ: below 1 if it had few samples
    length: Floats  # of its line, without the longest steps, which may be lifts


def _windows() -> Indices:
    """(windows, PART_POINTS): the steps of the path at which a part's points may lie."""
    around = (np.arange(PART_POINTS) - (PART_POINTS - 1) / 2) / (POINTS - 1)
    spans = SPANS[:, None, None] * around
    moments = np.linspace(0, 1, PLACES)[:, None] + spans
    inside = moments[(moments[..., 0] > -0.02) & (moments[..., -1] < 1.02)]
    steps: Indices = np.rint(inside.clip(0, 1) * (PATH_STEPS - 1)).astype(np.intp)
    return steps


_WINDOWS = _windows()
_PART_MIDDLES = (np.arange(PARTS)[:, None] + 0.5) / PARTS
_HANDICAPS = np.float32(DISPLACEMENT_COST * (_WINDOWS.mean(1) / PATH_STEPS - _PART_MIDDLES) ** 2)
_STEPS = np.arange(PATH_STEPS)
_OUTLINE = np.linspace(0, PATH_STEPS - 1, POINTS).astype(np.intp)
# From its part's window, a point may slide about as far as to its neighbour, in strides of three.
_SLIDES = np.arange(-15, 16, 3)
_MEAN = np.full(PART_POINTS, 1 / PART_POINTS + 0j)
# (shifts, POINTS): the points that move together.
_NO_SHIFTS, _PART_SHIFTS = np.empty((0, POINTS)), np.eye(PARTS).repeat(PART_POINTS, axis=1)


def overlay(
    probe: Points, probe_clock: Floats, earlier: Points, clocks: Floats
) -> tuple[Misfits, Misfits]:
    """Fit the probe's samples to those of the (signatures, POINTS) that are most like them.

    Return the misfits with the parts as they lie, and with the parts loose.
    """
    path = np.interp(_STEPS / (PATH_STEPS - 1), probe_clock, probe)
    windows, earlier = path[_WINDOWS], _turned_towards(path, earlier)
    matched, maps = _match_by_shape(windows, earlier)
    fixed, loose = (
        _misfits(path, *_shortlist(path, windows, matched, maps, earlier, clocks, frame), shifts)
        for frame, shifts in ((_as_they_lie, _NO_SHIFTS), (_each_centred, _PART_SHIFTS))
    )
    return fixed, loose


def _shortlist(
    path: Points,
    windows: Points,
    matched: Points,
    maps: Points,
    earlier: Points,
    clocks: Floats,
    frame: Callable[[Points], Points],
) -> tuple[Points, Floats, Points, Indices]:
    """The signatures that fit best within `frame`, their clocks, maps, and steps on the path."""
    flat_windows, earlier, matched = _flat(frame(windows)), frame(earlier), frame(matched)
    for count in (LONGLIST, SHORTLIST):
        gaps = frame(_mapped(maps, matched) - earlier)
        maps = _fit(matched, earlier, _weights(_squared(gaps), ROUGH_DISTANCE))
        distances = np.sort(_squared(_mapped(maps, matched) - earlier))[:, :KEPT_POINTS]
        # On the probe's scale, or lines and dots would crowd the original off the list.
        least, _ = _stretches(maps)
        nearest = np.argsort(-least.clip(max=1) / np.sqrt(distances.sum(axis=1) + 1e-6))[:count]
        earlier, clocks, maps = earlier[nearest], clocks[nearest], maps[nearest]
        placed = _match_by_place(flat_windows, earlier, maps)
        matched = frame(path[placed])
    # Loose parts go to where they were found.
    return earlier + _mapped(maps, path[placed]) - _mapped(maps, matched), clocks, maps, placed


def _misfits(
    path: Points, earlier: Points, clocks: Floats, maps: Points, placed: Indices, shifts: Floats
) -> Misfits:
    moments = _nearest_moments(_mapped(maps, path), earlier, placed)
    for _ in range(REFITS):
        maps, earlier = _refit(path, moments, earlier, maps, shifts)
        moments = _nearest_moments(_mapped(maps, path), earlier, placed)
    on_time = _on_time(moments, clocks, path, maps, earlier)

    least, most = _stretches(maps)
    is_sound = least > LEAST_SQUASH * most
    gaps = np.stack([_mapped(maps, at) for at in (np.interp(moments, _STEPS, path), on_time)])
    gaps -= earlier
    shape, motion, *averaged = np.where(
        is_sound, _misfit(np.concatenate([gaps, _averaged(gaps)]), earlier, moments), np.inf
    )
    lasting = np.sqrt(np.prod(averaged, axis=0))
    steps = np.sort(np.abs(np.diff(earlier)))
    detail = (np.count_nonzero(steps > 1e-9, axis=1) + 1) / POINTS
    length = steps[:, :-LIFTS].sum(axis=1)
    return Misfits(shape, motion, lasting, (least + most) / 2, detail, length)


def _averaged(gaps: Points) -> Points:
    """Each gap with its two neighbours. Noise cancels out, while a hand strays for longer."""
    padded = np.concatenate([gaps[..., :1], gaps, gaps[..., -1:]], axis=-1)
    averaged: Points = (padded[..., :-2] + gaps + padded[..., 2:]) / 3
    return averaged


def _as_they_lie(points: Points) -> Points:
    return points


def _each_centred(points: Points) -> Points:
    parts = points.reshape(-1, PART_POINTS)
    centred: Points = parts - (parts @ _MEAN)[:, None]
    return centred.reshape(points.shape)


def _turned_towards(path: Points, earlier: Points) -> Points:
    """The earlier signatures turned as the probe is, where that is clear, and slanted like it."""
    outline = path[_OUTLINE] - path[_OUTLINE].mean()
    likeness = earlier.conj() @ outline / (POINTS * outline.std() + 1e-9)
    angles = np.angle(likeness) * (np.abs(likeness) > CLEAR_LIKENESS)
    turned = earlier * np.exp(1j * angles)[:, None]
    slanted: Points = turned + (_slant(outline) - _slant(turned))[:, None] * turned.imag
    return slanted


def _slant(points: Points) -> Floats:
    """How far each row moves right as it moves up. The jump across a lift counts no extra."""
    steps = np.diff(points)
    steps /= np.abs(steps) + USUAL_STEP
    right, up = steps.real, steps.imag
    slant: Floats = (right * up).sum(axis=-1) / ((up**2).sum(axis=-1) + 1e-9)
    return slant.clip(-LARGEST_SLANT, LARGEST_SLANT)


def _match_by_shape(windows: Points, earlier: Points) -> tuple[Points, Points]:
    """The window that looks most like each part, and a map for the parts that agree."""
    part_shapes, part_centres, part_sizes = _shapes(earlier.reshape(-1, PARTS, PART_POINTS))
    shapes, centres, sizes = _shapes(windows)
    correlations = (_flat(part_shapes) @ _flat(shapes).T).reshape(len(earlier), PARTS, -1)
    correlations -= _HANDICAPS
    best = correlations.argmax(axis=2)
    # Each part proposes a turn and a scale, under which each other part is some way off.
    turns = (part_shapes * shapes[best].conj()).sum(axis=2) * part_sizes / sizes[best]
    off = _squared(turns[..., None] * _apart(centres[best]) - _apart(part_centres))
    off += _squared(_apart(turns)) / 4
    leader = np.minimum(off, AGREEING_DISTANCE**2).sum(axis=2).argmin(axis=1)
    agreement = _weights(off[np.arange(len(off)), leader], AGREEING_DISTANCE / 2)
    matched = windows[best].reshape(earlier.shape)
    return matched, _fit(matched, earlier, agreement.repeat(PART_POINTS, axis=1))


def _match_by_place(flat_windows: NDArray[np.float32], earlier: Points, maps: Points) -> Indices:
    """The steps of the window that lies nearest to each part, under the maps."""
    along_x, along_y, origin = maps.T[..., None]
    area = (along_x.conj() * along_y).imag.clip(1e-6)
    moved = (earlier - origin).conj()
    unmapped = ((moved * along_y).imag - 1j * (moved * along_x).imag) / area
    closeness = _flat(unmapped) @ flat_windows.T
    closeness -= np.einsum("ij,ij->i", flat_windows, flat_windows) / 2
    steps: Indices = _WINDOWS[closeness.argmax(axis=1)]
    return steps.reshape(earlier.shape)


def _nearest_moments(paths: Points, earlier: Points, placed: Indices) -> Floats:
    """For each point, the fractional step near its place at which the path comes closest."""
    first = np.arange(len(paths))[:, None] * PATH_STEPS
    nearby = (placed[..., None] + _SLIDES).clip(0, PATH_STEPS - 2) + first[..., None]
    here = paths.take(nearby)
    gap, step = earlier[..., None] - here, paths.take(nearby + 1) - here
    along = ((gap * step.conj()).real / (_squared(step) + 1e-18)).clip(-1, 2)
    moments: Floats = _taken(nearby + along, _squared(gap - along * step).argmin(axis=2)) - first
    return moments


def _on_time(
    moments: Floats, clocks: Floats, path: Points, maps: Points, earlier: Points
) -> Points:
    """Where the path is at the moments that a parabola through each part's moments gives."""
    by_part = (-1, PARTS, PART_POINTS)
    elapsed = (clocks.reshape(by_part) - _PART_MIDDLES) * PARTS
    powers = np.stack([np.ones_like(elapsed), elapsed, elapsed * elapsed], axis=2)
    # A slow pen is near many moments, so it says little about which is the right one.
    speed = np.interp(moments, _STEPS[1:], _squared(np.diff(path)))
    weights = moving = speed / (speed + speed.mean() / 2 + 1e-18) + 1e-6
    for _ in range(1 + REFITS):
        terms = _least_squares(powers, moments.reshape(*by_part, 1), weights.reshape(by_part))
        smooth = (terms * powers).sum(axis=2).reshape(moments.shape)
        points: Points = np.interp(smooth, _STEPS, path)
        weights = moving * _weights(_squared(_mapped(maps, points) - earlier), TIMING_DISTANCE)
    return points


def _misfit(gaps: Points, earlier: Points, moments: Floats) -> Floats:
    """(kinds, signatures) misfits, from (kinds, signatures, POINTS) gaps."""
    distances = _squared(gaps)
    kept = np.arange(len(earlier))[:, None], np.argsort(distances)[..., :KEPT_POINTS]
    bins = np.sort(moments[kept] * COVERAGE_BINS // PATH_STEPS)
    coverage = ((bins[..., 1:] != bins[..., :-1]).sum(axis=-1) + 1) / COVERAGE_BINS
    # Kept points that huddle together are judged against their own spread.
    spread = earlier[kept].std(axis=-1).clip(1e-9, 1)
    misfit = np.sqrt(np.sort(distances)[..., :KEPT_POINTS].mean(axis=-1) + 1e-8) / spread
    return np.where(coverage >= LEAST_COVERAGE, misfit, np.inf)


def _refit(
    path: Points, moments: Floats, earlier: Points, maps: Points, shifts: Floats
) -> tuple[Points, Points]:
    """Better maps, and the points shifted to suit them. Sliding along the path costs little."""
    matched = np.interp(moments, _STEPS, path)
    gaps = earlier - _mapped(maps, matched)
    heading = _mapped(maps, np.interp(moments + 1, _STEPS, path)) - (earlier - gaps)
    across = 1j * np.exp(1j * np.angle(heading))
    distances = _squared(gaps)
    weights = _weights(distances, 2 * np.sqrt(np.sort(distances)[:, POINTS // 2, None]) + 1e-3)
    # How far each number of a map or a shift moves each point across the path.
    terms = np.concatenate([_terms(matched), np.tile(shifts, (len(maps), 1, 1))], axis=1)
    slopes = terms[:, :, None] * np.stack([across.real, across.imag], axis=1)[:, None]
    wanted = (gaps * across.conj()).real[..., None]
    solved = _least_squares(slopes.reshape(len(maps), -1, POINTS), wanted, weights, damping=1e-3)
    change = solved[..., 0].view(np.complex128)
    return maps + change[:, :3], earlier - change[:, 3:] @ shifts


def _fit(matched: Points, earlier: Points, weights: Floats) -> Points:
    pairs = _least_squares(_terms(matched), earlier[..., None].view(np.float64), weights)
    return pairs.view(np.complex128)[..., 0]


def _terms(points: Points) -> Floats:
    return np.stack([points.real, points.imag, np.ones(points.shape)], axis=1)


def _least_squares(terms: Floats, values: Floats, weights: Floats, damping: float = 1e-9) -> Floats:
    """(..., k, m) factors of (..., k, n) terms that give (..., n, m) values."""
    weighted = terms * weights[..., None, :]
    normal = weighted @ terms.swapaxes(-1, -2) + damping * np.eye(terms.shape[-2])
    return np.asarray(np.linalg.solve(normal, weighted @ values), dtype=np.float64)


def _mapped(maps: Points, points: Points) -> Points:
    return maps[:, :1] * points.real + maps[:, 1:2] * points.imag + maps[:, 2:]


def _stretches(maps: Points) -> tuple[Floats, Floats]:
    """The least and the most by which each map stretches. A mirror's least is negative."""
    direct, mirrored = (np.abs(maps[:, 0] + sign * maps[:, 1]) / 2 for sign in (-1j, 1j))
    return direct - mirrored, direct + mirrored


def _shapes(runs: Points) -> tuple[Points, Points, Floats]:
    """Runs of points without their place and size, then those two."""
    centres = runs @ _MEAN
    centred = runs - centres[..., None]
    sizes = np.sqrt(_squared(centred) @ np.ones(PART_POINTS)) + 1e-3
    return centred * (1 / sizes[..., None]), centres, sizes


def _flat(points: Points) -> NDArray[np.float32]:
    """A row of x, y, x, y... for each part or window."""
    return points.astype(np.complex64).view(np.float32).reshape(-1, 2 * PART_POINTS)


def _weights(squared_distances: Floats, tolerance: float | Floats) -> Floats:
    return 1 / (1 + squared_distances / tolerance**2) ** 2


def _apart(values: Points) -> Points:
    return values[:, None, :] - values[:, :, None]


def _taken(values: NDArray[Any], best: Indices) -> NDArray[Any]:
    return np.take_along_axis(values, best[..., None], axis=-1)[..., 0]


def _squared(points: Points) -> Floats:
    return points.real**2 + points.imag**2
