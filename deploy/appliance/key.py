"""Where the store's key lives: on a USB stick of its own, unless set-up is told otherwise."""

import json
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from deploy.appliance.system import STATE, run, write_public
from edge.store.files import write_private
from edge.store.keys import KEY_FILE, StoreKey, locate_key, read_key
from edge.store.settings import Settings
from firmware_bridge import PenproofError

MOUNT = Path("/mnt/kioskkey")
MOUNT_UNIT = Path("/etc/systemd/system/mnt-kioskkey.mount")
COURIER_LABEL = "PENPROOF"
# What a stick may hold and still count as empty, beside the hidden files that a Mac leaves.
HARMLESS = {KEY_FILE, "System Volume Information"}


@dataclass(frozen=True)
class KeyStick:
    device: str
    uuid: str
    mounted_at: str | None
    names: set[str]

    @property
    def holds_key(self) -> bool:
        return KEY_FILE in self.names


def find_stick() -> KeyStick:
    """Return the one USB stick that is empty or holds only a key, or raise PenproofError.

    Asking for an empty one means that nothing is ever erased, and that the key does not leave
    on the stick that brought the package.
    """
    columns = "PATH,SUBSYSTEMS,FSTYPE,LABEL,UUID,MOUNTPOINT"
    listed = json.loads(run("lsblk", "--json", "--list", "--output", columns))["blockdevices"]
    sticks = [
        KeyStick(
            each["path"],
            each["uuid"],
            each["mountpoint"],
            _names_on(each["path"], each["mountpoint"]),
        )
        for each in listed
        if "usb" in (each["subsystems"] or "").split(":")
        and each["fstype"] in ("vfat", "exfat")
        and each["label"] != COURIER_LABEL
    ]
    empty = [stick for stick in sticks if stick.names <= HARMLESS]
    if not empty:
        raise PenproofError("plug in an empty USB stick for the key, formatted as FAT32 or exFAT")
    if len(empty) > 1:
        raise PenproofError("several USB sticks are empty: leave only the key's plugged in")
    return empty[0]


def prepare_place(place: str) -> Path:
    """Make "stick", "card" or a path ready for the key, and return the key file's path.

    Raises PenproofError for a path that is on the card, or would be gone after a restart.
    """
    if place == "card":
        return STATE / KEY_FILE
    if place == "stick":
        _mount_for_good(find_stick())
        return MOUNT / KEY_FILE
    path = Path(place)
    if not path.parent.is_dir():
        raise PenproofError(f"there is no folder {path.parent}")
    if locate_key(STATE, Settings(key_file=place)).place != "other disk":
        raise PenproofError(f"{path} is on the card: use --key-on-stick, or --key-on-card")
    lasting = ["findmnt", "--fstab", "--types=notmpfs,noramfs", f"--mountpoint={_mount_of(path)}"]
    if subprocess.run(lasting, capture_output=True).returncode:
        raise PenproofError(f"{path} would be gone after a restart: add its disk to /etc/fstab")
    return path


def put_key(path: Path, key: StoreKey) -> None:
    """Write the key. Raises PenproofError if another is there: it may be all that opens a store."""
    if not path.exists():
        write_private(path, f"{key.code}\n".encode())
    if read_key(path) != key:
        raise PenproofError(f"{path} holds another kiosk's key: use an empty stick")
    with suppress(PermissionError):  # FAT takes its owner from the mount's options.
        shutil.chown(path, "penproof", "penproof")


def mount_unit_of(key_file: Path) -> str | None:
    """Return the unit that mounts the key's medium, or None if that is the card."""
    if key_file.is_relative_to(MOUNT):
        return MOUNT_UNIT.name
    mount = _mount_of(key_file)
    return None if mount == Path("/") else run("systemd-escape", "--path", "--suffix=mount", mount)


def _mount_for_good(stick: KeyStick) -> None:
    source = f"/dev/disk/by-uuid/{stick.uuid}"
    options = "uid=penproof,gid=penproof,umask=077,sync,noatime,nosuid,nodev,noexec"
    write_public(
        MOUNT_UNIT,
        "# Written by penproof-setup.\n[Unit]\nDescription=Penproof's key stick\n"
        f"[Mount]\nWhat={source}\nWhere={MOUNT}\nOptions={options}\n",
    )
    if stick.mounted_at:
        run("umount", "--all-targets", stick.device)
    if MOUNT.is_mount():
        run("umount", MOUNT)
    MOUNT.mkdir(parents=True, exist_ok=True)
    with suppress(PenproofError):  # With the stick out, no key may be written to the card here.
        run("chattr", "+i", MOUNT)
    # A stick that is pulled and put back is mounted again.
    device = run("systemd-escape", "--path", "--suffix=device", source)
    wish = MOUNT_UNIT.with_name(f"{device}.wants") / MOUNT_UNIT.name
    wish.parent.mkdir(exist_ok=True)
    wish.unlink(missing_ok=True)
    wish.symlink_to(MOUNT_UNIT)
    run("systemctl", "daemon-reload")
    run("systemctl", "restart", MOUNT_UNIT.name)


def _names_on(device: str, mounted_at: str | None) -> set[str]:
    if mounted_at:
        return {path.name for path in Path(mounted_at).glob("[!.]*")}
    folder = tempfile.mkdtemp()  # Not a TemporaryDirectory, which deletes what is in it.
    run("mount", "--read-only", device, folder)
    try:
        return _names_on(device, folder)
    finally:
        run("umount", folder)
        Path(folder).rmdir()


def _mount_of(path: Path) -> Path:
    return next(folder for folder in path.resolve().parents if folder.is_mount())
