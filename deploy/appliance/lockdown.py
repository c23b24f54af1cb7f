"""The files that make a desktop computer an appliance. Nothing here changes the machine."""

import ipaddress
from pathlib import Path
from string import Template, ascii_lowercase

from deploy.appliance.answers import Answers
from deploy.appliance.changes import Files, changed_files
from edge.kiosk.host import UNITS, console_logins
from edge.store.settings import Settings
from firmware_bridge import PenproofError

MASKED = Path("/dev/null")
STARTED = f"{UNITS}/multi-user.target.wants"
SCREEN = "etc/penproof/screen"
HEADING = "# Written by penproof-setup, and taken back by penproof-setup --undo.\n"

NO_SWAP: Files = {
    f"{UNITS}/swap.target": MASKED,
    f"{UNITS}/dphys-swapfile.service": MASKED,  # Bookworm's
    "etc/rpi/swap.conf.d/90-penproof.conf": "[Main]\nMechanism=none\n",  # Trixie's
    f"{UNITS}/systemd-zram-setup@.service": MASKED,
}
KEPT_JOURNAL: Files = {
    # It must sort after Raspberry Pi OS's 40-rpi-volatile-storage.conf.
    "etc/systemd/journald.conf.d/90-penproof.conf": (
        "[Journal]\nStorage=persistent\nSystemMaxUse=64M\nSyncIntervalSec=1min\n"
    ),
}
NO_DESKTOP: Files = {
    f"{UNITS}/lightdm.service": MASKED,
    f"{UNITS}/ctrl-alt-del.target": MASKED,
    # The kernel obeys Alt-SysRq whatever is on the screen.
    "etc/sysctl.d/99-zz-penproof.conf": "kernel.sysrq = 0\n",
    # Many keyboards have a power key and a sleep key.
    "etc/systemd/logind.conf.d/90-penproof.conf": (
        "[Login]\nHandlePowerKey=ignore\nHandleRebootKey=ignore\nHandleSuspendKey=ignore\n"
        "HandleHibernateKey=ignore\n"
    ),
}
# The screen has the first console. The second asks for a password, and then gives way again.
SCREEN_AND_ONE_CONSOLE: Files = {
    f"{STARTED}/penproof-screen.service": Path("/usr/lib/systemd/system/penproof-screen.service"),
    f"{UNITS}/getty@tty1.service": MASKED,
    "etc/systemd/logind.conf.d/91-penproof-console.conf": "[Login]\nNAutoVTs=0\nReserveVT=2\n",
    f"{UNITS}/getty@tty2.service.d/penproof.conf": (
        "[Service]\nRestart=no\nExecStart=\nExecStart=-/sbin/agetty --timeout 30 - $TERM\n"
        "ExecStopPost=-busctl call org.freedesktop.login1 /org/freedesktop/login1/seat/seat0"
        " org.freedesktop.login1.Seat SwitchTo u 1\n"
    ),
}
SSH_BY_KEY: Files = {
    f"{STARTED}/ssh.service": Path("/lib/systemd/system/ssh.service"),
    "etc/ssh/sshd_config.d/10-penproof-keys-only.conf": "PasswordAuthentication no\n",
}
BROWSER_SHORTCUTS = [
    *(f"{held}-{letter}" for held in ("C", "C-S", "A", "A-S") for letter in ascii_lowercase),
    *(f"F{number}" for number in range(1, 13)),
    *("A-Home", "A-Left", "C-F4", "C-S-Delete", "S-Escape"),
]


def kiosk_files(root: Path, answers: Answers) -> Files:
    """Return every file that these answers call for on the machine at `root`."""
    earlier = changed_files(root)
    logins = [str(path.relative_to(root)) for path in console_logins(root)]
    logins += [name for name in earlier if "getty" in name and name not in SCREEN_AND_ONE_CONSOLE]
    files = {**NO_SWAP, **KEPT_JOURNAL, **NO_DESKTOP, **dict.fromkeys(logins, "")}
    if answers.rtc not in (None, "none"):
        files[f"{UNITS}/fake-hwclock.service"] = MASKED  # It would put back a stale time.
    ssh = f"{STARTED}/ssh.service"
    switched_on_by_hand = (root / ssh).is_symlink() and ssh not in earlier
    if (root / "etc/penproof/push_keys").exists() and not switched_on_by_hand:
        files |= SSH_BY_KEY
    files |= SCREEN_AND_ONE_CONSOLE if answers.screen else {}
    headed = {name: HEADING + it if isinstance(it, str) else it for name, it in files.items()}
    return headed | (_screen_files(root, answers) if answers.screen else {})


def connected_displays(root: Path) -> list[str]:
    """Return the names of the connectors that have a display, such as HDMI-A-1 and DSI-1."""
    return [
        status.parent.name.partition("-")[2]
        for status in sorted(root.glob("sys/class/drm/card*-*/status"))
        if status.read_text().strip() == "connected"
    ]


def daemon_drop_in(settings: Settings, key_mount_unit: str | None) -> str:
    """Return what the daemon's unit must know. Raises PenproofError for a bad address."""
    try:
        networks = [ipaddress.ip_network(each, strict=False) for each in settings.service.allow]
    except ValueError as error:
        raise PenproofError(f"service.allow: {error}") from error
    lines = ["# Written by penproof-setup from penproof.toml.", "[Unit]"]
    if key_mount_unit:
        # Not Requires: a service whose requirement fails is never tried again.
        lines += [f"Wants={key_mount_unit}", f"After={key_mount_unit}"]
    return "\n".join([*lines, "[Service]", *(f"IPAddressAllow={net}" for net in networks), ""])


def _screen_files(root: Path, answers: Answers) -> dict[str, str]:
    display = answers.display or next(iter(connected_displays(root)), "HDMI-A-1")
    # Wayland counts its turns anticlockwise, as seen on the panel.
    transform = -(answers.rotation or 0) % 360 or "normal"
    swallow = '    <keybind key="{}"><action name="Unfocus"/></keybind>'
    shortcuts = "\n".join(map(swallow.format, BROWSER_SHORTCUTS))
    templates = Path(__file__).with_name("screen")
    return {
        f"{SCREEN}/{path.name}": Template(path.read_text()).substitute(
            display=display, transform=transform, shortcuts=shortcuts
        )
        for path in templates.iterdir()
    }
