"""Made-up forgeries, for writers who have no real ones.

A forger sees the ink but not the movement. So a made-up forgery keeps roughly the path of a genuine
signature, and draws it more slowly, at the speed that anybody's hand would give to such curves.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator, default_rng
from scipy.ndimage import gaussian_filter1d

from edge.arrays import Array
from edge.features.trajectory import smooth
from firmware_bridge import Signature
from trainer.corpus import Corpus, OnDemand, Writer

# These were chosen so that the starter scores made-up forgeries much as it does the best real
# ones of the development corpora. Lengths are in root-mean-square radii of the signature.
SLOWNESS = (0.9, 2.2)  # the time on the paper, beside the writer's
LIFT_SLOWNESS = (0.9, 2.5)
LONGEST_INK_S = 60.0  # half of what a verifier takes, so that a slow writer's forgery is usable
RHYTHM_COPIED = (0.2, 0.9)  # a forger who has watched the signing picks up part of its rhythm
UNEVEN_SPEED = 0.18  # the deviation of the logarithm of speed, along the path
UNEVEN_PRESSURE = 0.15
DISTORTION = 0.035  # how far the path strays
SIZE_ERROR = 0.15  # the deviation of the logarithm of size, and of mean pressure
ASPECT_ERROR = 0.1
TILT_ERROR_DEGREES = 8.0
SENSOR_NOISE = 0.3  # the share of what smoothing removes that is the tablet's own

STEP = 0.02  # between the points on which a path is measured
MOST_POINTS = 20_000
STRAIGHT = 0.5  # the curvature below which a hand goes no faster
RUN_UP = 0.15  # the distance in which a pen gets up to speed
DRIFT = 0.5  # the distance along the path within which a forger's errors are alike
_KERNEL = np.array([1, 4, 6, 4, 1]) / 16


def made_up_forgeries(genuine: Sequence[Signature], count: int, seed: int = 0) -> OnDemand:
    """Return `count` forgeries, which copy the genuine signatures in turn, from the last back."""
    return OnDemand([partial(_nth_forgery, genuine, seed, index) for index in range(count)])


def with_made_up_forgeries(corpus: Corpus, count: int, seed: int = 0) -> list[Writer]:
    """Return the corpus, with `count` made-up forgeries for each writer who has no real ones."""
    return [
        replace(writer, forgeries=made_up_forgeries(writer.genuine, count, seed + index))
        if writer.genuine and not writer.forgeries
        else writer
        for index, writer in enumerate(corpus)
    ]


def _nth_forgery(genuine: Sequence[Signature], seed: int, index: int) -> Signature:
    return make_forgery(genuine[-1 - index % len(genuine)], default_rng([seed, index]))


def make_forgery(genuine: Signature, rng: Generator) -> Signature:
    """Return a copy of a signature in another hand, as the same tablet would record it."""
    ink = genuine.x + 1j * genuine.y
    centre, radius = ink.mean(), ink.std()
    ink = (ink - centre) / radius
    smoothed = np.concatenate([_smooth(ink[stroke]) for stroke in genuine.strokes])

    places, t, starts = _retime(genuine, smoothed, rng)
    samples = np.arange(len(genuine))
    path = np.interp(places, samples, smoothed)
    travelled = np.append(0, np.abs(np.diff(path)).cumsum())
    path += DISTORTION * (_drift(travelled, rng) + 1j * _drift(travelled, rng))
    path = path.real * rng.lognormal(0, ASPECT_ERROR) + 1j * path.imag
    path *= rng.lognormal(0, SIZE_ERROR)
    noise = SENSOR_NOISE * np.median(np.abs(ink - smoothed))
    path += noise * (rng.normal(size=(len(t), 2)) @ [1, 1j])
    path = centre + radius * path

    pressure = tilt = None
    if genuine.pressure is not None:
        seen, usual = np.interp(places, samples, genuine.pressure), genuine.pressure.mean()
        own = np.exp(rng.normal(0, SIZE_ERROR) + UNEVEN_PRESSURE * _drift(travelled, rng))
        pressure = np.clip((seen + usual) / 2 * own, 0, 1)
    if genuine.tilt is not None:
        tilt = genuine.tilt[places.astype(np.intp)] + rng.normal(0, TILT_ERROR_DEGREES, 2)
    return replace(
        genuine, t=t, x=path.real, y=path.imag, stroke_starts=starts, pressure=pressure, tilt=tilt
    )


def _retime(genuine: Signature, ink: Array, rng: Generator) -> tuple[Array, Array, Array]:
    """The forgery's samples: which genuine sample each falls on, its time, and stroke starts."""
    strokes, copied = genuine.strokes, rng.uniform(*RHYTHM_COPIED)
    step = max(STEP, np.abs(np.diff(ink)).sum() / MOST_POINTS)
    paces = [_pace(ink[stroke], genuine.t[stroke], step, copied, rng) for stroke in strokes]
    ink_s = sum(np.ptp(genuine.t[stroke]) for stroke in strokes)
    wanted_s = min(ink_s * _log_uniform(SLOWNESS, rng), LONGEST_INK_S)
    scale = wanted_s / sum(elapsed[-1] for _, elapsed in paces)
    intervals = np.diff(genuine.t)
    interval_s = min(np.median(intervals[intervals > 0]), 0.02)

    places, times, now, lift_slowness = [], [], 0.0, _log_uniform(LIFT_SLOWNESS, rng)
    for stroke, (place, elapsed) in zip(strokes, paces, strict=True):
        if stroke.start:
            now += intervals[stroke.start - 1] * lift_slowness * rng.lognormal(0, UNEVEN_SPEED)
        clock = np.arange(0, scale * elapsed[-1] + interval_s, interval_s)
        places.append(stroke.start + np.interp(clock, scale * elapsed, place))
        times.append(now + clock)
        now += clock[-1]
    starts = np.cumsum([0, *map(len, times[:-1])])
    return np.concatenate(places), np.concatenate(times), starts


def _pace(ink: Array, t: Array, step: float, copied: float, rng: Generator) -> tuple[Array, Array]:
    """Evenly spaced places along one stroke, and when a forger reaches each, in any unit."""
    # The tiny extra keeps the distance rising where the pen rests.
    travelled = np.append(0, np.cumsum(np.abs(np.diff(ink)) + 1e-9))
    along = np.linspace(0, travelled[-1], max(int(travelled[-1] / step), 4))
    places = np.interp(along, travelled, np.arange(len(ink)))
    heading = np.gradient(_smooth(np.interp(along, travelled, ink)))
    curvature = np.abs(np.angle(heading[1:] * heading[:-1].conj())) / step
    middles = (along[1:] + along[:-1]) / 2
    from_end = np.minimum(middles, along[-1] - middles) + step
    # The two-thirds power law: speed falls with the cube root of curvature.
    anybodys = np.cbrt(_smooth(curvature) + STRAIGHT) / np.sqrt(np.minimum(from_end / RUN_UP, 1))
    writers = np.diff(np.interp(along, travelled, t)) + 1e-4
    seconds = anybodys ** (1 - copied) * writers**copied
    seconds *= np.exp(UNEVEN_SPEED * _drift(middles, rng))
    return places, np.append(0, seconds.cumsum())


def _drift(along: Array, rng: Generator) -> Array:
    """Smooth noise of about unit size, at distances along a path."""
    knots = np.arange(0, along[-1] + DRIFT, DRIFT / 8)
    # Smoothing over four knots leaves about a quarter of the noise's size.
    noise = 3.8 * gaussian_filter1d(rng.normal(size=len(knots) + 32), 4)[16:-16]
    return np.asarray(np.interp(along, knots, noise))


def _smooth(values: Array) -> Array:
    return smooth(values, _KERNEL)


def _log_uniform(bounds: tuple[float, float], rng: Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))
