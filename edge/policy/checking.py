"""Whether a record from elsewhere is one that a kiosk could have made."""

from edge.errors import FleetError
from edge.policy.names import customer_digest
from edge.policy.records import Enrolment, Record, fingerprint
from edge.policy.replay import Trace
from edge.verifier import MAX_REFERENCES, MIN_REFERENCES

DIGEST_BYTES = 32
MAX_NUMBER = 1 << 48  # never reached, and leaves room to count on
MAX_TIME = 1e11  # in the year 5138: later ones cannot all be written as dates
MAX_ENROLMENTS = 1000  # in one conflict: more than a bank has kiosks


def check_record(record: Record, *, changes_only: bool = False) -> None:
    """Raise FleetError for a record that would fail later, even if a member signed it.

    In a pack of changes, an enrolment may come with its new updates alone.
    """
    numbers = [each.number for each in record.spent]
    numbers += [each.number for enrolment in record.enrolments for each in enrolment.updates]
    times = [each.at for each in record.enrolments] + [each.at for each in record.erasures]
    times += [each.made for enrolment in record.enrolments for each in enrolment.models]
    if not (
        len(record.digest) == DIGEST_BYTES
        and len(record.enrolments) <= MAX_ENROLMENTS
        and record.erased <= record.superseded
        and all(0 < number < MAX_NUMBER for number in numbers)
        and all(-MAX_TIME / 10 < time < MAX_TIME for time in times)
    ):
        raise FleetError("the pack holds a record with a value that is out of range")
    try:
        for enrolment in record.enrolments:
            if changes_only and not (enrolment.references or enrolment.models):
                enrolment.signatures()
            else:
                _check_enrolment(record, enrolment)
        for spent in record.spent:
            Trace.from_bytes(spent.trace)
    except ValueError as error:
        raise FleetError(f"ink of {record.id or 'a customer'} is unusable: {error}") from error


def _check_enrolment(record: Record, enrolment: Enrolment) -> None:
    if customer_digest(enrolment.customer) != record.digest:
        raise FleetError(f"{enrolment.customer} is filed under another customer's name")
    count = len(enrolment.references)
    if count < MIN_REFERENCES or count + len(enrolment.updates) > MAX_REFERENCES:
        raise FleetError(
            f"{enrolment.customer} must have {MIN_REFERENCES} to {MAX_REFERENCES} references"
        )
    if fingerprint(enrolment.signatures()[:count]) != enrolment.fingerprint:
        raise FleetError(f"the references of {enrolment.customer} are not those that were enrolled")
