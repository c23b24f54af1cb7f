"""How many disguised copies the replay check catches, and how many real signatures it flags.

    python -m benchmarks.replay [CORPUS...] [--as recorded coarse short]

With no corpus it runs on synthetic writers.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from edge.policy.replay import Trace, is_replay
from firmware_bridge.signature import Signature
from firmware_bridge.simulation import through_evdev
from firmware_bridge.synthetic import Writer
from trainer.corpus import load_corpus

Disguise = Callable[[Signature, Generator], Signature]


def moved_and_scaled(ink: Signature, rng: Generator) -> Signature:
    wide, high = rng.uniform(0.5, 2) * rng.uniform(0.9, 1.1, 2)
    return replace(ink, x=ink.x * wide + rng.normal(0, 50), y=ink.y * high + rng.normal(0, 50))


def turned(ink: Signature, rng: Generator) -> Signature:
    points = (ink.x + 1j * ink.y) * np.exp(1j * rng.uniform(-0.3, 0.3))
    return replace(ink, x=points.real, y=points.imag)


def paced(ink: Signature, rng: Generator) -> Signature:
    """Faster or slower, and with longer lifts."""
    pauses = np.zeros(len(ink))
    pauses[ink.stroke_starts] = rng.uniform(0, 0.2, len(ink.stroke_starts))
    return replace(ink, t=ink.t * rng.uniform(0.8, 1.25) + pauses.cumsum())


def resampled(ink: Signature, rng: Generator) -> Signature:
    """At 50 to 200 Hz. The end of each stroke falls between two samples and is lost."""
    step = 1 / rng.choice([50, 60, 75, 133, 200])
    times = [np.arange(ink.t[s][0], ink.t[s][-1] + 1e-9, step) for s in ink.strokes]
    t = np.concatenate(times)
    return Signature(
        t=t,
        x=np.interp(t, ink.t, ink.x),
        y=np.interp(t, ink.t, ink.y),
        stroke_starts=np.cumsum([0, *map(len, times[:-1])]),
        unit=ink.unit,
        pressure=None if ink.pressure is None else np.interp(t, ink.t, ink.pressure),
    )


def noised(ink: Signature, rng: Generator, share: float = 0.005) -> Signature:
    """Gaussian noise on each axis, as a share of the longer side: 0.25 mm on 50 mm."""
    x, y = rng.normal(0, share * max(np.ptp(ink.x), np.ptp(ink.y)), (2, len(ink)))
    return replace(ink, x=ink.x + x, y=ink.y + y)


def all_of_those(ink: Signature, rng: Generator) -> Signature:
    return noised(resampled(moved_and_scaled(ink, rng), rng), rng)


DISGUISES: dict[str, Disguise] = {
    "moved and scaled": moved_and_scaled,
    "resampled": resampled,
    "noised, 0.5%": noised,
    "all of those": all_of_those,
    "through a tablet": lambda ink, _: through_evdev(ink),
    "turned": turned,
    "paced": paced,
    "noised, 1%": lambda ink, rng: noised(ink, rng, 0.01),
}


def coarse(ink: Signature) -> Signature:
    """As a poor tablet would give it: every other sample, and 100 steps along the longer side."""
    kept = [np.arange(len(ink))[stroke][::2] for stroke in ink.strokes]
    picked, step = np.concatenate(kept), max(np.ptp(ink.x), np.ptp(ink.y)) / 100
    x, y = np.round([ink.x[picked] / step, ink.y[picked] / step])
    return Signature(ink.t[picked], x, y, np.cumsum([0, *map(len, kept[:-1])]))


def short(ink: Signature) -> Signature:
    """The first 80 samples: under a second of ink."""
    return Signature(ink.t[:80], ink.x[:80], ink.y[:80], ink.stroke_starts[ink.stroke_starts < 80])


TABLETS: dict[str, Callable[[Signature], Signature]] = {
    "recorded": lambda ink: ink,
    "coarse": coarse,
    "short": short,
}


def trials(
    writers: Sequence[Sequence[Signature]], disguises: dict[str, Disguise] = DISGUISES
) -> Iterator[tuple[str, Signature, list[Trace]]]:
    """Each signature against all its writer's others, and its copies against all of them."""
    rng = np.random.default_rng(0)
    for signatures in writers:
        traces = [Trace.of(signature) for signature in signatures]
        for index, signature in enumerate(signatures):
            yield "genuine", signature, traces[:index] + traces[index + 1 :]
            for name, disguise in disguises.items():
                yield name, disguise(signature, rng), traces


def genuine_signatures(corpus: Path) -> list[list[Signature]]:
    """Each writer's. A file that a corpus holds twice is a true copy, and counts once."""
    writers = ({ink.x.tobytes(): ink for ink in writer.genuine} for writer in load_corpus(corpus))
    return [list(distinct.values()) for distinct in writers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", type=Path, metavar="CORPUS")
    parser.add_argument("--as", dest="tablets", nargs="+", choices=TABLETS, default=["recorded"])
    args = parser.parse_args()
    sets = {path.name: genuine_signatures(path) for path in args.corpora} or {
        "synthetic": [[Writer(seed).sign(0, take) for take in range(10)] for seed in range(10)]
    }
    for name, writers in sets.items():
        for tablet in args.tablets:
            convert = TABLETS[tablet]
            flags, seconds = defaultdict(list), []
            for kind, probe, earlier in trials([[*map(convert, writer)] for writer in writers]):
                started = time.perf_counter()
                flags[kind].append(is_replay(probe, earlier))
                seconds.append(time.perf_counter() - started)
            print(f"{name}, {tablet}: median {1000 * np.median(seconds):.2f} ms")
            for kind, flagged in flags.items():
                print(f"  {kind:18} {sum(flagged):5} of {len(flagged)}  {np.mean(flagged):.2%}")


if __name__ == "__main__":
    main()
