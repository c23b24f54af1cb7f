"""Run the benchmarks one after another. An interrupted run goes on where it stopped."""

import argparse
import shutil
import subprocess
import sys

from benchmarks.peers import CORPORA, ROOT

RESULTS = ROOT / "build" / "benchmarks"
DEVELOPMENT = [
    CORPORA / name for name in ("svc2004/Task1", "svc2004/Task2", "susig/VisualSubCorpus")
]
QUICK = {
    "accuracy": ["accuracy"],
    "training": ["training"],
    "speed": ["speed"],
    "replay": ["replay", *DEVELOPMENT],
    "reader": ["reader"],
    "serving": ["serving"],
    "records": ["records"],
    "kills": ["kills"],
    "long-jobs": ["long_jobs"],
    "evidence": ["evidence"],
}
LONG = {
    "tablets": ["accuracy", "tablets", "sample"],
    "ablation": ["accuracy", "ablation"],
    "updates": ["accuracy", "updates", "peer"],
    "test-sets": ["accuracy", "test"],
    **{f"wire-{corpus.name}": ["wire", corpus] for corpus in DEVELOPMENT},
    "replay-hard": ["replay", DEVELOPMENT[-1], "--as", "coarse", "short", "slow"],
    "replay-test-set": ["replay", CORPORA / "susig/BlindSubCorpus"],
    "records-long": ["records", "--steps", "100000"],
    "kills-long": ["kills", "--kills", "1000"],
    "long-jobs-large": ["long_jobs", "--customers", "20000", "--migrate", "100000"],
    "serving-large": [
        "serving",
        "--customers",
        "100000",
        "--verifications",
        "2000",
        "--timed",
        "600",
    ],
    "a-million": ["serving", "--customers", "1000000", "--verifications", "200", "--timed", "300"],
    "fleet": ["fleet", "--customers", "2000", "200000"],
    "appliance": ["appliance", "--cuts", "50"],
    "scale": ["scale", "--from-scratch"],
    "combined": ["training", "combined"],
    "combined-test-set": ["training", "blind"],
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--all", action="store_true", help=f"also {', '.join(LONG)}")
    parser.add_argument("--fresh", action="store_true", help="forget earlier results")
    args = parser.parse_args()
    if args.fresh:
        shutil.rmtree(RESULTS, ignore_errors=True)
    RESULTS.mkdir(parents=True, exist_ok=True)
    for name, (module, *arguments) in (QUICK | LONG if args.all else QUICK).items():
        result = RESULTS / f"{name}.md"
        print(f"\n## {name}{' (from an earlier run)' * result.exists()}\n", flush=True)
        if not result.exists():
            command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
            result.write_bytes(subprocess.check_output(command, cwd=ROOT))
        print(result.read_text(), flush=True)


main()
