"""How long a verification waits during an import and a restore, and what a migration takes.

    python -m benchmarks.long_jobs [--customers 20000] [--migrate 100000]

Each job is a real command, in a process of its own.
"""

import argparse
import itertools
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from edge.fleet.sources import Source
from edge.fleet.updating import trust, update
from edge.kiosk.kiosk import Kiosk
from edge.policy.names import customer_digest
from edge.store.backup import back_up
from edge.store.database import Database
from edge.store.keys import read_key
from edge.store.records_format_1 import OldCustomer
from edge.store.store import Store
from firmware_bridge.simulation import through_evdev
from rigs.customers import populate
from rigs.first_release import MADE
from rigs.kiosks import PENPROOF, always, later, references, request
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice

BETWEEN_CUSTOMERS_S = 0.05


def verify_during(state: Path, *words: object) -> str:
    probes, waits = [later(number) for number in range(60)], []
    always(state, "accept")
    with Kiosk(state) as kiosk:
        kiosk.enroll(request(), references(), replacing=True)
        kiosk.prepare("ada")
        began = time.monotonic()
        command = [PENPROOF, *map(str, words), "--state", state]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as job:
            for probe in itertools.cycle(probes):
                if job.poll() is not None:
                    break
                asked = time.monotonic()
                assert kiosk.verify(request(), probe).decision == "accept"
                waits.append(1000 * (time.monotonic() - asked))
                time.sleep(BETWEEN_CUSTOMERS_S)
        assert job.returncode == 0
        return (
            f"{words[0]}: {kiosk.store.customers.count() - 1:,} customers in "
            f"{time.monotonic() - began:.0f} s; {len(waits)} verifications meanwhile, "
            f"median {sorted(waits)[len(waits) // 2]:.0f} ms, longest {max(waits):.0f} ms"
        )


def import_and_restore(folder: Path, customers: int) -> None:
    office = HeadOffice(folder / "repo", Keys(folder / "keys"))
    office.init()
    north, south = folder / "north", folder / "south"
    for state in (north, south):
        with Store.open(state, create=True) as store:
            office.add_member(state.name, store.identity.public_line())
    for state in (north, south):
        trust(state, office.repo / "root.json")
        update(state, Source(office.repo))
    emptied = shutil.copytree(north, folder / "north-before")
    with Store.open(north) as store:
        populate(store, customers, [[*map(through_evdev, references())]])
        back_up(store, folder / "backup", actor="benchmark")
    export = [PENPROOF, "export", folder / "pack", "--state", north]
    subprocess.run(export, check=True, stdout=subprocess.DEVNULL)
    print(verify_during(south, "import", folder / "pack"))
    print(verify_during(emptied, "restore", folder / "backup"))


def migrate(state: Path, customers: int) -> None:
    """Grow the first release's own store with copies of one of its customers, and open it."""
    shutil.copytree(MADE / "north", state)
    database = Database(state / "kiosk.db", "draft")
    with Store(state, database, read_key(state / "store.key")) as store:
        old = store.customers.vaults.at(2).read("references", OldCustomer)
        old = replace(old, references=(*old.references, *old.references[:2]), updates=())
        with store.transaction():
            for name in map(str, range(customers)):
                vault = store.customers.vaults.create(name)
                vault.write("references", replace(old, id=name))
                row = store.customers.tag(customer_digest(name)), vault.pseudonym
                database.run("INSERT INTO customers VALUES (?, ?)", *row)
    with closing(sqlite3.connect(state / "kiosk.db")) as raw:
        raw.execute("PRAGMA journal_mode = WAL")

    began = time.monotonic()
    command = [PENPROOF, "identity", "--state", state]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
        status = Path(f"/proc/{job.pid}/status")
        progress, peak_kb = 0, 0
        for _ in job.stderr:
            progress += 1
            # Not from wait4, whose figure starts at the size of this process when it forked.
            for line in status.read_text().splitlines():
                peak_kb = int(line.split()[1]) if line.startswith("VmHWM") else peak_kb
    assert job.returncode == 0
    with Store.open(state) as store:
        assert store.customers.count("enrolled") == customers + 3
    print(
        f"migration: {customers:,} customers in {time.monotonic() - began:.0f} s, "
        f"{progress} lines of progress, peak memory {peak_kb / 1000:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=2000, help="to import and restore")
    parser.add_argument("--migrate", type=int, default=2000, metavar="CUSTOMERS")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.customers:
            import_and_restore(Path(folder), args.customers)
        if args.migrate:
            migrate(Path(folder) / "old", args.migrate)


if __name__ == "__main__":
    main()
