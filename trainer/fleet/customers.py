"""Packs at head office, which is a member of the roster like any kiosk."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from edge import Signature
from edge.fleet import packs
from edge.fleet.release import HEAD_OFFICE
from edge.fleet.transfer import check
from edge.policy.records import Customer, Ink, PersonalModel, Stamp, checked_name
from trainer.fleet.office import HeadOffice


def new_customer(
    customer_id: str, references: Iterable[Signature], personal: PersonalModel | None = None
) -> Customer:
    """A first enrolment: it neither replaces one made at a kiosk nor undoes an erasure."""
    return Customer(
        checked_name(customer_id, "a customer ID"),
        Stamp(erasures=0, generation=1, at=time.time(), kiosk=HEAD_OFFICE),
        tuple(Ink.of(reference) for reference in references),
        personal=personal,
    )


def write_pack(
    office: HeadOffice,
    path: Path,
    entries: Iterable[packs.Entry],
    to: Sequence[str] = (),
    *,
    overwrite: bool = False,
) -> None:
    """Sign customers as head office, for the kiosks named in `to` or for all of them."""
    packs.write_pack(path, _checked(entries), *office.identity(), to, overwrite=overwrite)


def read_pack(office: HeadOffice, path: Path) -> Iterator[packs.Entry]:
    """The customers and erasures of a pack that a kiosk addressed to head office."""
    for _, part in packs.read_pack(path, *office.identity()):
        yield from _checked(part.entries)


def _checked(entries: Iterable[packs.Entry]) -> Iterator[packs.Entry]:
    for entry in entries:
        check(entry)
        yield entry
