"""Fill a store with many customers, quickly."""

from collections.abc import Sequence

from msgspec.structs import replace

from edge.policy import acts
from edge.policy.names import customer_digest
from edge.policy.records import Record
from edge.store.store import Store
from firmware_bridge import Signature

BATCH = 1000
# Logging takes most of the time, so customers past this number get no entry in the log.
LOGGED = 10_000


def populate(store: Store, count: int, writers: Sequence[Sequence[Signature]]) -> None:
    """Enrol the IDs from 0 up, with each writer's references in turn and none of the checks."""
    enrolments = [acts.new_enrolment("?", each, "file", store.origin()) for each in writers]
    for start in range(0, count, BATCH):
        with store.transaction():
            for number in range(start, min(start + BATCH, count)):
                enrolment = replace(enrolments[number % len(writers)], customer=str(number))
                nobody = Record(customer_digest(enrolment.customer))
                if number < LOGGED:
                    store.merge(acts.enrol(nobody, enrolment), actor="rig")
                    store.audit.append("enrolled", actor="rig", customer=enrolment.customer)
                else:
                    store.customers.merge(acts.enrol(nobody, enrolment))
