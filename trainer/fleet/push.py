"""Sending a repository to kiosks through the system's OpenSSH.

SSH only carries it: a kiosk checks what it receives exactly as it checks a stick. No progress is
kept here, since each kiosk is asked where it stands.
"""

import io
import subprocess
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from edge.errors import FleetError
from edge.fleet.layout import Contents, read_contents, served_files
from edge.fleet.release import KioskStatus
from edge.store.documents import decode
from trainer.fleet.inventory import Kiosk, waves

DeliveryResult = Literal[
    "updated", "current", "rolled back", "refused", "unreachable", "failed", "waiting"
]
SSH_FAILED = 255


class Delivery(msgspec.Struct, frozen=True):
    kiosk: str
    outcome: DeliveryResult
    release: int | None = None
    bundle_version: str | None = None
    problems: tuple[str, ...] = ()

    @property
    def done(self) -> bool:
        return self.outcome in ("updated", "current") and not self.problems


class _Unreachable(FleetError):
    pass


@dataclass(frozen=True)
class Ssh:
    config: Path | None = None
    timeout_s: float = 600

    def ask(self, kiosk: Kiosk, archive: bytes = b"") -> KioskStatus:
        """Run the kiosk's `receive`. Given no archive, it only says where it stands."""
        options = ["-T", "-oBatchMode=yes", "-oConnectTimeout=15", "-oServerAliveInterval=15"]
        if self.config:
            options += ["-F", str(self.config)]
        command = ["ssh", *options, "--", kiosk.host, kiosk.command]
        try:
            ran = subprocess.run(
                command, input=archive, capture_output=True, timeout=self.timeout_s
            )
        except subprocess.TimeoutExpired as error:
            raise _Unreachable(f"no answer in {self.timeout_s:g} s") from error
        if ran.returncode:
            said = ran.stderr.decode(errors="replace").strip().splitlines()
            kind = _Unreachable if ran.returncode == SSH_FAILED else FleetError
            raise kind(said[-1] if said else f"exit status {ran.returncode}")
        # A login script may have printed something first.
        return decode(ran.stdout.strip().rpartition(b"\n")[2], KioskStatus, "the kiosk's answer")


def push(repo: Path, kiosks: list[Kiosk], ssh: Ssh, parallel: int) -> Iterator[Delivery]:
    """Deliver to the canaries, and to the rest only if every canary took it and is healthy."""
    contents, archive = read_contents(repo), _zipped(repo)
    pool = ThreadPoolExecutor(parallel)

    def deliver(wave: list[Kiosk]) -> Iterator[Delivery]:
        return pool.map(lambda kiosk: _deliver(kiosk, contents, archive, ssh), wave)

    try:
        canaries, rest = waves(kiosks)
        yield from (first := list(deliver(canaries)))
        if all(delivery.done for delivery in first):
            yield from deliver(rest)
        else:
            yield from (Delivery(kiosk.name, "waiting") for kiosk in rest)
    finally:
        # Ctrl-C must stop the push, not let the queue drain.
        pool.shutdown(cancel_futures=True)


def _deliver(kiosk: Kiosk, contents: Contents, archive: bytes, ssh: Ssh) -> Delivery:
    try:
        before = after = ssh.ask(kiosk)
        if before.problems or _outcome(before, contents) == "refused":
            after = ssh.ask(kiosk, archive)
    except FleetError as error:
        failure: DeliveryResult = "unreachable" if isinstance(error, _Unreachable) else "failed"
        return Delivery(kiosk.name, failure, problems=(str(error),))
    outcome = _outcome(after, contents)
    if outcome == "current" and after != before:
        outcome = "updated"
    problems = (after.refusal, *after.problems) if after.refusal else after.problems
    number = after.release.number if after.release else None
    return Delivery(kiosk.name, outcome, number, after.bundle_version, problems)


def _outcome(status: KioskStatus, contents: Contents) -> DeliveryResult:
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
