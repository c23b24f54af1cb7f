"""Signatures that were too close to call, kept for a teller for a limited time."""

from contextlib import suppress

from msgspec import Struct

from edge.errors import DamagedRecord, NotFound
from edge.policy.ink import Ink
from edge.policy.records import Source
from edge.policy.timekeeping import DAY_S
from edge.store.audit import LAST
from edge.store.store import Store
from edge.store.vaults import Vault

KEPT_FOR_A_CUSTOMER = 5


class Referral(Struct, frozen=True):
    number: int  # of the attempt's audit entry
    time: str
    customer: str
    transaction: str | None
    source: Source
    score: float
    reasons: tuple[str, ...]
    ink: Ink
    enrolment: str  # the one that it was judged against, and dies with
    self_service: bool = False
    summary: str | None = None
    document: str | None = None


class Referrals:
    def __init__(self, store: Store, retention_days: float) -> None:
        self._store = store
        self._database = store.database
        self._retention_s = retention_days * DAY_S

    def add(self, vault: Vault, referral: Referral) -> None:
        sealed = vault.sealer.seal(referral, f"referral {referral.number}")
        row = (referral.number, vault.pseudonym, self._store.clock.elapsed_s(), sealed)
        self._database.run("INSERT INTO referrals VALUES (?, ?, ?, ?, ?)", *row, referral.enrolment)
        for number in self.numbers(vault)[KEPT_FOR_A_CUSTOMER:]:
            self.remove(number)

    def numbers(self, vault: Vault | None = None) -> list[int]:
        """The open referrals of one customer or of all, newest first."""
        whose = f"AND pseudonym = {vault.pseudonym:d}" if vault else ""
        query = f"SELECT number FROM referrals WHERE at >= ? {whose} ORDER BY number DESC"
        return [number for (number,) in self._database.rows(query, self._oldest())]

    def get(self, number: int) -> Referral:
        query = "SELECT pseudonym, sealed FROM referrals WHERE number = ? AND at >= ?"
        row = 0 < number <= LAST and self._database.one(query, number, self._oldest())
        if row and (vault := self._store.customers.vaults.at(row[0])):
            return vault.sealer.open(row[1], f"referral {number}", Referral)
        raise NotFound(f"there is no open referral {number}: it may be settled or expired")

    def pending(self, vault: Vault | None = None, limit: int = 200) -> list[Referral]:
        referrals = []
        for number in self.numbers(vault)[:limit]:
            with suppress(NotFound, DamagedRecord):  # one must not hide the others
                referrals.append(self.get(number))
        return referrals

    def remove(self, number: int) -> None:
        self._database.run("DELETE FROM referrals WHERE number = ?", number)

    def remove_expired(self) -> None:
        query = "SELECT number FROM referrals WHERE at < ?"
        if expired := list(self._database.rows(query, self._oldest())):
            with self._store.transaction():
                for (number,) in expired:
                    self.remove(number)
                self._store.audit.append(
                    "referrals-expired", actor="kiosk", detail=f"{len(expired)}"
                )
                self._database.note_scrub_due()
            self._database.scrub()

    def _oldest(self) -> float:
        return self._store.clock.elapsed_s() - self._retention_s
