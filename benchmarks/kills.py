"""Kill enrolments, verifications, erasures, imports, restores and migrations at random moments.

python -m benchmarks.kills [--kills 1000]
"""

import argparse
import tempfile
from pathlib import Path

from rigs import kills


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=140)
    with tempfile.TemporaryDirectory() as folder:
        hits = kills.run(Path(folder), parser.parse_args().kills)
    print(f"{hits.total()} kills, nothing lost or half-written. They fell in: {dict(hits)}")


if __name__ == "__main__":
    main()
