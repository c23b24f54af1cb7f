"""Lock the package's libraries: `python -m deploy.lock`, after a change to the dependencies.

Versions that are locked already stay, unless --upgrade is given.
"""

import argparse
import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from deploy import debian
from deploy.build import EVDEV_LOCK, MACHINES, PROJECT, RELEASES, WHEELS_LOCK


def lock_wheels(*, upgrade: bool) -> None:
    """Resolve for the oldest release. Its libraries, at those versions, also serve the newer."""
    oldest = min(RELEASES.values(), key=lambda release: release.python)
    command = [
        *(sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--quiet"),
        *("--generate-hashes", "--no-header", "--no-annotate", "--no-emit-package=evdev"),
        f"--python-version=3.{oldest.python}",
        f"--python-platform=aarch64-manylinux_2_{oldest.glibc}",
        f"--output-file={WHEELS_LOCK}",
    ]
    subprocess.run([*command, *["--upgrade"] * upgrade], check=True, cwd=PROJECT)


def lock_evdev(mirror: str) -> None:
    lines = []
    for release in RELEASES:
        for architecture in MACHINES:
            with tempfile.TemporaryDirectory() as scratch:
                deb = debian.download("python3-evdev", release, architecture, mirror, Path(scratch))
                lines.append(f"{hashlib.sha256(deb.read_bytes()).hexdigest()}  {deb.name}\n")
    EVDEV_LOCK.write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m deploy.lock", description=__doc__)
    parser.add_argument("--upgrade", action="store_true", help="take the newest versions")
    parser.add_argument("--mirror", metavar="URL", help="a Debian mirror (default: apt's)")
    args = parser.parse_args()
    lock_wheels(upgrade=args.upgrade)
    if args.upgrade or not EVDEV_LOCK.exists():
        lock_evdev(args.mirror or debian.host_mirror())


if __name__ == "__main__":
    main()
