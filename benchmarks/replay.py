"""How many disguised copies the replay check catches, and how many real signatures it flags.

    python -m benchmarks.replay [CORPUS...] [--as recorded coarse short noisy ...] [--every N]

With no corpus it runs on synthetic writers.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from edge.policy.replay import difference
from firmware_bridge.synthetic import SyntheticWriter
from rigs.copies import DISGUISES, TABLETS, genuine_signatures, trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", type=Path, metavar="CORPUS")
    parser.add_argument("--as", dest="tablets", nargs="+", choices=TABLETS, default=["recorded"])
    parser.add_argument("--every", type=int, default=4, metavar="N", help="copy one signature in N")
    args = parser.parse_args()
    sets = {path.name: genuine_signatures(path) for path in args.corpora} or {
        "synthetic": [
            [SyntheticWriter(seed).sign(0, take) for take in range(10)] for seed in range(10)
        ]
    }
    for name, writers in sets.items():
        for tablet in args.tablets:
            rng = np.random.default_rng(0)
            taken = [[TABLETS[tablet](ink, rng) for ink in writer] for writer in writers]
            differences, seconds = defaultdict(list), []
            for kind, probe, earlier in trials(taken, DISGUISES, args.every):
                started = time.process_time()
                differences[kind].append(difference(probe, earlier))
                seconds.append(time.process_time() - started)
            median, slowest = 1000 * np.quantile(seconds, [0.5, 0.99])
            print(f"{name}, {tablet}: {median:.1f} ms of CPU, {slowest:.1f} at the 99th percentile")
            print(f"  the nearest two genuine: {min(differences['genuine']):.2f} times the limit")
            for kind, values in differences.items():
                flagged = np.less(values, 1)
                print(
                    f"  {kind:28} {flagged.sum():5} of {len(flagged)}  {flagged.mean():.2%}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
