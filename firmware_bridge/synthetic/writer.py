"""A made-up signer, how their signature varies, and how a forger copies it."""

from dataclasses import fields, replace

import numpy as np
from numpy.random import Generator, default_rng

from firmware_bridge.signature import Floats, Signature
from firmware_bridge.synthetic.movement import Movement, perform
from firmware_bridge.synthetic.shapes import draw_shape

# Each random stream has a number of its own, so that no draw depends on the order of calls.
_HABIT, _SITTING, _TAKE, _FORGER, _FORGERY, _GRIP = range(6)
TAKES_PER_FORGER = 2
SLOWEST_FORGERY_S = 12
RIGHT_HANDED_TILT = (25, -20)  # degrees towards +x and +y


class SyntheticWriter:
    """One signer. The same seed and arguments always give the same ink.

    With `grip`, the ink has tilt too, and hands differ more in how hard they press.
    """

    def __init__(self, seed: int, grip: bool = False) -> None:
        self._seed, self._grip = seed, grip
        rng = self._stream(_HABIT)
        targets, bend, inked = (np.array(column) for column in zip(*draw_shape(rng), strict=True))
        targets = (targets + rng.normal(0.2, 0.25) * targets.imag) * rng.lognormal(np.log(5), 0.25)
        step = np.diff(targets, prepend=0) * np.exp(1j * rng.normal(0.05, 0.1))
        self._pace_s = rng.lognormal(np.log(0.087), 0.16)
        self._habit = _in_own_hand(step, bend, inked, self._pace_s, rng)
        self._looseness = rng.lognormal(0, 0.25)

    def sign(self, sitting: int = 0, take: int = 0) -> Signature:
        """A genuine signature. Takes of one sitting are more alike than those of two."""
        day = self._stream(_SITTING, sitting)
        habit = _vary(self._habit, self._looseness * day.lognormal(-0.45, 0.4), day)
        rng = self._stream(_TAKE, sitting, take)
        ink = perform(_vary(habit, self._looseness * rng.lognormal(0, 0.2), rng, whole=0.5), rng)
        return self._held(ink, self._stream(_GRIP), day, rng)

    def forge(self, take: int = 0) -> Signature:
        """A skilled forgery: the right shape and stroke order, in somebody else's hand."""
        forger = self._stream(_FORGER, take // TAKES_PER_FORGER)
        seen = _vary(self._habit, forger.lognormal(0.25, 0.25), forger)
        slowness = np.exp(min(forger.gamma(2, 0.25) - 0.17, 1.3))
        slowness = min(slowness, SLOWEST_FORGERY_S / self._habit.seconds.sum())
        copy = _in_own_hand(seen.step, seen.bend, seen.inked, self._pace_s * slowness, forger)
        # A forger who has watched the signing picks up part of its rhythm.
        studied = forger.uniform(0.1, 0.7)
        copy = replace(
            copy, seconds=copy.seconds * (seen.seconds * slowness / copy.seconds) ** studied
        )
        rng = self._stream(_FORGERY, take)
        ink = perform(_hesitate(_vary(copy, 1.1, rng, whole=0.5), rng), rng)
        return self._held(ink, forger, forger, rng)

    def _held(self, ink: Signature, hand: Generator, day: Generator, take: Generator) -> Signature:
        """Add one hand's force and tilt. Tilt shifts a little each day, and now and then a lot."""
        if not self._grip or ink.pressure is None:
            return ink
        tilt = hand.normal(RIGHT_HANDED_TILT, 5) + day.lognormal(1, 0.7) * day.normal(size=2)
        tilt = tilt + take.normal(0, 1.5, 2) + take.normal(0, 0.5, (len(ink), 2))
        force = min(hand.lognormal(-0.4, 0.2), 1)
        return replace(ink, pressure=force * ink.pressure, tilt=tilt.clip(-60, 60))

    def _stream(self, *key: int) -> Generator:
        return default_rng(np.random.SeedSequence(self._seed, spawn_key=key))


def _in_own_hand(
    step: np.ndarray, bend: Floats, inked: np.ndarray, pace_s: float, rng: Generator
) -> Movement:
    """Give a shape one person's rhythm, fluency and pressure."""
    arcs = len(step)
    length = np.abs(step)
    # Long arcs take only a little longer than short ones.
    seconds = pace_s * (length / np.median(length)) ** rng.normal(0.3, 0.07)
    seconds *= rng.lognormal(0, 0.17, arcs) * np.where(inked, 1, rng.lognormal(0.3, 0.25))
    lean = np.cos(np.angle(step) - rng.normal(-np.pi / 2, 0.7))  # downstrokes press harder
    force = rng.normal(0.5, 0.5) + rng.normal(0.35, 0.15) * lean + rng.normal(0, 0.2, arcs)
    force += rng.normal(0.3, 0.2) * np.linspace(-1, 1, arcs) + _drift(rng, arcs, 0.25)
    return Movement(
        step=step,
        bend=bend * rng.lognormal(0, 0.12) + rng.normal(0, 0.1),
        inked=inked,
        seconds=seconds,
        overlap=rng.lognormal(np.log(0.34), 0.13) * rng.lognormal(0, 0.15, arcs),
        skew=rng.uniform(0.1, 0.35, arcs),
        force=force,
        edge=rng.normal(0, 0.15, arcs),
        tremor_mm=rng.lognormal(np.log(0.025), 0.4),
    )


def _vary(movement: Movement, amount: float, rng: Generator, whole: float = 1.0) -> Movement:
    """Another rendering. `whole` scales the changes to the whole: size, slant, tempo, force."""
    arcs = len(movement.step)

    def noise(spread: float) -> Floats:
        return rng.normal(0, amount * spread, arcs)

    def shift(spread: float) -> float:
        return rng.normal(0, amount * whole * spread)

    miss = movement.step * (noise(0.1) + 1j * noise(0.055) + _drift(rng, arcs, 0.05 * amount))
    miss += np.median(np.abs(movement.step)) * (noise(0.06) + 1j * noise(0.06))
    # The eye brings the pen back to the line, so a miss fades over the next few targets.
    step = movement.step + np.diff(np.convolve(miss, 0.6 ** np.arange(8))[:arcs], prepend=0)
    step = step.real * np.exp(shift(0.1)) + step.imag * (1j + shift(0.07))
    tempo = shift(0.09) + noise(0.08) + _drift(rng, arcs, 0.04 * amount)
    return replace(
        movement,
        step=step * np.exp(shift(0.1) + 1j * shift(0.04)),
        bend=movement.bend * np.exp(shift(0.08)) + noise(0.22),
        inked=_rejoin(movement.inked, amount, rng),
        seconds=movement.seconds * np.exp(tempo + ~movement.inked * (noise(0.17) + shift(0.1))),
        overlap=movement.overlap * np.exp(noise(0.08) + shift(0.04)),
        force=movement.force + shift(0.3) + noise(0.12) + _drift(rng, arcs, 0.1 * amount),
        edge=movement.edge + noise(0.1),
    )


def _rejoin(inked: np.ndarray, amount: float, rng: Generator) -> np.ndarray:
    """Now and then the pen stays down over a lift, or skips in mid-stroke."""
    flipped = inked ^ (rng.random(len(inked)) < amount * np.where(inked, 0.012, 0.08))
    flipped[[0, -1]] = True
    return np.asarray(flipped)


def _hesitate(movement: Movement, rng: Generator) -> Movement:
    """Draw each slow arc in two pushes, as a hand steered by the eye does."""
    slow = movement.inked & (
        movement.seconds > rng.lognormal(np.log(0.21), 0.3, len(movement.step))
    )
    arc = np.repeat(np.arange(len(slow)), 1 + slow)
    arrays = (field.name for field in fields(movement) if field.name != "tremor_mm")
    split = replace(movement, **{name: getattr(movement, name)[arc] for name in arrays})
    side = slow[arc] * np.where(np.diff(arc, prepend=-1), -1, 1)  # -1 first half, +1 second
    quarter = np.clip(split.bend, -4, 4) * side / 4
    halves = 1 + slow[arc]
    return replace(
        split,
        step=split.step * np.exp(1j * quarter) / (halves * np.cos(quarter)),
        bend=split.bend / halves,
        seconds=split.seconds / halves,
        overlap=split.overlap * np.where(slow[arc], 1.2, 1),
    )


def _drift(rng: Generator, arcs: int, spread: float) -> Floats:
    """A slow change along the signature."""
    return np.asarray(np.interp(np.linspace(0, 4, arcs), np.arange(5), rng.normal(0, spread, 5)))
