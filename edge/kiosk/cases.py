"""Listing, gathering and holding the evidence of a customer's transactions."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from edge.errors import DamagedRecord, NotFound
from edge.kiosk.receipts import Receipt, check_receipt, issue_receipt
from edge.policy.evidence import Case, Hold, decode_attempt
from edge.policy.names import checked_name, customer_digest
from edge.policy.texts import REASON
from edge.policy.transactions import ATTEMPTS_AND_RULINGS, is_final
from edge.store.audit import Entry
from edge.store.store import Store
from edge.store.vaults import Vault


class CaseSummary(Struct, frozen=True):
    """A transaction whose evidence is held. `sequence`, `time` and `decision` are its latest."""

    transaction: str
    sequence: int
    time: str
    decision: str | None
    final: bool
    attempts: int
    summary: str | None
    hold: Hold | None


def list_cases(store: Store, customer_id: str) -> list[CaseSummary]:
    """Return the transactions of which a customer has evidence here, newest first."""
    found: dict[str, CaseSummary] = {}
    if vault := store.customers.vault(customer_digest(customer_id)):
        by_transaction: dict[str, list[Entry]] = defaultdict(list)
        for entry in store.audit.entries(pseudonym=vault.pseudonym):
            if entry.transaction and entry.event in ATTEMPTS_AND_RULINGS:
                by_transaction[entry.transaction].append(entry)
        for transaction, entries in by_transaction.items():
            if attempts := _kept_attempts(store, vault, entries):
                found[transaction] = _summarise(transaction, entries[-1], attempts, None)
    for case in store.evidence_folder.all_held(customer_id):
        last = check_receipt(case.receipts[-1], store.identity.signing_key.public_key())
        found[case.transaction] = _summarise(case.transaction, last, case.attempts, case.hold)
    return sorted(found.values(), key=lambda case: -case.sequence)


def gather_case(store: Store, customer_id: str, transaction: str) -> Case:
    """Return all that is held of a transaction. Raises NotFound if that is nothing."""
    customer_id = checked_name(customer_id, "a customer ID")
    transaction = checked_name(transaction, "a transaction reference")
    held = store.evidence_folder.held(customer_id, transaction)
    with store.transaction(write=False):
        case = _from_database(store, customer_id, transaction)
    if held and case and held.links[-1] in case.links:  # the transaction may have gone on since
        attempts, parts = held.attempts | case.attempts, held.parts | case.parts
        return replace(case, attempts=attempts, parts=parts, hold=held.hold)
    if held:
        return held
    if case and case.attempts:
        return case
    why = "it has expired, or none was kept" if case else "no such attempt is known here"
    raise NotFound(f"there is no evidence of {transaction!r} for {customer_id!r}: {why}")


def place_hold(
    store: Store, customer_id: str, transaction: str, *, reason: str, actor: str
) -> Hold:
    """Keep a transaction's evidence through expiry and erasure. Raises NotFound or BadRequest.

    A hold that is in force already stays as it was placed.
    """
    REASON.check(reason)
    with ExitStack() as on_failure:
        with store.transaction():
            case = gather_case(store, customer_id, transaction)
            if case.hold:
                return case.hold
            entry = store.audit.append(
                "hold-placed",
                actor=actor,
                customer=customer_id,
                transaction=transaction,
                reason=reason,
            )
            hold = Hold(case.customer, case.transaction, reason, actor, entry.time)
            store.evidence_folder.hold(replace(case, hold=hold))
            on_failure.callback(store.evidence_folder.release, case.customer, case.transaction)
        on_failure.pop_all()
    return hold


def release_hold(store: Store, customer_id: str, transaction: str, *, actor: str) -> None:
    """End a hold, and destroy what only it was keeping. Raises NotFound if there is none."""
    transaction = checked_name(transaction, "a transaction reference")
    with store.transaction():
        if not store.evidence_folder.is_held(customer_id, transaction):
            raise NotFound(f"there is no hold on {transaction!r} for {customer_id!r}")
        store.audit.append(
            "hold-released", actor=actor, customer=customer_id, transaction=transaction
        )
    with store.transaction():  # a second one, so that nothing is destroyed before it is logged
        store.evidence_folder.release(customer_id, transaction)


def renew_hold(store: Store, customer_id: str, transaction: str) -> None:
    """Add a later attempt or ruling to the copy that a hold keeps, if there is a hold."""
    if store.evidence_folder.is_held(customer_id, transaction):
        with store.transaction():
            if (case := gather_case(store, customer_id, transaction)).hold:
                store.evidence_folder.hold(case)


def list_holds(store: Store, customer_id: str | None = None) -> list[Hold]:
    """Return the holds on one customer's evidence, or on anybody's."""
    holds = (case.hold for case in store.evidence_folder.all_held(customer_id) if case.hold)
    return sorted(holds, key=lambda hold: (hold.customer, hold.transaction))


def _from_database(store: Store, customer_id: str, transaction: str) -> Case | None:
    entries = [
        entry
        for entry in store.audit.of_transaction(transaction)
        if entry.customer == customer_id and entry.event in ATTEMPTS_AND_RULINGS
    ]
    if not (entries and (vault := store.customers.vault(customer_digest(customer_id)))):
        return None
    attempts = _kept_attempts(store, vault, entries)
    parts = {}
    for name in set().union(*(decode_attempt(attempt).parts for attempt in attempts.values())):
        if (part := store.evidence.get(vault, name)) is None:
            raise DamagedRecord(f"the store has lost a part of the evidence of {transaction!r}")
        parts[name] = part
    onwards = store.audit.stored_links(start=entries[0].sequence)
    links = takewhile(lambda link: link[0] <= entries[-1].sequence, onwards)
    return Case(
        customer=customer_id,
        transaction=transaction,
        receipts=tuple(issue_receipt(entry, store.identity) for entry in entries),
        attempts=attempts,
        parts=parts,
        links=tuple(stored for _, _, stored in links),
    )


def _kept_attempts(store: Store, vault: Vault, entries: Sequence[Entry]) -> dict[int, bytes]:
    return {
        entry.sequence: attempt
        for entry in entries
        if entry.evidence_sha256
        and (attempt := store.evidence.get(vault, bytes.fromhex(entry.evidence_sha256)))
    }


def _summarise(
    transaction: str, last: Entry | Receipt, attempts: dict[int, bytes], hold: Hold | None
) -> CaseSummary:
    final = is_final(last.event, last.decision)
    summary = decode_attempt(attempts[max(attempts)]).summary
    return CaseSummary(
        transaction, last.sequence, last.time, last.decision, final, len(attempts), summary, hold
    )
