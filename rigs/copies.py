"""Ways in which somebody who holds a recording of a signature might disguise it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge.policy.replay import Trace
from firmware_bridge.signature import Floats, Signature
from firmware_bridge.simulation import through_evdev
from trainer.corpus import open_corpus

Disguise = Callable[[Signature, Generator], Signature]

LARGEST_CUT = 0.2
LARGEST_ADDITION = 0.3


def moved(ink: Signature, rng: Generator) -> Signature:
    """Moved, scaled, stretched by up to a fifth, and turned by up to 17 degrees."""
    wide, high = rng.uniform(0.5, 2) * rng.uniform(0.9, 1.1, 2)
    points = (ink.x * wide + 1j * ink.y * high) * np.exp(1j * rng.uniform(-0.3, 0.3))
    return replace(ink, x=points.real + rng.normal(0, 50), y=points.imag + rng.normal(0, 50))


def turned_or_slanted(ink: Signature, rng: Generator) -> Signature:
    """Turned by any angle, or slanted by up to 35 degrees, which the verifier takes out."""
    if rng.random() < 0.5:
        return replace(ink, x=ink.x + rng.uniform(-0.7, 0.7) * ink.y)
    points = (ink.x + 1j * ink.y) * np.exp(1j * rng.uniform(-np.pi, np.pi))
    return replace(ink, x=points.real, y=points.imag)


def paced(ink: Signature, rng: Generator) -> Signature:
    """Faster or slower, and with longer lifts."""
    pauses = np.zeros(len(ink))
    pauses[ink.stroke_starts] = rng.uniform(0, 0.2, len(ink.stroke_starts))
    return replace(ink, t=ink.t * rng.uniform(0.8, 1.25) + pauses.cumsum())


def resampled(ink: Signature, rng: Generator) -> Signature:
    """At 50 to 200 Hz. The end of each stroke falls between two samples and is lost."""
    return _sampled(ink, rng.choice([50, 60, 75, 133, 200]))


def retimed(ink: Signature, rng: Generator) -> Signature:
    """With a speed that swings by 10 to 40%, up to three times, and sampled anew at 100 Hz."""
    turns, swing = rng.uniform(0.5, 3), rng.uniform(0.1, 0.4)
    pace = 2 * np.pi * turns / max(ink.duration_s, 1e-9)
    t = ink.t + swing / pace * np.sin(pace * ink.t + rng.uniform(0, 2 * np.pi))
    return _sampled(replace(ink, t=t), 100)


def noised(ink: Signature, rng: Generator, share: float = 0.005) -> Signature:
    """Gaussian noise on each axis, as a share of the longer side: 0.25 mm on 50 mm."""
    x, y = rng.normal(0, share * max(np.ptp(ink.x), np.ptp(ink.y)), (2, len(ink)))
    return replace(ink, x=ink.x + x, y=ink.y + y)


def cut(ink: Signature, rng: Generator) -> Signature:
    """Without 5 to 20% of its samples, from the start, the end or anywhere between."""
    length = round(rng.uniform(0.05, LARGEST_CUT) * len(ink))
    start = rng.choice([0, len(ink) - length, *rng.integers(len(ink) - length, size=2)])
    kept = rows_of(ink, np.delete(np.arange(len(ink)), slice(start, start + length)))
    if rng.random() < 0.5 or not 0 < start < len(kept):
        return kept
    # The gap in time is closed too.
    gap = ink.t[start + length] - ink.t[start]
    return replace(kept, t=np.maximum.accumulate(kept.t - gap * (np.arange(len(kept)) >= start)))


def closed_up(ink: Signature, rng: Generator) -> Signature:
    """Without 5 to 20% of its samples, and with the rest moved up so that no gap shows."""
    length = round(rng.uniform(0.05, LARGEST_CUT) * len(ink))
    start = rng.integers(len(ink) - length)
    kept = rows_of(ink, np.delete(np.arange(len(ink)), slice(start, start + length)))
    follows = np.arange(len(kept)) >= start
    t, x, y = (
        getattr(kept, name) - follows * np.diff(getattr(ink, name)[[start, start + length]])
        for name in "txy"
    )
    return replace(kept, t=np.maximum.accumulate(t), x=x, y=y)


def added_to(ink: Signature, rng: Generator) -> Signature:
    """With a flourish of 5 to 30% of its samples, before it, after it or anywhere between."""
    length = max(round(rng.uniform(0.05, LARGEST_ADDITION) * len(ink)), 1)
    at = rng.choice([0, len(ink), len(ink), rng.integers(len(ink))])
    beside, step = max(at - 1, 0), float(np.median(np.diff(ink.t)))
    along = np.arange(1, length + 1) / length
    reach, loop = (
        max(np.ptp(ink.x), np.ptp(ink.y)) * rng.normal(0, [[0.2], [0.05]], (2, 2)) @ [1, 1j]
    )
    flourish = reach * along + loop * (np.exp(2j * np.pi * rng.uniform(0.5, 3) * along) - 1)
    longer = rows_of(ink, np.insert(np.arange(len(ink)), at, np.full(length, beside)))
    added = np.insert(np.zeros(len(ink), dtype=complex), at, flourish)
    delay = np.insert(np.zeros(len(ink)), at + (at == 0), np.full(length, step)).cumsum()
    return replace(longer, t=longer.t + delay, x=longer.x + added.real, y=longer.y + added.imag)


def dotted(ink: Signature, rng: Generator) -> Signature:
    """With a dot after each stroke, scribbled for as long as the stroke took and far from it."""
    rows = np.concatenate([np.tile(np.arange(len(ink))[stroke], 2) for stroke in ink.strokes])
    lengths = np.repeat([stroke.stop - stroke.start for stroke in ink.strokes], 2)
    part = np.repeat(np.arange(len(lengths)), lengths)
    size = max(np.ptp(ink.x), np.ptp(ink.y))
    dots = rng.normal(0, size, (len(lengths), 2))[part] + rng.normal(0, size / 2000, (len(rows), 2))
    x, y = np.where(part[:, None] % 2, dots, np.column_stack([ink.x, ink.y])[rows]).T
    t = np.diff(ink.t[rows], prepend=0).clip(0.01).cumsum()
    pressure = None if ink.pressure is None else ink.pressure[rows]
    starts = np.flatnonzero(np.diff(part, prepend=-1))
    return replace(ink, t=t, x=x, y=y, stroke_starts=starts, pressure=pressure, tilt=None)


def in_turn(*disguises: Disguise) -> Disguise:
    def disguised(ink: Signature, rng: Generator) -> Signature:
        for disguise in disguises:
            ink = disguise(ink, rng)
        return ink

    return disguised


def rows_of(ink: Signature, rows: NDArray[np.intp]) -> Signature:
    """Some of the ink's samples, each in the stroke that it was in."""
    stroke = np.searchsorted(ink.stroke_starts, rows, "right")
    return replace(
        ink,
        t=ink.t[rows],
        x=ink.x[rows],
        y=ink.y[rows],
        stroke_starts=np.flatnonzero(np.diff(stroke, prepend=0)),
        pressure=None if ink.pressure is None else ink.pressure[rows],
        tilt=None if ink.tilt is None else ink.tilt[rows],
    )


def _sampled(ink: Signature, rate_hz: float) -> Signature:
    times = [np.arange(ink.t[s][0], ink.t[s][-1] + 1e-9, 1 / rate_hz) for s in ink.strokes]
    t = np.concatenate(times)

    def at_t(values: Floats) -> Floats:
        return np.interp(t, ink.t, values)

    return replace(
        ink,
        t=t,
        x=at_t(ink.x),
        y=at_t(ink.y),
        stroke_starts=np.cumsum([0, *map(len, times[:-1])]),
        pressure=None if ink.pressure is None else at_t(ink.pressure),
        tilt=None if ink.tilt is None else np.column_stack([*map(at_t, ink.tilt.T)]),
    )


def coarse(ink: Signature, _: Generator) -> Signature:
    """As a poor tablet would give it: every other sample, and 100 steps along the longer side."""
    kept = rows_of(ink, np.concatenate([np.arange(len(ink))[s][::2] for s in ink.strokes]))
    step = max(np.ptp(ink.x), np.ptp(ink.y)) / 100
    return replace(kept, x=np.round(kept.x / step), y=np.round(kept.y / step), unit="device")


def short(ink: Signature, _: Generator) -> Signature:
    """The first 80 samples: under a second of ink."""
    return rows_of(ink, np.arange(len(ink))[:80])


def slow(ink: Signature, _: Generator) -> Signature:
    """Every fourth sample: 25 Hz for the corpora."""
    return rows_of(ink, np.concatenate([np.arange(len(ink))[s][::4] for s in ink.strokes]))


def simple(ink: Signature, _: Generator) -> Signature:
    """The first 60 samples of the longest stroke: a mark that a steady hand repeats closely."""
    return rows_of(ink, max((np.arange(len(ink))[s] for s in ink.strokes), key=len)[:60])


DISGUISES: dict[str, Disguise] = {
    "cut": cut,
    "cut and closed up": closed_up,
    "added to": added_to,
    "re-timed": retimed,
    "cut, added to and re-timed": in_turn(cut, added_to, retimed, moved),
    "dotted": dotted,
    "moved and paced": in_turn(moved, paced),
    "turned or slanted": turned_or_slanted,
    "resampled": resampled,
    "through a tablet": lambda ink, _: through_evdev(ink),
    "noised, 0.5%": noised,
    "noised, 1%": lambda ink, rng: noised(ink, rng, 0.01),
    "moved, resampled and noised": in_turn(moved, resampled, noised),
    "cut, re-timed and noised": in_turn(cut, retimed, moved, noised),
}
# What becomes of every signature, genuine or not, before the trials.
TABLETS: dict[str, Disguise] = {
    "recorded": lambda ink, _: ink,
    "coarse": coarse,
    "short": short,
    "noisy": noised,
    "slow": slow,
    "simple": simple,
}


def trials(
    writers: Sequence[Sequence[Signature]], disguises: Mapping[str, Disguise], every: int = 1
) -> Iterator[tuple[str, Signature, list[Trace]]]:
    """Each signature against all its writer's others, and its copies against all of them."""
    rng = np.random.default_rng(0)
    for signatures in writers:
        traces = [Trace.of(signature) for signature in signatures]
        for index, signature in enumerate(signatures):
            yield "genuine", signature, traces[:index] + traces[index + 1 :]
            for name, disguise in disguises.items() if index % every == 0 else ():
                yield name, disguise(signature, rng), traces


def genuine_signatures(corpus: Path) -> list[list[Signature]]:
    """Each writer's. A file that a corpus holds twice is a true copy, and counts once."""
    writers = ({ink.x.tobytes(): ink for ink in writer.genuine} for writer in open_corpus(corpus))
    return [list(distinct.values()) for distinct in writers]
