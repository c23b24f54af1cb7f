"""Set-up's steps, in their order. Each may be run again."""

import getpass
import grp
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import tomlkit
from msgspec import to_builtins

from deploy.appliance import clock, key
from deploy.appliance.answers import NOTHING, Answers
from deploy.appliance.changes import apply_changes
from deploy.appliance.lockdown import STARTED, daemon_drop_in, kiosk_files
from deploy.appliance.settings_file import NEW_FILE, with_settings
from deploy.appliance.system import ETC, STATE, is_booted, run, write_public
from edge.fleet.trust import parse_root
from edge.kiosk.host import SET_UP_MARK, console_logins, desktop_logins
from edge.store.files import write_private
from edge.store.folder import UNUSED_KEY_FILE, has_had_store
from edge.store.keys import StoreKey, locate_key, read_key
from edge.store.settings import SETTINGS_FILE, load_settings
from edge.store.store import Store
from firmware_bridge import PenproofError

ROOT = Path("/")
SETTINGS = ETC / SETTINGS_FILE
LASTING_ANSWERS = ETC / "setup.toml"
DAEMON = "penproof.service"


def set_up(answers: Answers) -> None:
    """Make this machine a kiosk. Raises PenproofError, with the cause, at the first fault."""
    began = time.monotonic()
    _check(answers)
    is_new = not (Store.exists(STATE) or answers.restore)
    if answers.time_zone:
        clock.set_time_zone(answers.time_zone)
    if answers.time:
        clock.set_time(clock.parse_time(answers.time).timestamp() + time.monotonic() - began)
    if answers.rtc:
        clock.fit_battery_clock(answers.rtc)
    if is_booted():
        run("swapoff", "--all")  # before any key is in memory
    if answers.key:
        _place_key(answers.key, answers.restore)
    elif answers.restore:
        _restore(answers.restore)
    _change_settings(answers.settings)
    _keep_time(answers)
    if root := answers.files().get("trust"):
        print(run("penproof", "trust", root))
    if push_key := answers.files().get("push_key"):
        write_public(ETC / "push_keys", push_key.read_text())
    if answers.pen_display is not None:
        run("penproof", "calibrate", "--no-wait" if answers.pen_display else "--forget")
    _lock_down(answers)
    _show_identity(answers)
    if is_new and sys.stdout.isatty():
        print("Write down this recovery code for the branch's safe:")
        print(run("penproof", "key", "show"))
    else:
        print("Keep the key's recovery code in the branch's safe: sudo penproof key show")
    os.sync()
    print("Set-up is complete. Restart to bring all of it into force: sudo reboot")


def undo() -> None:
    """Give back the desktop, its logins and swap. Customers, key, settings and clock stay."""
    if is_booted():
        run("systemctl", "disable", "--now", DAEMON)
    apply_changes(ROOT, {})
    (ROOT / SET_UP_MARK).unlink(missing_ok=True)
    os.sync()
    print(f"Undone. Customers stay in {STATE}, so take out the key's stick. Then: sudo reboot")


def _check(answers: Answers) -> None:
    """Find what can be found wrong before anything is changed."""
    if not answers.key and not SETTINGS.exists():
        raise PenproofError("choose where the key lives: --key-on-stick, or --key-on-card")
    if answers.key == "stick":
        key.find_stick()
    if answers.time:
        clock.parse_time(answers.time)
    with_settings(_settings_text(), answers.settings)
    answers.check_files()
    if root := answers.files().get("trust"):
        parse_root(root.read_bytes(), str(root))
    if push_key := answers.files().get("push_key"):
        run("ssh-keygen", "-l", "-f", push_key)
        if b"PRIVATE KEY" in push_key.read_bytes():
            raise PenproofError(f"{push_key} is a private key: give the .pub file")
    if answers.screen and (missing := missing_for_screen()):
        raise PenproofError(f"the screen needs {', '.join(missing)}: install that, or --no-screen")
    if (console_logins(ROOT) or desktop_logins(ROOT)) and not _an_administrator_has_a_password():
        raise PenproofError("nobody could log in afterwards: first run `sudo passwd NAME`")


def missing_for_screen() -> list[str]:
    return [name for name in ("labwc", "kanshi", "chromium") if not shutil.which(name)]


def _an_administrator_has_a_password() -> bool:
    names = ["root", *grp.getgrnam("sudo").gr_mem]
    return any(run("passwd", "--status", name).split()[1] == "P" for name in names)


def _place_key(place: str, backup: str | None) -> None:
    """Make the key and the store, or move the key of a store that exists."""
    had_settings = SETTINGS.exists()
    old_file = locate_key(STATE, load_settings(ETC)).path
    # Read first: a new stick is mounted where the old one was.
    present = read_key(old_file) if Store.exists(STATE) and old_file.exists() else None
    new_file = key.prepare_place(place)
    if present:
        key.put_key(new_file, present)
    _change_settings({"key_file": str(new_file)})
    try:
        if not new_file.exists():
            _make_key(new_file, is_new=not (backup or Store.exists(STATE) or has_had_store(STATE)))
        if backup:
            _restore(backup)
        elif not Store.exists(STATE) and not (STATE / UNUSED_KEY_FILE).exists():
            raise PenproofError(f"{new_file} is a kiosk's key: add --restore, or use another stick")
        run("penproof", "identity")
    except PenproofError:
        if not had_settings:
            SETTINGS.unlink()
        raise
    if present and old_file.resolve() != new_file.resolve():
        run("shred", "--remove", old_file)
        print(f"Moved the key. Flash memory may still hold a copy of {old_file}.")


def _make_key(path: Path, *, is_new: bool) -> None:
    if is_new:
        write_private(STATE / UNUSED_KEY_FILE, b"")
        key.put_key(path, StoreKey())
    else:
        code = getpass.getpass("Recovery code: ") if sys.stdin.isatty() else sys.stdin.read(1000)
        run("penproof", "key", "recover", stdin=code)


def _restore(backup: str) -> None:
    # Not captured: it may take minutes, and says what the restored kiosk still needs.
    source = "--no-backup" if backup == NOTHING else backup
    if subprocess.run(["penproof", "restore", source]).returncode:
        raise PenproofError("the store was not restored")


def _keep_time(answers: Answers) -> None:
    is_right = bool(answers.time) or clock.is_synchronised()
    if answers.rtc == "none":
        _change_settings({"clock": {"rtc": False}})
    elif answers.rtc and is_right:
        clock.write_battery_clock()
        _change_settings({"clock": {"rtc": True}})
    if is_right:
        run("penproof", "clock", "--confirm")


def _lock_down(answers: Answers) -> None:
    settings = load_settings(ETC)
    mount_unit = key.mount_unit_of(locate_key(STATE, settings).path)
    write_public(ROOT / SET_UP_MARK, daemon_drop_in(settings, mount_unit))
    write_public(LASTING_ANSWERS, tomlkit.dumps(to_builtins(answers.lasting())))
    files = kiosk_files(ROOT, answers)
    apply_changes(ROOT, files)
    if shutil.which("systemctl"):
        run("systemctl", "enable", DAEMON)
    if is_booted():
        run("systemctl", "daemon-reload")
        run("systemctl", "restart", "systemd-journald.service")
        run("journalctl", "--flush")
        run("systemctl", "try-reload-or-restart", "ssh*.service")
        if f"{STARTED}/ssh.service" in files:
            run("systemctl", "start", "ssh.service")
        try:
            run("systemctl", "restart", DAEMON)
        except PenproofError:
            last_words = run("journalctl", "--identifier=penproof", "--output=cat", "--lines=1")
            raise PenproofError(f"the daemon does not start: {last_words}") from None


def _show_identity(answers: Answers) -> None:
    identity = run("penproof", "identity")
    print(f"This kiosk's identity, for head office's roster:\n{identity}")
    if answers.name:
        # Beside root.json is the stick that goes back to head office.
        path = Path(answers.trust or "here").with_name(f"{answers.name}.pub")
        try:
            path.write_text(f"{identity}\n")
            print(f"It is also in {path}")
        except OSError as error:
            print(f"It could not be written to {path}: {error.strerror}")


def _settings_text() -> str:
    return SETTINGS.read_text(encoding="utf-8-sig") if SETTINGS.exists() else NEW_FILE


def _change_settings(changes: dict[str, Any]) -> None:
    write_public(SETTINGS, with_settings(_settings_text(), changes))
