"""The steps from an empty file to today's store. A store's format is how many it has been through.

A step runs in a transaction, and returns None once it is done, or else a line of progress; it is
then run again. So a kill loses at most one run, and two processes can take turns at one step. A
released step never changes: add another at the end.
"""

import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from edge.errors import StoreError
from edge.store import store_format_1, transactions_format_1
from edge.store.database import Database

if TYPE_CHECKING:
    from edge.store.store import Store

PROGRESS_EVERY_S = 2.0
BACKUP_TABLE = "files"  # only a backup has it

log = logging.getLogger(__name__)

FIRST_TABLES = (
    "CREATE TABLE facts (topic TEXT, name TEXT, sealed BLOB, PRIMARY KEY (topic, name))",
    # Rows here are only appended, or overwritten at the same length. SQLite then never moves one,
    # so no stale copy of a customer's key can be left in a page's spare room.
    "CREATE TABLE keys (pseudonym INTEGER PRIMARY KEY, sealed BLOB)",
    "CREATE TABLE customers (tag TEXT PRIMARY KEY, pseudonym INTEGER) WITHOUT ROWID",
    "CREATE TABLE records (pseudonym INTEGER, kind TEXT, sealed BLOB, UNIQUE (pseudonym, kind))",
    "CREATE TABLE referrals (number INTEGER PRIMARY KEY, pseudonym INTEGER, at REAL, sealed BLOB)",
    "CREATE INDEX referrals_by_customer ON referrals (pseudonym)",
    "CREATE INDEX referrals_by_time ON referrals (at)",
    "CREATE TABLE audit (sequence INTEGER PRIMARY KEY, pseudonym INTEGER, sealed BLOB)",
    "CREATE INDEX audit_by_customer ON audit (pseudonym)",
    *(
        f"CREATE TRIGGER audit_refuses_{change} BEFORE {change} ON audit "
        "BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END"
        for change in ("update", "delete")
    ),
    "CREATE TABLE scrubs_due (number INTEGER PRIMARY KEY AUTOINCREMENT)",
)

RECORD_TABLES = (
    "CREATE TABLE unconverted (pseudonym INTEGER PRIMARY KEY, tag TEXT)",
    "INSERT INTO unconverted SELECT pseudonym, tag FROM customers",
    "DROP TABLE customers",
    "CREATE TABLE customers (tag TEXT PRIMARY KEY, pseudonym INTEGER, condition TEXT, "
    "change INTEGER, header BLOB) WITHOUT ROWID",
    "CREATE INDEX customers_by_pseudonym ON customers (pseudonym)",
    "CREATE INDEX customers_by_condition ON customers (condition, pseudonym)",
    "CREATE INDEX customers_by_change ON customers (change)",
    "CREATE TABLE tombstones_due (number INTEGER PRIMARY KEY, sealed BLOB)",
    "ALTER TABLE referrals ADD COLUMN enrolment TEXT",
)

EVIDENCE_TABLES = (
    "CREATE TABLE transactions (tag BLOB, sequence INTEGER, PRIMARY KEY (tag, sequence))"
    " WITHOUT ROWID",
    # As in `keys`, rows are only appended, or overwritten at the same length.
    "CREATE TABLE evidence_keys (number INTEGER PRIMARY KEY, sealed BLOB)",
    "CREATE TABLE evidence_contents (number INTEGER PRIMARY KEY, sealed BLOB)",
    # `kept_since` is the clock's elapsed time at the last attempt that needed it.
    "CREATE TABLE evidence (number INTEGER PRIMARY KEY, pseudonym INTEGER, tag TEXT,"
    " kept_since REAL, UNIQUE (pseudonym, tag))",
    "CREATE INDEX evidence_by_age ON evidence (kept_since)",
    "CREATE TRIGGER evidence_is_wiped AFTER DELETE ON evidence BEGIN"
    " UPDATE evidence_keys SET sealed = zeroblob(length(sealed)) WHERE number = old.number;"
    " DELETE FROM evidence_contents WHERE number = old.number; END",
)

Step = Callable[["Store"], str | None]


def _statements(statements: tuple[str, ...]) -> Step:
    def step(store: "Store") -> None:
        for statement in statements:
            store.database.run(statement)

    return step


STEPS: tuple[Step, ...] = (
    _statements(FIRST_TABLES),
    _statements(RECORD_TABLES),
    _statements(EVIDENCE_TABLES),
    store_format_1.convert_erasures,
    store_format_1.convert_customers,
    store_format_1.finish,
    transactions_format_1.index_transactions,
    transactions_format_1.close_decided_referrals,
)
FORMAT = len(STEPS)


def format_of(database: Database) -> int:
    """Return a store's format, or 0 for an empty file. Raises StoreError for a newer one."""
    version: int = database.value("PRAGMA user_version")
    if not 0 <= version <= FORMAT:
        raise StoreError(
            f"{database.path} has store format {version}; this Penproof reads up to format {FORMAT}"
        )
    return version


def is_backup(database: Database) -> bool:
    return bool(database.value("SELECT 1 FROM sqlite_master WHERE name = ?", BACKUP_TABLE))


def migrate(store: "Store") -> None:
    """Take a store through the steps that it lacks."""
    database, told_at = store.database, -PROGRESS_EVERY_S
    while format_of(database) < FORMAT:
        with store.transaction():
            if (done := format_of(database)) == FORMAT:
                return
            if (progress := STEPS[done](store)) is None:
                database.run(f"PRAGMA user_version = {done + 1}")
        if progress and time.monotonic() - told_at > PROGRESS_EVERY_S:
            log.warning("upgrading %s: %s", database.path.name, progress)
            told_at = time.monotonic()
