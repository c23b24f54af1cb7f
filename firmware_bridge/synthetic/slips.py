"""Add to any signature what customers add by accident or on a whim."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from firmware_bridge.signature import Floats, Signature

STEP_S = 0.01


def with_dot(ink: Signature, rng: Generator, before: int | None = None) -> Signature:
    """Add a touch of the pen somewhere around the ink, last or `before` that stroke."""
    width, height = np.ptp(ink.x), np.ptp(ink.y)
    x = ink.x.min() + rng.uniform(-0.3, 1.3) * width
    y = ink.y.min() + rng.uniform(-0.5, 1.5) * height
    jitter = rng.normal(0, 0.001 * width, (2, rng.integers(1, 8)))
    return _with_stroke(ink, x + jitter[0], y + jitter[1], before, rng.uniform(0.15, 0.5))


def with_tick(ink: Signature, rng: Generator, before: int | None = None) -> Signature:
    """Add a flick of the pen that is too long for a dot, last or `before` that stroke."""
    width, height = np.ptp(ink.x), np.ptp(ink.y)
    start = complex(ink.x.min() + rng.random() * width, ink.y.min() + rng.random() * height)
    flick = max(width, height) * rng.uniform(0.05, 0.15) * np.exp(2j * np.pi * rng.random())
    tick = start + flick * np.linspace(0, 1, rng.integers(4, 12)) ** 2
    return _with_stroke(ink, tick.real, tick.imag, before, rng.uniform(0.15, 0.5))


def with_underline(ink: Signature, rng: Generator) -> Signature:
    """Add a last stroke under the ink, a little bowed and sloping."""
    width, height = np.ptp(ink.x), np.ptp(ink.y)
    along = (1 - np.cos(np.linspace(0, np.pi, rng.integers(20, 45)))) / 2
    x = ink.x.min() + width * (rng.uniform(-0.05, 0.15) + rng.uniform(0.7, 1.05) * along)
    sway = rng.normal(0, 0.04) * along + rng.normal(0, 0.03) * np.sin(np.pi * along)
    y = ink.y.min() - rng.uniform(0, 0.2) * height + width * sway
    return _with_stroke(ink, x, y, None, rng.uniform(0.15, 0.4))


def with_false_start(ink: Signature, rng: Generator) -> Signature:
    """Write the first tenth or fifth of the ink a little aside, pause, and begin again."""
    count = min(int(rng.uniform(0.08, 0.2) * len(ink)) + 1, ink.strokes[0].stop)
    aside = rng.normal(0, 0.05 * np.ptp(ink.x), 2)
    x, y = ink.x[:count] + aside[0], ink.y[:count] + aside[1]
    return _with_stroke(ink, x, y, 0, rng.uniform(0.4, 1.5))


def _with_stroke(
    ink: Signature, x: Floats, y: Floats, before: int | None, lift_s: float
) -> Signature:
    at = len(ink) if before is None else int(ink.stroke_starts[before])
    t = STEP_S * np.arange(len(x)) + (ink.t[at - 1] + lift_s if at else ink.t[0])
    later = ink.t[at:] + STEP_S * len(x) + lift_s
    starts = ink.stroke_starts
    # The added samples borrow their pressure and tilt from the opening ones.
    source = np.insert(np.arange(len(ink)), at, np.arange(len(x)) % len(ink))

    def borrowed(channel: Floats | None) -> NDArray[np.float64] | None:
        return None if channel is None else channel[source]

    return replace(
        ink,
        t=np.concatenate([ink.t[:at], t, later]),
        x=np.insert(ink.x, at, x),
        y=np.insert(ink.y, at, y),
        stroke_starts=np.concatenate([starts[starts < at], [at], starts[starts >= at] + len(x)]),
        pressure=borrowed(ink.pressure),
        tilt=borrowed(ink.tilt),
    )
