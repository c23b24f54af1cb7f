"""What can come undone on a machine that `penproof-setup` has made a kiosk."""

import re
from pathlib import Path

# Set-up writes this, and its undoing removes it. No other computer is held to a kiosk's rules.
SET_UP_MARK = "etc/systemd/system/penproof.service.d/setup.conf"
UNITS = "etc/systemd/system"

_CONSOLE_LOGIN = re.compile(r"^\s*ExecStart=.*getty\b.*\s(--autologin\b|-a)", re.MULTILINE)
_DESKTOP_LOGIN = re.compile(r"^\s*autologin-user\s*=[ \t]*\S", re.MULTILINE)
_REMEDY = "run `sudo penproof-setup`, then restart"


def host_problems(root: Path = Path("/")) -> list[str]:
    """Return a sentence for each way in which this kiosk's system gives away its key."""
    if not (root / SET_UP_MARK).exists():
        return []
    problems = [
        f"/{path.relative_to(root)} logs a user in with no password: {_REMEDY}"
        for path in (*console_logins(root), *desktop_logins(root))
    ]
    swaps = root / "proc/swaps"
    # Swap in zram counts too: Raspberry Pi OS writes its idle pages back to the card.
    if swaps.exists() and swaps.read_text().splitlines()[1:]:
        problems.append(f"swap is on, and could copy the key and ink to the card: {_REMEDY}")
    return problems


def console_logins(root: Path) -> list[Path]:
    """Return the files that log a user in by themselves on a text or serial console."""
    return _matching(sorted((root / UNITS).glob("*getty*.service.d/*.conf")), _CONSOLE_LOGIN)


def desktop_logins(root: Path) -> list[Path]:
    """Return the files that log a user in by themselves on the desktop, if that can start."""
    unit = root / UNITS / "lightdm.service"
    if unit.is_symlink() and unit.readlink() == Path("/dev/null"):
        return []
    return _matching(sorted((root / "etc/lightdm").rglob("*.conf")), _DESKTOP_LOGIN)


def _matching(paths: list[Path], pattern: re.Pattern[str]) -> list[Path]:
    return [path for path in paths if pattern.search(path.read_text(errors="replace"))]
