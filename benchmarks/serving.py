"""The daemon's start-up, idling, memory, and time from Done to a decision over HTTP.

    python -m benchmarks.serving
    python -m benchmarks.serving --customers 100000 --verifications 20000 --timed 1000
    python -m benchmarks.serving --customers 1000000 --timed 1000

Two daemons, one with 100 customers, take turns, so that both meet the same load on the machine.
Each reads a simulated pad on a pty, and streams its events as to a screen. Every verification is a
new transaction with a summary and a document, so its evidence is kept. Linux only. 100,000
customers need about 2.4 GB of disk.
"""

import argparse
import os
import random
import secrets
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

import rigs.customers
from edge.store.store import Store
from firmware_bridge import Signature
from firmware_bridge.simulation import SimulatedPad
from firmware_bridge.synthetic import SyntheticWriter
from rigs.daemons import Daemon, heard, on_pad, until
from rigs.kiosks import as_csv

FEW = 100
WRITERS = [SyntheticWriter(8_000_000 + number) for number in range(20)]
SUMMARY = "Pay Example Joinery Ltd\nDE89 3704 0044 0532 0130 00\nEUR 12,500.00"
TAKES = 60  # more than a customer's history and updates hold, so none comes back as a replay


def populate(state: Path, customers: int) -> None:
    with Store.open(state, create=True) as store:
        writers = [[writer.sign(take=take) for take in range(5)] for writer in WRITERS]
        rigs.customers.populate(store, customers, writers)


class Branch:
    """A daemon, its pad and its customers."""

    def __init__(self, daemon: Daemon, pad: SimulatedPad, customers: int) -> None:
        self.daemon, self.pad, self.customers = daemon, pad, customers
        self.decisions: Counter[str] = Counter()
        self.cpu_times: dict[str, list[float]] = defaultdict(list)
        self._visits: Counter[int] = Counter()
        rng = random.Random(0)
        # Both daemons are timed on as many regulars, whose updates and histories grow alike.
        self.regulars = [n + FEW * rng.randrange(customers // FEW) for n in range(FEW)]

    def visit(self, probes: list[list[tuple[Signature, bytes]]], source: str, number: int) -> float:
        """One verification. Returns the seconds from Done, or from the upload, to its decision."""
        client = self.daemon.teller
        self._visits[number] += 1
        signature, file = probes[number % len(WRITERS)][self._visits[number] % TAKES]
        terms = {"summary": SUMMARY, "document": secrets.token_hex(32)}
        reference = f"TX-{number}-{self._visits[number]}"
        session = client.start("verify", str(number), source=source, transaction=reference, **terms)
        if source == "tablet":
            self.daemon.screen.post(f"{session}/confirm", {"question": "summary"})
            until(lambda: client.get(session)["state"] == "signing")
            self.pad.sign(signature, paced=False)
            heard(self.pad)
        action, body = ("done", None) if source == "tablet" else ("file", file)
        cpu_before, started = self.cpu_s(), time.perf_counter()
        outcome = client.post(f"{session}/{action}", body)["outcome"]
        seconds = time.perf_counter() - started
        self.cpu_times[source].append(self.cpu_s() - cpu_before)
        assert outcome["score"] is not None
        self.decisions[outcome["decision"]] += 1
        if outcome["wait_s"]:
            client.post(f"/v1/customers/{number}/unlock")
        return seconds

    def megabytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.daemon.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    def cpu_s(self) -> float:
        threads = Path(f"/proc/{self.daemon.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@contextmanager
def branch(state: Path, customers: int) -> Iterator[Branch]:
    populate(state, customers)
    with (
        SimulatedPad("line") as pad,
        Daemon(state, on_pad(pad, "[sources]\nupload = true")) as daemon,
    ):
        until(lambda: daemon.teller.get("/v1/health")["tablet"]["state"] == "ready")
        screen = daemon.client(daemon.tokens["screen"]).send("GET", "/v1/events")
        os.set_blocking(screen.fileno(), True)
        size = (state / "kiosk.db").stat().st_size / 1e6
        print(
            f"{customers:,} customers, {size:,.0f} MB: ready in {daemon.start_s:.2f} s", flush=True
        )
        # As on a kiosk, a screen follows the events. A thread here would disturb the timing.
        with subprocess.Popen(["cat"], stdin=screen.fileno(), stdout=subprocess.DEVNULL) as cat:
            try:
                yield Branch(daemon, pad, customers)
            finally:
                cat.kill()


def compare(branches: list[Branch], probes: list, source: str, count: int) -> None:
    times = [
        [each.visit(probes, source, each.regulars[turn % FEW]) for each in branches]
        for turn in range(count)
    ]
    medians, tails = 1000 * np.percentile(times, [50, 99], axis=0)
    for each, median, tail in zip(branches, medians, tails, strict=True):
        print(f"{source}, {each.customers:,} customers: median {median:.1f} ms, 99th {tail:.1f} ms")
        cpu = 1000 * np.percentile(each.cpu_times[source][-count:], [50, 99])
        print(f"  of the daemon's processor time: median {cpu[0]:.1f} ms, 99th {cpu[1]:.1f} ms")
    print(f"  ratio at the 99th percentile: {tails[1] / tails[0]:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=2000)
    parser.add_argument("--timed", type=int, default=200, help="verifications for each percentile")
    parser.add_argument("--verifications", type=int, default=1000, help="while memory is watched")
    parser.add_argument("--idle", type=float, default=10, metavar="SECONDS")
    args = parser.parse_args()
    inks = ([writer.sign(sitting=1 + take) for take in range(TAKES)] for writer in WRITERS)
    probes = [[(ink, as_csv(ink)) for ink in takes] for takes in inks]

    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        few = stack.enter_context(branch(Path(folder) / "few", FEW))
        many = stack.enter_context(branch(Path(folder) / "many", args.customers))
        os.sync()
        sizes, rng = [many.megabytes()], random.Random(0)
        for _ in range(4):
            for _ in range(args.verifications // 4):
                many.visit(probes, "upload", rng.randrange(args.customers))
            sizes.append(many.megabytes())
        print(f"MB over {args.verifications:,} verifications: {np.round(sizes, 1).tolist()}")

        for source in ("tablet", "upload"):
            compare([few, many], probes, source, args.timed)
        print(f"peak {many.megabytes('VmHWM'):.1f} MB; decisions {dict(many.decisions)}")

        before = many.cpu_s()
        time.sleep(args.idle)
        print(f"idle, with the screen open: {(many.cpu_s() - before) / args.idle:.2%} of a core")
        print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
