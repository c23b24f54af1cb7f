"""Ink and bundles that give a wanted outcome, whatever the starter bundle's scores are."""

import itertools
import sys
import tempfile
import uuid
from functools import cache
from pathlib import Path

from edge import Verifier
from edge.kiosk.kiosk import Request
from edge.policy.enrolment import EnrolmentRefused, check_references
from edge.store.files import make_private_folder
from edge.store.ledger import Installed, Ledger, bundles_folder, write_ledger
from firmware_bridge import write_signature
from firmware_bridge.simulation import through_evdev
from firmware_bridge.synthetic import SyntheticWriter
from rigs.bundles import write_copy

PENPROOF = str(Path(sys.executable).with_name("penproof"))

FAR = 1e9
THRESHOLDS = {
    "confident": (-FAR, -FAR, -FAR),
    "accept": (-FAR, -FAR, FAR),
    "refer": (-FAR, FAR, FAR),
    "reject": (FAR, FAR, FAR),
}


def always(state, outcome, bundle=None, thresholds=None):
    """Switch the kiosk to a bundle whose thresholds give this outcome to all usable ink."""
    make_private_folder(state)
    name = f"{outcome}-{uuid.uuid4().hex[:8]}"
    bundles_folder(state).mkdir(parents=True, exist_ok=True)
    write_copy(bundles_folder(state) / name, bundle, name, thresholds or THRESHOLDS[outcome])
    write_ledger(state, Ledger(active=Installed(folder=name)))
    return name


@cache
def signer():
    """A synthetic writer whose first signatures pass the enrolment checks, on a tablet too."""
    verifier = Verifier.load()
    for writer in map(SyntheticWriter, range(7_000_030, 7_000_130)):
        takes = [writer.sign(take=take) for take in range(5)]
        try:
            for inks, count in itertools.product([takes, [*map(through_evdev, takes)]], (3, 4, 5)):
                check_references(verifier, inks[:count])
        except EnrolmentRefused:
            continue
        return writer
    raise AssertionError("the enrolment checks refuse every writer")


@cache
def references():
    return tuple(signer().sign(take=take) for take in range(5))


@cache
def later(number):
    """The signer's signature on a later day."""
    return signer().sign(sitting=number + 1)


def request(customer="ada", source="tablet", transaction=None):
    return Request(customer, "test", source, transaction)


def as_csv(signature):
    with tempfile.TemporaryDirectory() as folder:
        write_signature(signature, Path(folder) / "ink.csv")
        return (Path(folder) / "ink.csv").read_bytes()


def store_bytes(state):
    return b"".join(path.read_bytes() for path in state.iterdir() if path.is_file())


def flip_byte(database, table, where):
    """Damage the sealed value of the matching rows."""
    column = "header" if table == "customers" else "sealed"
    values = list(database.rows(f"SELECT {column} FROM {table} WHERE {where}"))
    assert values
    for (sealed,) in values:
        damaged = sealed[:20] + bytes([sealed[20] ^ 1]) + sealed[21:]
        database.run(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", damaged, sealed)
