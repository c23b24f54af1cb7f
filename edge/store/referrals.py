"""Signatures that were too close to call, kept for a teller for a limited time."""

import time
from contextlib import suppress

from msgspec import Struct

from edge.errors import DamagedRecord, NotFound
from edge.policy.records import Ink, Source
from edge.store.audit import LAST
from edge.store.customers import Vault
from edge.store.store import Store

KEPT_FOR_A_CUSTOMER = 5
DAY_S = 86_400

_CURRENT = "at BETWEEN ? AND ?"


class Referral(Struct, frozen=True):
    number: int  # of the attempt's audit entry
    time: str
    customer: str
    transaction: str | None
    source: Source
    score: float
    reasons: tuple[str, ...]
    ink: Ink


class Referrals:
    def __init__(self, store: Store, retention_days: float) -> None:
        self._store = store
        self._database = store.database
        self._retention_s = retention_days * DAY_S

    def add(self, vault: Vault, referral: Referral) -> None:
        sealed = vault.sealer.seal(referral, f"referral {referral.number}")
        row = (referral.number, vault.pseudonym, time.time(), sealed)
        self._database.run("INSERT INTO referrals VALUES (?, ?, ?, ?)", *row)
        for number in self.numbers(vault)[KEPT_FOR_A_CUSTOMER:]:
            self.remove(number)

    def numbers(self, vault: Vault | None = None) -> list[int]:
        """The open referrals of one customer or of all, newest first."""
        whose = f"AND pseudonym = {vault.pseudonym:d}" if vault else ""
        query = f"SELECT number FROM referrals WHERE {_CURRENT} {whose} ORDER BY number DESC"
        return [number for (number,) in self._database.rows(query, *self._period())]

    def get(self, number: int) -> Referral:
        query = f"SELECT pseudonym, sealed FROM referrals WHERE number = ? AND {_CURRENT}"
        row = 0 < number <= LAST and self._database.one(query, number, *self._period())
        if row and (vault := self._store.customers.vault_at(row[0])):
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
        query = "SELECT number FROM referrals WHERE at < ? OR at > ?"
        if expired := list(self._database.rows(query, *self._period())):
            with self._store.transaction():
                for (number,) in expired:
                    self.remove(number)
                self._store.audit.append(
                    "referrals-expired", actor="kiosk", detail=f"{len(expired)}"
                )
                self._database.note_scrub_due()
            self._database.scrub()

    def _period(self) -> tuple[float, float]:
        # A clock that has jumped either way ends the retention early rather than never.
        return time.time() - self._retention_s, time.time() + self._retention_s
