"""Measure this computer's speed with the bundle it serves, on synthetic signatures.

The store is a throwaway, so no customer is touched.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from edge import Verifier
from edge.cli import ERROR, add_json_option, report
from edge.commands._state import add_state_option
from edge.kiosk.kiosk import Kiosk, Request
from edge.policy.enrolment import EnrolmentRefused
from edge.store.ledger import active_bundle, fleet_folder
from firmware_bridge import PenproofError, write_signature
from firmware_bridge.synthetic import SyntheticWriter

REFERENCES = 5
ATTEMPTS = 4  # With the command's one, still too few to be locked out.
COMMANDS = 5
# Unlike /tmp it is never in memory, so that a write costs what it costs the real store.
ON_DISK = Path("/var/tmp")
ROW = "{step:16}{runs:6}{median_ms:11.1f}{worst_ms:10.1f}"


class Stopwatch:
    def __init__(self) -> None:
        self.milliseconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.milliseconds[step].append(1000 * (time.perf_counter() - started))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--writers", metavar="N", type=int, default=25, help="default: 25")
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    watch = Stopwatch()
    with watch.timing("load_bundle"):
        version = Verifier.load(bundle := active_bundle(args.state)).bundle.manifest.version
    place = ON_DISK if os.access(ON_DISK, os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=place) as folder:
        state = Path(folder)
        if bundle:
            shutil.copytree(fleet_folder(args.state), fleet_folder(state))
        enrolled = _time_kiosk(state, args.writers, watch)
        if not enrolled:
            raise PenproofError("nobody was enrolled: give more --writers")
        for seed in enrolled[:COMMANDS]:
            _time_command(state, seed, watch)

    steps = {
        step: {"runs": len(times), "median_ms": float(np.median(times)), "worst_ms": max(times)}
        for step, times in watch.milliseconds.items()
    }
    lines = [
        f"{platform.machine()}, bundle {version}",
        f"{'':16}{'runs':>6}{'median ms':>11}{'worst ms':>10}",
        *(ROW.format(step=step.replace("_", " "), **row) for step, row in steps.items()),
    ]
    facts = {"machine": platform.machine(), "bundle_version": version, **steps}
    report(args, facts, "\n".join(lines))
    return 0


def _time_kiosk(state: Path, writers: int, watch: Stopwatch) -> list[int]:
    """Return the seeds of the writers who were enrolled."""
    enrolled = []
    with Kiosk(state, create=True) as kiosk:
        verifier = kiosk.verifier.get()
        for seed in range(writers):
            writer, request = SyntheticWriter(seed), Request(str(seed), "speed", "file")
            references = [writer.sign(take=take) for take in range(REFERENCES)]
            with suppress(EnrolmentRefused):
                with watch.timing("enroll"):
                    kiosk.enroll(request, references)
                enrolled.append(seed)
                template = verifier.enroll(references)
                for probe in [writer.sign(sitting=1, take=take) for take in range(ATTEMPTS)]:
                    with watch.timing("score"):
                        verifier.verify(template, probe)
                    with watch.timing("verify_and_log"):
                        kiosk.verify(request, probe)
    return enrolled


def _time_command(state: Path, seed: int, watch: Stopwatch) -> None:
    write_signature(SyntheticWriter(seed).sign(sitting=2), probe := state / "probe.csv")
    main = f"import sys; sys.path = {sys.path!r}; from edge.commands import main; sys.exit(main())"
    command = [sys.executable, "-I", "-c", main, "verify", str(seed), str(probe)]
    with watch.timing("verify_command"):
        ran = subprocess.run([*command, "--state", str(state)], capture_output=True, text=True)
        if ran.returncode == ERROR or not ran.stdout:
            raise PenproofError(f"`penproof verify` failed: {ran.stderr}")
