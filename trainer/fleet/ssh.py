"""Running a kiosk's `penproof receive` through the system's OpenSSH."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from edge.errors import FleetError
from trainer.fleet.inventory import InventoryEntry

SSH_FAILED = 255


class Unreachable(FleetError):
    """ssh itself failed, or the kiosk did not answer in time."""


@dataclass(frozen=True)
class Ssh:
    config: Path | None = None
    timeout_s: float = 600

    def run(self, kiosk: InventoryEntry, request: IO[bytes], answer: IO[bytes]) -> None:
        """Send one file and fill another. Raises FleetError with the last thing that ssh said."""
        options = ["-T", "-oBatchMode=yes", "-oConnectTimeout=15", "-oServerAliveInterval=15"]
        if self.config:
            options += ["-F", str(self.config)]
        command = ["ssh", *options, "--", kiosk.host, kiosk.command]
        request.seek(0)
        try:
            ran = subprocess.run(
                command,
                stdin=request,
                stdout=answer,
                stderr=subprocess.PIPE,
                timeout=self.timeout_s,
            )
        except subprocess.TimeoutExpired as error:
            raise Unreachable(f"no answer in {self.timeout_s:g} s: see --timeout") from error
        if ran.returncode:
            said = ran.stderr.decode(errors="replace").strip().splitlines()
            kind = Unreachable if ran.returncode == SSH_FAILED else FleetError
            raise kind(said[-1] if said else f"exit status {ran.returncode}")
        answer.seek(0)
