"""Does capture cost accuracy? Probes go through each simulated device; references stay files.

Each device is compared with the files as they are, and with files whose probes have been stripped
of the channels that the device lacks. Probes keep the name of the corpus's tablet, so that they
are scored as on a kiosk that enrols and verifies on one model.

python -m benchmarks.wire CORPUS [--bundle BUNDLE] [--sources evdev stu ...] [--rates 133 200]
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import count, product

from edge import Verifier
from firmware_bridge import Signature
from firmware_bridge.simulation import Timing, through_evdev
from firmware_bridge.simulation.firmware import FIRMWARE, HID_FIRMWARE
from trainer.corpus import Corpus, load_corpus
from trainer.evaluation import evaluate

JITTER_S = 0.004
CLUMP_S = 0.016
REFERENCES = 5
PADS = {**FIRMWARE, **HID_FIRMWARE}


def with_probes(corpus: Corpus, change: Callable[[Signature], Signature]) -> Corpus:
    return [
        replace(
            writer,
            genuine=[*writer.genuine[:REFERENCES], *map(change, writer.genuine[REFERENCES:])],
            forgeries=[*map(change, writer.forgeries)],
        )
        for writer in corpus
    ]


def through_the_wire(corpus: Corpus, source: str, rate_hz: float) -> Corpus:
    timings = (Timing(rate_hz, JITTER_S, CLUMP_S, seed) for seed in count())

    def captured(signature: Signature) -> Signature:
        if source == "evdev":
            sent = through_evdev(signature, next(timings))
        else:
            sent = PADS[source]().captured(signature, next(timings))
        return replace(sent, device=signature.device)

    return with_probes(corpus, captured)


def channels_lost(written: Signature, captured: Signature) -> tuple[str, ...]:
    lost = [name for name in ("pressure", "tilt") if getattr(captured, name) is None]
    return tuple(name for name in lost if getattr(written, name) is not None)


def skilled_eer(verifier: Verifier, corpus: Corpus) -> float:
    eer = evaluate(verifier, corpus, REFERENCES, strangers=0).skilled_eer
    if eer is None:
        raise SystemExit("the corpus has no forgeries")
    return eer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--bundle")
    parser.add_argument(
        "--sources", nargs="+", choices=["evdev", *PADS], default=["stu", "topaz-hid"]
    )
    parser.add_argument("--rates", nargs="+", type=float, default=[133, 200], metavar="HZ")
    args = parser.parse_args()
    verifier, corpus = Verifier.load(args.bundle), load_corpus(args.corpus)

    @cache
    def from_files_without(*channels: str) -> float:
        stripped = with_probes(corpus, partial(replace, **dict.fromkeys(channels)))
        return skilled_eer(verifier, stripped)

    print(f"files: skilled EER {from_files_without():.2f}%", flush=True)
    for source, rate_hz in product(args.sources, args.rates):
        sent = through_the_wire(corpus, source, rate_hz)
        lost = channels_lost(corpus[0].genuine[-1], sent[0].genuine[-1])
        eer = skilled_eer(verifier, sent)
        cost = f"{eer:.2f}%, {eer - from_files_without():+.2f} from files"
        if lost:
            cost += f", {eer - from_files_without(*lost):+.2f} beyond losing {' and '.join(lost)}"
        print(f"{source} at {rate_hz:g} Hz: {cost}", flush=True)


if __name__ == "__main__":
    main()
