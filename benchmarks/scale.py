"""Time `penproof-train train` on two synthetic corpora, one ten times the other.

Memory is the peak of the command and its workers together, sampled five times a second.
"""

import argparse
import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from firmware_bridge import write_signature
from trainer.corpus import synthetic_corpus

TRAINER = Path(sys.executable).with_name("penproof-train")
SIGNATURES_PER_WRITER = 30
PARTS = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signatures", type=int, default=6000, help="in the larger corpus")
    parser.add_argument("--recipe", default="fused")
    parser.add_argument("--from-scratch", action="store_true")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--folder", type=Path, help="keep the corpora here, for another run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        writers = -(-args.signatures // (SIGNATURES_PER_WRITER * PARTS))
        parts = [
            write_part(args.folder or Path(scratch), range(part * writers, (part + 1) * writers))
            for part in range(PARTS)
        ]
        print(f"recipe {args.recipe}, {args.workers} workers")
        print("signatures   wall s    CPU s  peak MB  load")
        for corpora in (parts[:1], parts):
            options = ["--recipe", args.recipe, "--workers", str(args.workers), "--overwrite"]
            options += ["--from-scratch"] * args.from_scratch
            wall, cpu, peak = measure(
                [TRAINER, "train", *corpora, *options, "--out", f"{scratch}/b"]
            )
            count = len(corpora) * writers * SIGNATURES_PER_WRITER
            load = os.getloadavg()[1]
            print(f"{count:10} {wall:8.0f} {cpu:8.0f} {peak / 1e6:8.0f} {load:5.1f}", flush=True)


def write_part(parent, seeds):
    folder = parent / f"writers-{seeds.start}-{seeds.stop}"
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        for seed in seeds:
            (writer,) = synthetic_corpus([seed])
            for place, signatures in {"": writer.genuine, "forgeries": writer.forgeries}.items():
                (draft / writer.name / place).mkdir(parents=True, exist_ok=True)
                for index, signature in enumerate(signatures):
                    write_signature(signature, draft / writer.name / place / f"{index}.csv")
        draft.rename(folder)
    return folder


def measure(command):
    """Wall seconds, CPU seconds and peak resident bytes."""
    started, before, peak = time.perf_counter(), cpu_seconds(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.2)
    if process.returncode:
        sys.exit("training failed")
    return time.perf_counter() - started, cpu_seconds() - before, peak


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
