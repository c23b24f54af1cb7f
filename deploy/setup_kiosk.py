"""Set up this kiosk, and start it.

The first run must say where the key to the customers' data lives. Run it again, with no key
option, to add the other options or to apply a change to /etc/penproof/penproof.toml.
"""

import argparse
import grp
import ipaddress
import json
import os
import pwd
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from edge.cli import ERROR, say
from edge.store.files import write_private
from edge.store.keys import KEY_FILE, StoreKey, locate_key
from edge.store.settings import SETTINGS_FILE, Settings, load_settings
from firmware_bridge import PenproofError

ETC = Path("/etc/penproof")
STATE = Path("/var/lib/penproof")
DROP_IN = Path("/etc/systemd/system/penproof.service.d/setup.conf")


def main() -> int:
    parser = argparse.ArgumentParser(prog="penproof-setup", description=__doc__)
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "--key-file", metavar="PATH", type=Path, help="keep the key on a medium in /etc/fstab"
    )
    place.add_argument(
        "--key-on-card",
        action="store_true",
        help="keep the key on the SD card, where whoever takes the card can read every signature",
    )
    parser.add_argument("--trust", metavar="ROOT_JSON", type=Path, help="head office's root.json")
    parser.add_argument(
        "--push-key", metavar="FILE", type=Path, help="head office's SSH public key"
    )
    parser.add_argument("--screen-user", metavar="NAME", help="the account that shows the screen")
    try:
        _set_up(parser.parse_args())
    except (PenproofError, OSError) as error:
        say(f"penproof-setup: {error}")
        return ERROR
    return 0


def _set_up(args: argparse.Namespace) -> None:
    if os.geteuid():
        raise PenproofError("run this with sudo")
    chosen = STATE / KEY_FILE if args.key_on_card else args.key_file and args.key_file.absolute()
    if not (ETC / SETTINGS_FILE).exists():
        if not chosen:
            raise PenproofError("choose where the key lives: --key-file PATH, or --key-on-card")
        if args.key_file:
            _check_off_card(chosen)
        _make_store(chosen)
    settings = load_settings(ETC)
    key_file = locate_key(STATE, settings).path
    if chosen and chosen != key_file:
        raise PenproofError(f"the key lives in {key_file} already; the manual says how to move it")
    if args.trust:
        print(_run("penproof", "trust", args.trust))
    if args.push_key:
        _run("ssh-keygen", "-l", "-f", args.push_key)
        if b"PRIVATE KEY" in args.push_key.read_bytes():
            raise PenproofError(f"{args.push_key} is a private key: give the .pub file")
        _write(ETC / "push_keys", args.push_key.read_text())
    if args.screen_user:
        _admit_screen_user(args.screen_user)
    mount = _mount_of(key_file)
    unit = _run("systemd-escape", "--path", "--suffix=mount", mount) if mount != "/" else None
    _write(DROP_IN, drop_in(settings, unit))
    _start()
    print(f"This kiosk's identity, for head office's roster:\n{_run('penproof', 'identity')}")
    print("Keep the key's recovery code in the branch's safe: sudo penproof key show")


def drop_in(settings: Settings, key_mount_unit: str | None) -> str:
    """What the daemon's unit must know of the settings."""
    try:
        networks = [ipaddress.ip_network(each, strict=False) for each in settings.service.allow]
    except ValueError as error:
        raise PenproofError(f"service.allow: {error}") from error
    lines = ["# Written by penproof-setup from penproof.toml.", "[Unit]"]
    if key_mount_unit:
        # Not Requires: a service whose requirement fails is never tried again.
        lines += [f"Wants={key_mount_unit}", f"After={key_mount_unit}"]
    return "\n".join([*lines, "[Service]", *(f"IPAddressAllow={net}" for net in networks), ""])


def _check_off_card(key_file: Path) -> None:
    if not key_file.parent.is_dir():
        raise PenproofError(f"there is no folder {key_file.parent}")
    if locate_key(STATE, Settings(key_file=str(key_file))).place != "other disk":
        raise PenproofError(f"{key_file} is on the card: mount another medium, or --key-on-card")
    lasting = _run("findmnt", "--fstab", "--list", "-no", "TARGET", "-t", "notmpfs,noramfs")
    if _mount_of(key_file) not in lasting.splitlines():
        raise PenproofError(f"{key_file} would be gone after a restart: add its disk to /etc/fstab")
    # Swap in zram too: Raspberry Pi OS writes its idle pages back to the card.
    if Path("/proc/swaps").read_text().splitlines()[1:]:
        raise PenproofError("swap could copy the key to the card: turn it off, as the manual says")


def _make_store(key_file: Path) -> None:
    """A key that is there already is kept: it may be the only one that opens a backup."""
    if not key_file.exists():
        write_private(key_file, f"{StoreKey().code}\n".encode())
    with suppress(PermissionError):  # FAT takes its owner from the mount's options.
        shutil.chown(key_file, "penproof", "penproof")
    heading = "# After a change, run: sudo penproof-setup\n"
    _write(ETC / SETTINGS_FILE, f"{heading}key_file = {json.dumps(str(key_file))}\n")
    try:
        _run("penproof", "identity")
    except PenproofError:
        (ETC / SETTINGS_FILE).unlink()
        raise


def _admit_screen_user(name: str) -> None:
    try:
        uid = pwd.getpwnam(name).pw_uid
    except KeyError:
        raise PenproofError(f"there is no account {name}") from None
    if uid == 0 or name in grp.getgrnam("sudo").gr_mem:
        raise PenproofError(f"customers will sit at {name}'s desktop: use an account with no sudo")
    _run("usermod", "--append", "--groups", "penproof", name)


def _start() -> None:
    if shutil.which("systemctl"):
        _run("systemctl", "enable", "penproof.service")
    if Path("/run/systemd/system").exists():
        _run("systemctl", "daemon-reload")
        _run("systemctl", "try-reload-or-restart", "ssh*.service")
        _run("systemctl", "restart", "penproof.service")


def _mount_of(path: Path) -> str:
    return str(next(folder for folder in path.resolve().parents if folder.is_mount()))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_private(path, text.encode())
    path.chmod(0o644)


def _run(*command: str | Path) -> str:
    ran = subprocess.run(command, capture_output=True, text=True)
    if ran.returncode and ran.stderr:
        raise PenproofError(" ".join(ran.stderr.split()))
    if ran.returncode and command[0] != "findmnt":  # It says "none" by its status.
        raise PenproofError(f"{command[0]} ended with status {ran.returncode}")
    return ran.stdout.strip()
