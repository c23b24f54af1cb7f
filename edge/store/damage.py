"""Finding what is damaged in a store, by opening all that a decision or a dispute rests on."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from edge.errors import DamagedRecord
from edge.store.credentials import Credentials
from edge.store.store import Store


class Damage(NamedTuple):
    customers: list[int]  # the pseudonyms of those whose record fails
    problems: list[str]  # with all else, each as a sentence with its remedy


def find_damage(store: Store) -> Damage:
    """Open each record, all evidence and the whole log. Raises StoreError if a page fails."""
    store.database.check_structure()
    customers, with_bad_evidence = [], 0
    for _, stored in store.customers.changed_since():
        if stored.damage and stored.pseudonym:
            customers.append(stored.pseudonym)
        with_bad_evidence += bool(stored.vault and store.evidence.damaged(stored.vault))
    problems = []
    if with_bad_evidence:
        problems.append(f"customers with damaged evidence: {with_bad_evidence}; restore a backup")
    if lockouts := damaged_lockouts(store):
        problems.append(f"damaged lockouts: {len(lockouts)}; restore a backup")
    checks: dict[Callable[[], object], str] = {
        Credentials(store).all: "restore a backup",
        store.evidence_folder.check: "move it away, and restore a backup",
        store.audit.check: "move kiosk.db away, and restore a backup",
    }
    for check, remedy in checks.items():
        try:
            check()
        except DamagedRecord as error:
            problems.append(f"{error}; {remedy}")
    return Damage(customers, problems)


def damaged_lockouts(store: Store) -> list[str]:
    """Return the names of the lockouts that cannot be read. Each stops its customer signing."""

    def opens(name: str) -> bool:
        with suppress(DamagedRecord):
            store.lockouts.get(name)
            return True
        return False

    return [name for name in store.lockouts.names() if not opens(name)]
