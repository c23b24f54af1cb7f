"""How a hand moves: Plamondon's sigma-lognormal model, with pen lifts and pressure."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from firmware_bridge.signature import Floats, Signature

RATE_HZ = 100


@dataclass(frozen=True)
class Movement:
    """One performance, as commands that overlap in time. Each array has an entry per arc."""

    step: NDArray[np.complex128]  # mm from the arc's start to its end, as x + iy
    bend: Floats  # radians
    inked: NDArray[np.bool_]
    seconds: Floats  # until the next command takes over
    overlap: Floats  # the speed bump's width over `seconds`; more makes rounder corners
    skew: Floats  # the lognormal's sigma
    force: Floats  # pressure, on a logistic scale
    edge: Floats  # how early (-) or late (+) the pen lands or leaves, as a share of the arc
    tremor_mm: float


def perform(movement: Movement, rng: Generator) -> Signature:
    """The ink that a tablet would record."""
    ends = np.cumsum(movement.seconds)
    starts = ends - movement.seconds
    middles = (starts + ends) / 2
    t = np.arange(rng.uniform(-0.02, 0), ends[-1] + 0.02, 1 / RATE_HZ)
    position = _path(movement, t[:, None] - middles)
    # Muscles are noisier the harder they work.
    shake = movement.tremor_mm + 0.07 * np.abs(np.gradient(position))
    position += shake * (_wobble(rng, len(t), 3) + 1j * _wobble(rng, len(t), 3))

    handovers = starts + np.clip(movement.edge, -0.3, 0.3) * np.minimum(movement.seconds, 0.1)
    down = movement.inked[np.searchsorted(np.sort(handovers[1:]), t)]
    landing = np.diff(down, prepend=False) & down
    leaving = np.diff(down, append=False) & down
    stroke = np.cumsum(landing)[down] - 1
    since, until = t[down] - t[landing][stroke], t[leaving][stroke] - t[down]
    force = np.interp(t, middles, movement.force) + 0.08 * _wobble(rng, len(t), 5)
    ramps = (1 - 0.6 * np.exp(-since / 0.06)) * (1 - 0.7 * np.exp(-until / 0.02))
    return Signature(
        t=t[down] - t[0],
        x=position.real[down],
        y=position.imag[down],
        stroke_starts=np.flatnonzero(landing[down]),
        unit="mm",
        pressure=ramps / (1 + np.exp(-force[down])),
    )


def _path(movement: Movement, delay: Floats) -> NDArray[np.complex128]:
    """Positions, from the (samples, arcs) seconds since each command's midpoint."""
    stretch = 1 + delay * movement.skew / (movement.overlap * movement.seconds)
    z = np.log(np.maximum(stretch, 1e-6)) / movement.skew
    done = 0.5 + 0.5 * np.tanh(0.7988 * z * (1 + 0.04417 * z**2))  # the normal CDF, to 2e-4
    half_turn = np.clip(movement.bend, -4, 4) / 2
    chord = done * np.sinc(half_turn * done / np.pi) / np.sinc(half_turn / np.pi)
    return np.asarray((chord * np.exp(1j * half_turn * (done - 1))) @ movement.step)


def _wobble(rng: Generator, samples: int, period: int) -> Floats:
    """Noise of about unit size that takes `period` samples to change."""
    knots = rng.normal(size=samples // period + 2)
    return np.asarray(np.interp(np.arange(samples) / period, np.arange(len(knots)), knots))
