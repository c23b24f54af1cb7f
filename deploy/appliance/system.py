"""The places and programs of the machine that is being set up."""

import subprocess
from pathlib import Path

from edge.store.files import write_private
from firmware_bridge import PenproofError

ETC = Path("/etc/penproof")
STATE = Path("/var/lib/penproof")


def run(*command: str | Path, stdin: str = "") -> str:
    """Run a program and return what it printed. Raises PenproofError with its complaint."""
    ran = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if ran.returncode:
        complaint = " ".join(ran.stderr.split())
        raise PenproofError(complaint or f"{command[0]} ended with status {ran.returncode}")
    return ran.stdout.strip()


def is_booted() -> bool:
    """Say whether systemd runs here. In a chroot, as when an image is made, it does not."""
    return Path("/run/systemd/system").exists()


def write_public(path: Path, text: str) -> None:
    """Write a whole file that everybody may read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_private(path, text.encode())
    path.chmod(0o644)
