"""A card image that stands in for Raspberry Pi OS: Debian 13 for x86, given its differences.

Debian 12 has no labwc, so only the newer release can stand in. Pi OS's own packages are for Arm,
so `foot` plays its terminal and `udiskie` its file manager's mounting of sticks.
"""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.debian_roots import CACHE, debian_root, short_digest

RELEASE = "trixie"
USER, PASSWORD = "pi", "branch"
PACKAGES = [
    *("python3", "libstdc++6", "passwd", "login", "sudo", "mount", "procps", "iproute2", "tzdata"),
    *("systemd", "systemd-sysv", "systemd-timesyncd", "systemd-zram-generator", "libpam-systemd"),
    *("dbus", "dbus-user-session", "polkitd", "udev", "kmod", "e2fsprogs", "dosfstools"),
    *("tiny-initramfs", "linux-image-amd64", "openssh-server"),
    *("lightdm", "lightdm-gtk-greeter", "labwc", "kanshi", "foot", "udisks2", "udiskie"),
    *("chromium", "fonts-dejavu-core"),
]
KERNEL_OPTIONS = "cgroup_disable=memory"

DIFFERENCES = {
    "usr/lib/udev/rules.d/99-com.rules": 'SUBSYSTEM=="input", GROUP="input", MODE="0660"',
    "etc/sudoers.d/010_pi-nopasswd": f"{USER} ALL=(ALL) NOPASSWD: ALL",
    "etc/systemd/system/getty@tty1.service.d/autologin.conf": (
        f"[Service]\nExecStart=\nExecStart=-/sbin/agetty --autologin {USER} --noclear %I $TERM"
    ),
    "etc/lightdm/lightdm.conf": f"[Seat:*]\nautologin-user={USER}\nautologin-session=labwc",
    "etc/xdg/labwc/rc.xml": (
        '<labwc_config><keyboard><default/><keybind key="C-A-t">'
        '<action name="Execute" command="foot"/></keybind></keyboard></labwc_config>'
    ),
    "etc/xdg/labwc/autostart": "udiskie --no-notify --no-tray &",
    "usr/lib/systemd/journald.conf.d/40-rpi-volatile-storage.conf": "[Journal]\nStorage=volatile",
    # Trixie swaps to zram, through systemd's generator. Bookworm has a service with a file.
    "etc/systemd/system/dphys-swapfile.service": (
        "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=swapon /var/swap\n"
        "[Install]\nWantedBy=multi-user.target"
    ),
    "boot/firmware/config.txt": "dtoverlay=vc4-kms-v3d\n[pi5]\ndtoverlay=nospi10",
}

# What only the test needs: its own way in, and patience with an emulated processor.
TEST_FITTINGS = {
    "etc/fstab": "/dev/vda / ext4 defaults,noatime 0 1",
    "etc/hostname": "raspberrypi",
    "etc/environment": "WLR_RENDERER=pixman",
    "etc/modules-load.d/trial.conf": "uinput",
    "etc/systemd/system.conf.d/trial.conf": (
        "[Manager]\nDefaultTimeoutStartSec=600\nDefaultDeviceTimeoutSec=600"
    ),
    "etc/systemd/system/trial.service": (
        "[Unit]\nDefaultDependencies=no\nAfter=local-fs.target\n"
        "[Service]\nExecStart=python3 -IS /opt/agent.py\nRestart=always\n"
        "[Install]\nWantedBy=sysinit.target"
    ),
    "opt/agent.py": """\
import json, subprocess, tty
port = open("/dev/ttyS1", "r+b", buffering=0)
tty.setraw(port)
port.write(b'"ready"\\n')
for line in open(port.fileno(), "rb"):
    ran = subprocess.run(json.loads(line), shell=True, capture_output=True, errors="replace")
    with open(port.fileno(), "w", closefd=False) as reply:
        print(json.dumps([ran.returncode, ran.stdout, ran.stderr]), file=reply)
""",
}

FIRST_BOOT = f"""set -e
useradd --create-home --shell /bin/bash --groups sudo,input,video,plugdev {USER}
echo {USER}:{PASSWORD} | chpasswd
head --bytes=32M /dev/urandom >/var/swap; chmod 600 /var/swap; mkswap --quiet /var/swap
systemctl --quiet enable dphys-swapfile trial
systemctl --quiet disable ssh
systemctl --quiet mask apt-daily.timer apt-daily-upgrade.timer e2scrub_reap e2scrub_all.timer \\
    fstrim.timer dpkg-db-backup.timer serial-getty@ttyS0
systemd-machine-id-setup; ldconfig; /usr/lib/systemd/systemd-update-done
mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk,crc32c_generic,ext4 \\
    $(ls /usr/lib/modules)
"""


@dataclass(frozen=True)
class Image:
    card: Path
    kernel: Path
    initrd: Path
    python: list[str]  # runs the release's own Python on this computer


def fresh_image(mirror: str | None) -> Image:
    """Return the image as it is before anything of Penproof's. It is made once and kept."""
    base = debian_root(RELEASE, "amd64", PACKAGES, mirror)
    files = DIFFERENCES | TEST_FITTINGS
    folder = CACHE / f"pi-os-{short_digest(f'{base}{files}{FIRST_BOOT}')}"
    if not (folder / "card.img").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        root = folder / "root"
        subprocess.run(["cp", "--archive", base, root], check=True)
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f"{text}\n")
        subprocess.run(["chroot", root, "sh", "-c", FIRST_BOOT], check=True)
        shutil.copy(root / "boot/initrd", folder)
        subprocess.run(["mke2fs", "-qt", "ext4", "-d", root, folder / "draft", "4G"], check=True)
        shutil.rmtree(root)
        (folder / "draft").rename(folder / "card.img")
    libraries = base / "usr/lib/x86_64-linux-gnu"
    python = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    return Image(
        card=folder / "card.img",
        kernel=next(base.glob("boot/vmlinuz-*")),
        initrd=folder / "initrd",
        python=[*map(str, python), str(base / "usr/bin/python3")],
    )
