"""Time export, import and update as whole commands, on kiosks of two sizes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.bundle import STARTER
from edge.fleet.sources import Source
from edge.fleet.updating import trust, update
from edge.store.identities import identity_line
from edge.store.store import Store
from firmware_bridge.synthetic import Writer
from rigs.customers import populate
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice

PENPROOF = Path(sys.executable).with_name("penproof")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--members", type=int, default=100, help="the roster's size")
    args = parser.parse_args()
    print(f"load {os.getloadavg()[0]:.1f}; five references each; {args.members} members")
    print(f"{'customers':>9} {'command':14}{'seconds':>8}{'CPU s':>8}{'peak MB':>9}")
    for customers in args.customers:
        with tempfile.TemporaryDirectory() as scratch:
            _measure(Path(scratch), customers, args.members)


def _measure(folder, customers, members):
    office = HeadOffice(folder / "repo", Keys(folder / "keys"))
    office.init()
    north, south, pack = folder / "north", folder / "south", folder / "all.pack"
    for state in (north, south):
        with Store.open(state, create=True) as store:
            office.add_member(state.name, store.identity.public_line())
    for number in range(members - 3):
        office.add_member(str(number), identity_line(Ed25519PrivateKey.generate().public_key()))
    for state in (north, south):
        trust(state, office.repo / "root.json")
        update(state, Source(office.repo))
    with Store.open(north) as store:
        writers = [[Writer(seed).sign(take=take) for take in range(5)] for seed in range(20)]
        populate(store, customers, writers)
    office.publish(STARTER)

    for name, *words in [
        ("export", "export", pack, "--state", north),
        ("import", "import", pack, "--state", south),
        ("import again", "import", pack, "--state", south),
        ("update", "update", office.repo, "--state", south),
        ("rollback", "rollback", "--state", south),
    ]:
        print(f"{customers:9} {name:14}{_cost(words)}", flush=True)
    print(f"{customers:9} pack: {pack.stat().st_size / 1e6:.0f} MB")


def _cost(words):
    # GNU time, since a child that Python forks starts with this process's peak memory.
    started = time.perf_counter()
    command = ["time", "--format=%U %S %M", PENPROOF, *words]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    user, system, kilobytes = map(float, ran.stderr.split()[-3:])
    return f"{time.perf_counter() - started:8.2f}{user + system:8.2f}{kilobytes / 1000:9.0f}"


if __name__ == "__main__":
    main()
