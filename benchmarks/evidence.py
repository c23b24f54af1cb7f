"""The card space that transactions take, and the time to export, check and expire their evidence.

    python -m benchmarks.evidence
    python -m benchmarks.evidence --transactions 20000

The ink is synthetic and has been through a simulated tablet. A year is worked out from the growth
of the store, with the audit log and the customers' own updates included.
"""

import argparse
import secrets
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

import rigs.customers
from edge.kiosk.evidence_file import export_case, open_case
from edge.kiosk.kiosk import Kiosk, Request
from edge.kiosk.transactions import Transactions
from firmware_bridge import Signature
from firmware_bridge.simulation import through_evdev
from firmware_bridge.synthetic import SyntheticWriter
from trainer.evidence.check import check_case

A_YEAR = 300 * 365
WRITERS = [SyntheticWriter(8_000_000 + number) for number in range(20)]
SUMMARY = "Pay Example Joinery Ltd\nDE89 3704 0044 0532 0130 00\nEUR 12,500.00"


@cache
def ink(writer: int, sitting: int, take: int = 0) -> Signature:
    return through_evdev(WRITERS[writer % len(WRITERS)].sign(sitting=sitting, take=take))


def stored_bytes(kiosk: Kiosk) -> int:
    database = kiosk.store.database
    return int(database.value("PRAGMA page_count") * database.value("PRAGMA page_size"))


def fill(kiosk: Kiosk, transactions: int, visits: int) -> float:
    """Have each customer sign `visits` transactions, and return the bytes that one adds."""
    customers = transactions // visits
    references = [[ink(writer, 0, take) for take in range(5)] for writer in range(len(WRITERS))]
    rigs.customers.populate(kiosk.store, customers, references)
    before = stored_bytes(kiosk)
    for visit in range(visits):
        for number in range(customers):
            terms = {"summary": SUMMARY, "document": secrets.token_hex(32)}
            request = Request(
                str(number), "integrator:bank", "tablet", f"TX-{number}-{visit}", **terms
            )
            if kiosk.verify(request, ink(number % len(WRITERS), 1 + visit)).wait_s:
                kiosk.unlock(str(number), actor="teller")
    return (stored_bytes(kiosk) - before) / (customers * visits)


def cpu_ms(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return 1000 * (time.process_time() - started)


def time_a_dispute(kiosk: Kiosk, file: Path) -> None:
    identity = kiosk.store.identity

    def export() -> None:
        own = identity.public_line()
        file.write_bytes(export_case(kiosk, "0", "TX-0-0", actor="teller", recipient=own))

    exporting = cpu_ms(export)
    checking = cpu_ms(lambda: check_case(*open_case(file, [identity.signing_key])))
    size = file.stat().st_size / 1e6
    print(f"  export {exporting:.0f} ms, check {checking:.0f} ms; the file has {size:.1f} MB")

    expiring, batches = Transactions(kiosk.store, kiosk.referrals, keep_days=0), []
    while kiosk.store.database.value("SELECT 1 FROM evidence LIMIT 1"):
        batches.append(cpu_ms(expiring.remove_expired))
    print(f"  a batch of expiry: median {np.median(batches):.1f} ms, most {max(batches):.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transactions", type=int, default=480)
    args = parser.parse_args()
    print(f"signatures of {np.mean([len(ink(n, 0)) for n in range(len(WRITERS))]):.0f} samples")
    for visits, who in ((12, "customers who come monthly"), (1, "customers who come once")):
        with tempfile.TemporaryDirectory() as folder, Kiosk(Path(folder), create=True) as kiosk:
            each = fill(kiosk, args.transactions, visits)
            year = each * A_YEAR / 1e9
            print(f"{who}: {each / 1e3:.1f} kB a transaction, {year:.2f} GB a year at 300 a day")
            time_a_dispute(kiosk, Path(folder, "exported"))
    print("Times are processor time.")


if __name__ == "__main__":
    main()
