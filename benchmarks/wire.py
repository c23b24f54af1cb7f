"""Does capture cost accuracy? Probes go through each simulated device; references stay files.

python -m benchmarks.wire CORPUS [--bundle BUNDLE] [--sources evdev isdv4 wacom4 line topaz]
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, product

from edge import Verifier
from firmware_bridge import Signature
from firmware_bridge.simulation import Timing, through_evdev, through_serial
from firmware_bridge.simulation.firmware import FIRMWARE
from trainer.corpus import Corpus, load_corpus
from trainer.evaluation import evaluate

RATES_HZ = (133, 200)
JITTER_S = 0.004
CLUMP_S = 0.016
REFERENCES = 5


def through_the_wire(corpus: Corpus, source: str, rate_hz: float) -> Corpus:
    timings = (Timing(rate_hz, JITTER_S, CLUMP_S, seed) for seed in count())

    def sent(signatures: Sequence[Signature]) -> Iterator[Signature]:
        for signature, timing in zip(signatures, timings, strict=False):
            if source == "evdev":
                yield through_evdev(signature, timing)
            else:
                yield through_serial(signature, source, timing)

    return [
        replace(
            writer,
            genuine=[*writer.genuine[:REFERENCES], *sent(writer.genuine[REFERENCES:])],
            forgeries=[*sent(writer.forgeries)],
        )
        for writer in corpus
    ]


def skilled_eer(verifier: Verifier, corpus: Corpus) -> float:
    eer = evaluate(verifier, corpus, REFERENCES, strangers=0).skilled_eer
    if eer is None:
        raise SystemExit("the corpus has no forgeries")
    return eer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--bundle")
    sources = ["evdev", *FIRMWARE]
    parser.add_argument("--sources", nargs="+", choices=sources, default=["evdev", "isdv4"])
    args = parser.parse_args()
    verifier, corpus = Verifier.load(args.bundle), load_corpus(args.corpus)
    baseline = skilled_eer(verifier, corpus)
    print(f"files: skilled EER {baseline:.2f}%", flush=True)
    for source, rate_hz in product(args.sources, RATES_HZ):
        eer = skilled_eer(verifier, through_the_wire(corpus, source, rate_hz))
        print(f"{source} at {rate_hz} Hz: {eer:.2f}% ({eer - baseline:+.2f})", flush=True)


if __name__ == "__main__":
    main()
