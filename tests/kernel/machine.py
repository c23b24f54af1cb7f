"""Runs a command as root on a real Linux kernel: Debian's, under QEMU, on this machine's files."""

import lzma
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.prerequisites import require, require_program

MODULES = ("virtio_pci", "9pnet_virtio", "9p", "evdev", "uinput", "uhid", "hid-generic")
INIT = """#!/busybox sh
/busybox mkdir -p /host
for module in {modules}; do /busybox insmod $module; done
/busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
/busybox mount -t proc proc /host/proc
/busybox mount -t sysfs sysfs /host/sys
/busybox mount -t devtmpfs dev /host/dev
/busybox mkdir /host/dev/shm
/busybox mount -t tmpfs run /host/run
/busybox touch /host/run/virtual-machine
PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/dev/shm /busybox chroot /host /bin/sh -c {script}
/busybox poweroff -f
"""


def run_in_virtual_machine(command, folder, scratch):
    """Returns what the command printed."""
    require(platform.machine() == "x86_64", "the virtual machine runs this host's x86-64 Python")
    qemu, busybox = require_program("qemu-system-x86_64"), require_program("busybox")
    kernel, modules = _kernel()
    shutil.copy(busybox, scratch / "busybox")
    for name, content in modules.items():
        (scratch / name).write_bytes(content)
    script = shlex.quote(f"cd {shlex.quote(str(folder))} && {shlex.join(command)}")
    (scratch / "init").write_text(INIT.format(modules=" ".join(modules), script=script))
    (scratch / "init").chmod(0o755)
    names = "\n".join(["init", "busybox", *modules]).encode()
    archive = [busybox, "cpio", "-o", "-H", "newc"]
    packed = subprocess.run(archive, input=names, cwd=scratch, capture_output=True, check=True)
    (scratch / "initramfs").write_bytes(packed.stdout)
    options = {
        "-accel": "tcg",
        "-cpu": "Nehalem",  # The oldest that numpy's wheels run on.
        "-m": "768",
        "-nic": "none",
        "-kernel": kernel,
        "-initrd": scratch / "initramfs",
        "-append": "console=ttyS0 quiet panic=-1",
        "-virtfs": "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
    }
    words = [word for option in options.items() for word in option]
    return subprocess.run(
        [qemu, "-nographic", "-no-reboot", *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=900,
    ).stdout


def _kernel():
    """An installed kernel that has the modules, and their contents in loading order."""
    for image in sorted(Path("/boot").glob("vmlinuz-*"), reverse=True):
        folder = Path("/lib/modules") / image.name.removeprefix("vmlinuz-")
        lines = (folder / "modules.dep").read_text().replace(":", "").splitlines()
        needs = {Path(line.split()[0]).name.split(".")[0]: line.split()[::-1] for line in lines}
        if "uinput" in needs and "9p" in needs:
            files = [folder / file for name in MODULES for file in needs.get(name, [])]
            return image, {file.name.removesuffix(".xz"): _unpacked(file) for file in files}
    return require(False, "no kernel with uinput in /boot; install linux-image-amd64")


def _unpacked(file):
    return lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
