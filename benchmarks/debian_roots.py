"""Debian roots for trying the package, made once and kept. They need root and mmdebstrap."""

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from deploy.debian import host_mirror

CACHE = Path(tempfile.gettempdir()) / "penproof-roots"

# The ELF header of a 64-bit Arm program and its mask, as binfmt_misc takes them.
_ARM_MAGIC = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
_ARM_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"


def add_package_options(parser):
    parser.add_argument("--deb", type=Path, help="a package to try (default: build one)")
    parser.add_argument("--mirror", help="a Debian mirror (default: apt's)")


def run_with_arm(script: str, *, network: bool) -> None:
    """Run a shell script in which Arm programs run on an emulated Cortex-A72.

    The emulator is registered in a user namespace of the script's own (Linux 6.7 or later), so
    the host is left as it was.
    """
    emulator = shutil.which("qemu-aarch64-static")
    prelude = f"""set -e
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        printf %s ':arm:M::{_ARM_MAGIC}:{_ARM_MASK}:{emulator}:F' >/proc/sys/fs/binfmt_misc/register
        export QEMU_CPU=cortex-a72
    """
    # The shell waits for its user IDs, then starts afresh to gain root's rights over them.
    wait = 'echo; read mapped; exec sh -c "$0" >&2'
    namespaces = ["--user", "--mount", *([] if network else ["--net"])]
    with subprocess.Popen(
        ["unshare", *namespaces, "sh", "-c", wait, prelude + script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as shell:
        shell.stdout.readline()
        for ids in ("uid_map", "gid_map"):
            Path(f"/proc/{shell.pid}/{ids}").write_text("0 0 65536")
        shell.communicate(b"\n")
    if shell.returncode:
        raise SystemExit(f"the script ended with status {shell.returncode}")


def short_digest(recipe: str) -> str:
    """Name a cached thing by its recipe, so that a change of recipe makes it anew."""
    return hashlib.sha256(recipe.encode()).hexdigest()[:8]


def debian_root(suite: str, architecture: str, packages: list[str], mirror: str | None) -> Path:
    """Debian's essential packages, and `packages`."""
    root = CACHE / f"{suite}-{architecture}-{short_digest(' '.join(packages))}"
    if not root.exists():
        partial = root.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        CACHE.mkdir(exist_ok=True)
        script = (
            "mmdebstrap --mode=root --variant=essential --skip=check/qemu"
            " --aptopt='Acquire::Check-Valid-Until false'"
            " --hook-dir=/usr/share/mmdebstrap/hooks/merged-usr"
            f" --architectures={architecture} --include={','.join(packages)}"
            f" {suite} {partial} {mirror or host_mirror()}"
        )
        if architecture == "arm64":
            run_with_arm(script, network=True)
        else:
            subprocess.run(script, shell=True, check=True)
        partial.rename(root)
    return root
