"""Sending a repository to kiosks over SSH, canaries first.

SSH only carries it: a kiosk checks what it receives exactly as it checks a stick. No progress is
kept here, since each kiosk is asked where it stands.
"""

import io
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import msgspec

from edge.errors import FleetError
from edge.fleet.layout import Contents, read_contents, require_repository, served_files
from edge.fleet.release import KioskStatus
from edge.fleet.turns import taking_turns
from edge.store.documents import decode
from edge.store.tallies import Tally
from trainer.fleet.inventory import Inventory, InventoryEntry
from trainer.fleet.releases import judge_release
from trainer.fleet.ssh import Ssh, Unreachable

MAX_ANSWER_BYTES = 4 << 20

PushOutcome = Literal[
    "updated", "current", "rolled back", "refused", "unreachable", "failed", "waiting", "held"
]


class PushResult(msgspec.Struct, frozen=True):
    kiosk: str
    outcome: PushOutcome
    release: int | None = None
    bundle_version: str | None = None
    problems: tuple[str, ...] = ()

    @property
    def done(self) -> bool:
        return self.outcome in ("updated", "current") and not self.problems


class Push:
    """One version of a repository on its way to the kiosks."""

    def __init__(self, repo: Path, ssh: Ssh) -> None:
        require_repository(repo)
        with taking_turns(repo):
            self._contents, self._archive, self._ssh = read_contents(repo), _zipped(repo), ssh
        self._tallies: dict[str, tuple[Tally, ...]] = {}
        self._canaries_done = False
        self._holding_for: list[tuple[Tally, ...]] = []  # the canaries' counts

    def deliver(self, inventory: Inventory, parallel: int) -> Iterator[PushResult]:
        """Deliver to the canaries, and to the rest only if every canary took it and is healthy."""
        pool = ThreadPoolExecutor(parallel)
        try:
            canaries, rest = inventory.waves()
            yield from (first := list(pool.map(self._deliver, canaries)))
            if all(delivery.done for delivery in first):
                self._canaries_done = True
                self._holding_for = [*self._tallies.values()] if inventory.hold else []
                yield from pool.map(self._deliver, rest)
            else:
                yield from (PushResult(kiosk.name, "waiting") for kiosk in rest)
        finally:
            # Ctrl-C must stop the push, not let the queue drain.
            pool.shutdown(cancel_futures=True)

    def may_go_to(self, serving: Iterable[int]) -> bool:
        """Say whether the release has passed its canaries, for kiosks that serve these releases."""
        return self._canaries_done and self._reason_to_hold(serving) is None

    def _reason_to_hold(self, serving: Iterable[int]) -> str | None:
        if (release := self._contents.release) is None or not self._holding_for:
            return None
        found = judge_release(release.number, self._holding_for, serving)
        if found.verdict == "no worse":
            return None
        return f"at the canaries, release {release.number} {found}"

    def _deliver(self, kiosk: InventoryEntry) -> PushResult:
        try:
            before = after = self._ask(kiosk)
            reason_to_hold = self._reason_to_hold([before.release.number if before.release else 0])
            # A kiosk that has the release already still gets changes to the roster.
            if reason_to_hold and before.release != self._contents.release:
                return _delivery(kiosk, "held", before, reason_to_hold)
            if before.problems or _result(before, self._contents) == "refused":
                after = self._ask(kiosk, self._archive)
        except FleetError as error:
            failure: PushOutcome = "unreachable" if isinstance(error, Unreachable) else "failed"
            return PushResult(kiosk.name, failure, problems=(str(error),))
        self._tallies[kiosk.name] = after.tallies
        result = _result(after, self._contents)
        if result == "current" and _differ(before, after):
            result = "updated"
        return _delivery(kiosk, result, after, after.refusal)

    def _ask(self, kiosk: InventoryEntry, archive: bytes = b"") -> KioskStatus:
        """Given no archive, the kiosk only says where it stands."""
        with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as answer:
            request.write(archive)
            self._ssh.run(kiosk, request, answer)
            # A login script may have printed something first.
            last_line = answer.read(MAX_ANSWER_BYTES).strip().rpartition(b"\n")[2]
        return decode(last_line, KioskStatus, "the kiosk's answer")


def _differ(before: KioskStatus, after: KioskStatus) -> bool:
    """Customers who signed between the two answers are not a difference."""
    return msgspec.structs.replace(before, tallies=after.tallies) != after


def _delivery(
    kiosk: InventoryEntry, result: PushOutcome, status: KioskStatus, cause: str | None
) -> PushResult:
    problems = (cause, *status.problems) if cause else status.problems
    number = status.release.number if status.release else None
    return PushResult(kiosk.name, result, number, status.bundle_version, problems)


def _result(status: KioskStatus, contents: Contents) -> PushOutcome:
    if status.refusal or status.repository_version != contents.version:
        return "refused"
    if contents.release is None or status.release == contents.release:
        return "current"
    return "rolled back" if status.rolled_back == contents.release else "refused"


def _zipped(repo: Path) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in served_files(repo):
            archive.write(path, path.relative_to(repo))
    return buffer.getvalue()
