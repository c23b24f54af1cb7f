"""Build the kiosk's .deb, which then installs with no network and no compiler.

Run it on Debian or a system made from it, with any processor. Every library comes at the version
and with the hash that deploy/locks holds.
"""

import argparse
import hashlib
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from deploy import debian

PROJECT = Path(__file__).parents[1]
LIBRARY = "usr/lib/penproof"
PROGRAMS = ("DEBIAN/p*", "usr/bin/*", "usr/sbin/*", "usr/lib/udev/penproof-*", "**/screen/browser")
WHEELS_LOCK = PROJECT / "deploy/locks/wheels.txt"
EVDEV_LOCK = PROJECT / "deploy/locks/evdev.sha256"
SHIPPED = ("edge", "firmware_bridge", "deploy/appliance")
MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}

_BYTECODE = shutil.ignore_patterns("__pycache__")


@dataclass(frozen=True)
class OsRelease:
    python: int  # 3.N
    glibc: int  # 2.N


RELEASES = {"bookworm": OsRelease(python=11, glibc=36), "trixie": OsRelease(python=13, glibc=41)}


def build(
    out: Path,
    release: str,
    architecture: str,
    mirror: str | None = None,
    python: Sequence[str] = (),
) -> Path:
    """Build the package and return its path. `python` is a command for the release's Python."""
    target = RELEASES[release]
    if not python and sys.version_info[:2] != (3, target.python):
        raise SystemExit(f"{release} has Python 3.{target.python}: run the build under that")
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        shutil.copytree(PROJECT / "deploy/package", root, ignore=_BYTECODE)
        library = root / LIBRARY
        _add_wheels(library, target, architecture)
        _add_evdev(library, release, architecture, mirror or debian.host_mirror(), Path(scratch))
        _add_penproof(library, project["version"])
        shutil.copytree(PROJECT / "docs", root / "usr/share/doc/penproof")
        _trim(library)
        # The daemon cannot write bytecode, and without it every start would compile afresh.
        compile_all = ["-I", "-m", "compileall", "-q", "--invalidation-mode=unchecked-hash"]
        as_installed = ["-s", str(root), "-p", "/", str(library)]
        subprocess.run([*(python or [sys.executable]), *compile_all, *as_installed], check=True)
        _fill_control(root, project["version"], release, architecture)
        _set_modes(root)
        out.mkdir(parents=True, exist_ok=True)
        deb = out / f"penproof_{project['version']}_{release}_{architecture}.deb"
        pack = ["dpkg-deb", "--root-owner-group", "-Zzstd", "-z9", "--build", str(root), str(deb)]
        subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
    return deb


def _platforms(target: OsRelease, architecture: str) -> list[str]:
    """Every tag of a wheel that the release can run: pip does not widen one to the older ones."""
    tags = ["2014", *(f"_2_{minor}" for minor in range(17, target.glibc + 1))]
    return [f"--platform=manylinux{tag}_{MACHINES[architecture]}" for tag in reversed(tags)]


def _add_wheels(library: Path, target: OsRelease, architecture: str) -> None:
    command = [
        *(sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-warn-conflicts"),
        *("--root-user-action=ignore", "--only-binary=:all:", "--no-deps", "--require-hashes"),
        *(f"--python-version=3.{target.python}", *_platforms(target, architecture)),
        *(f"--target={library}", f"--requirement={WHEELS_LOCK}"),
    ]
    subprocess.run(command, check=True)


def _add_penproof(library: Path, version: str) -> None:
    """Copied and not built, since a build would bring in tools that are not locked."""
    for package in SHIPPED:
        shutil.copytree(PROJECT / package, library / package, ignore=_BYTECODE)
    (record := library / f"penproof-{version}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: penproof\nVersion: {version}\n")


def _add_evdev(library: Path, release: str, architecture: str, mirror: str, scratch: Path) -> None:
    """evdev has no Arm wheel, so Debian's build of it comes along."""
    deb = debian.download("python3-evdev", release, architecture, mirror, scratch / "apt")
    if hashlib.sha256(deb.read_bytes()).hexdigest() not in EVDEV_LOCK.read_text().split():
        raise SystemExit(f"{deb.name} is not in the lock: see `python -m deploy.lock --upgrade`")
    subprocess.run(["dpkg-deb", "--extract", deb, scratch / "evdev"], check=True)
    shutil.copytree(scratch / "evdev/usr/lib/python3/dist-packages", library, dirs_exist_ok=True)
    shutil.copy(scratch / "evdev/usr/share/doc/python3-evdev/copyright", library / "evdev")


def _trim(library: Path) -> None:
    """Drop what a kiosk never runs."""
    for folder in [library / "bin", *library.glob("numpy/**/tests")]:
        shutil.rmtree(folder)


def _fill_control(root: Path, version: str, release: str, architecture: str) -> None:
    control, target = root / "DEBIAN/control", RELEASES[release]
    text = Template(control.read_text()).substitute(
        version=version,
        release=release,
        architecture=architecture,
        python=f"3.{target.python}",
        next_python=f"3.{target.python + 1}",
        glibc=f"2.{target.glibc}",
        kilobytes=sum(path.stat().st_size for path in root.rglob("*")) // 1024,
    )
    control.write_text(text)


def _set_modes(root: Path) -> None:
    """Whatever the builder's umask was."""
    programs = {path for pattern in PROGRAMS for path in root.glob(pattern)}
    for path in (root, *root.rglob("*")):
        path.chmod(0o755 if path.is_dir() or path in programs else 0o644)


def main() -> None:
    ours = [name for name, release in RELEASES.items() if release.python == sys.version_info.minor]
    parser = argparse.ArgumentParser(prog="python -m deploy.build", description=__doc__)
    parser.add_argument(
        "--release",
        choices=RELEASES,
        default=ours[0] if ours else "bookworm",
        help="of Raspberry Pi OS or Debian (default: the one with this Python)",
    )
    parser.add_argument("--architecture", choices=MACHINES, default="arm64")
    parser.add_argument("--mirror", metavar="URL", help="a Debian mirror (default: apt's)")
    parser.add_argument("--out", metavar="DIR", type=Path, default=PROJECT / "dist")
    args = parser.parse_args()
    try:
        print(build(args.out, args.release, args.architecture, args.mirror))
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        raise SystemExit(f"the build failed: {error}") from None


if __name__ == "__main__":
    main()
