"""Run real kiosks through random acts, packs and restores, against a model of who heard what.

    python -m benchmarks.records [--steps 100000]

Each run of 250 steps is a new bank with its own seed, and ends with all kiosks agreeing.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from rigs.branches import Bank

STEPS_IN_A_RUN = 250
IN_MEMORY = "/dev/shm"  # this checks the rules, and need not wait for a disk


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--seed", type=int, default=0, help="of the first run, to resume from")
    args = parser.parse_args()
    runs, tally = -(-args.steps // STEPS_IN_A_RUN), Counter()
    for seed in range(args.seed, args.seed + runs):
        print(f"seed {seed}", file=sys.stderr, flush=True)
        place = IN_MEMORY if os.access(IN_MEMORY, os.W_OK) else None
        with tempfile.TemporaryDirectory(dir=place) as folder:
            tally += Bank(Path(folder), seed).run(STEPS_IN_A_RUN)
    print(f"{runs * STEPS_IN_A_RUN:,} steps agreed with the model. Among them:")
    print(", ".join(f"{count:,} {name}" for name, count in tally.most_common()))


if __name__ == "__main__":
    main()
