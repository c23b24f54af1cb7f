"""Packs at head office, which is a member of the roster like any kiosk."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from edge import Signature
from edge.fleet import packs
from edge.policy import acts
from edge.policy.changes import with_references
from edge.policy.checking import check_record
from edge.policy.names import customer_digest
from edge.policy.records import PersonalModel, Record
from edge.store.roster import HEAD_OFFICE
from edge.store.store import Store
from trainer.fleet.office import HeadOffice


def new_customer(
    customer_id: str, references: Iterable[Signature], personal: PersonalModel | None = None
) -> Record:
    """Make a first enrolment. It supersedes nothing, so other ink at a kiosk is a conflict.

    Raises BadRequest for an ID that a kiosk would not take.
    """
    origin = acts.Origin(HEAD_OFFICE, time.time())
    enrolment = acts.new_enrolment(customer_id, list(references), "file", origin)
    nobody = Record(customer_digest(customer_id))
    return (
        acts.add_model(nobody, enrolment, personal) if personal else acts.enrol(nobody, enrolment)
    )


def write_pack(
    office: HeadOffice,
    path: Path,
    records: Iterable[Record],
    to: Sequence[str] = (),
    *,
    overwrite: bool = False,
) -> None:
    """Sign records as head office, for the kiosks named in `to` or for all of them.

    Raises FleetError for an unusable record, an unknown receiver, or a file that exists.
    """
    packs.write_pack(path, _checked(records), *office.identity(), to, overwrite=overwrite)


def read_pack(office: HeadOffice, path: Path) -> Iterator[Record]:
    """Yield the records of a pack that a kiosk addressed to head office.

    Raises FleetError for a pack that is damaged, too new, or not from a member.
    """
    for _, part in packs.read_pack(path, *office.identity()):
        # Updates that came without their references are of no use without a store.
        whole = (with_references(record, Record(record.digest)) for record in part.records)
        yield from _checked(whole)


def signatures(store: Store) -> Iterator[tuple[str, list[Signature], list[Signature]]]:
    """Yield each customer's ID, references and later signatures, oldest first.

    Customers who are in conflict or damaged are left out.
    """
    for customer_id in store.customers.ids("enrolled"):
        stored = store.customers.read(customer_digest(customer_id))
        if len(candidates := stored.record.candidates) == 1 and not stored.damage:
            inks, count = candidates[0].signatures(), len(candidates[0].references)
            yield customer_id, inks[:count], inks[count:]


def _checked(records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        check_record(record)
        yield record
