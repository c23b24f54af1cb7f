"""Boot Debian with systemd in QEMU, install the package, and use the kiosk through its units.

The machine is an emulated x86 with no network card. `systemd_guest.py` runs inside it. This needs
root, mmdebstrap, qemu-system-x86, dosfstools and mtools.
"""

import argparse
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from benchmarks.debian_roots import add_package_options, debian_root
from deploy.build import build
from edge.bundle import STARTER
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice

PACKAGES = [
    *("python3", "libstdc++6", "passwd", "systemd", "systemd-sysv", "udev", "kmod", "mount"),
    *("iproute2", "linux-image-amd64", "openssh-server"),
]
TIMEOUT_S = 1800

GUEST_UNIT = """\
[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStartPre=dpkg --install /trial/penproof.deb
ExecStart=python3 -u -B /trial/systemd_guest.py
Environment=PYTHONPATH=/usr/lib/penproof
WorkingDirectory=/trial
TimeoutStartSec=infinity
StandardOutput=file:/dev/ttyS0
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_package_options(parser)
    args = parser.parse_args()
    base = debian_root(args.release, "amd64", PACKAGES, args.mirror)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        deb = args.deb or build(folder, args.release, "amd64", args.mirror)
        _make_disks(folder, base, deb)
        sys.exit(not _boot(folder, base))


def _run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def _make_disks(folder, base, deb):
    root, work = folder / "root", folder / "root/trial"
    _run("cp", "--archive", base, root)
    work.mkdir()
    shutil.copy(deb, work / "penproof.deb")
    shutil.copy(Path(__file__).with_name("systemd_guest.py"), work)
    (root / "etc/systemd/system/trial.service").write_text(GUEST_UNIT)
    (root / "etc/fstab").write_text("")

    office = HeadOffice(folder / "repo", Keys(folder / "keys"))
    office.init()
    office.publish(STARTER)
    shutil.copy(office.repo / "root.json", work)
    _run("mkfs.vfat", "-C", "-n", "PENPROOF", folder / "stick.img", "65536")
    _run("mcopy", "-s", "-i", folder / "stick.img", *office.repo.iterdir(), "::")
    office.publish(STARTER)
    shutil.make_archive(work / "push", "zip", office.repo)

    _run("mkfs.vfat", "-C", "-n", "KIOSKKEY", folder / "key.img", "8192")
    _run("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "root.img", "3G")


def _boot(folder, base):
    """Show what the guest prints, plug in the stick when it asks, and say whether it passed."""
    kernel = (
        "root=/dev/vda rw console=ttyS0 quiet loglevel=1 systemd.show_status=false panic=-1"
        " systemd.default_timeout_start_sec=600"
        " systemd.wants=trial.service systemd.mask=serial-getty@ttyS0.service"
    )
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "1024", "-nic", "none"),
        *("-display", "none", "-no-reboot", "-serial", "stdio", "-device", "qemu-xhci"),
        *("-monitor", f"unix:{folder}/monitor,server,nowait"),
        *("-kernel", next(base.glob("boot/vmlinuz-*")), "-append", kernel),
        *("-initrd", next(base.glob("boot/initrd.img-*"))),
        *("-drive", f"file={folder}/root.img,format=raw,if=virtio,cache=unsafe"),
        *("-drive", f"file={folder}/key.img,format=raw,if=virtio"),
        *("-drive", f"file={folder}/stick.img,format=raw,if=none,id=stick"),
    ]
    passed = False
    with (
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as qemu,
        socket.socket(socket.AF_UNIX) as monitor,
    ):
        deadline = threading.Timer(TIMEOUT_S, qemu.kill)
        deadline.daemon = True
        deadline.start()
        for raw in qemu.stdout:
            print(line := raw.decode(errors="replace").strip(), flush=True)
            passed |= line == "PASSED"
            if line == "PLUG IN THE STICK":
                monitor.connect(f"{folder}/monitor")
                monitor.sendall(b"device_add usb-storage,drive=stick\n")
    return passed


if __name__ == "__main__":
    main()
