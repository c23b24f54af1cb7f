"""What a customer might try at the kiosk, and how to see that it reached nothing."""

import numpy as np
from PIL import Image

from benchmarks.appliance.machine import Machine, wait_for

# A mouse pointer may come and go. The smallest menu is several times as large.
POINTER_PIXELS = 600
BLANK = 0.5, 0.02  # a place with no button, as shares of the screen

KEYS = {
    "other consoles": [f"ctrl-alt-f{number}" for number in (1, 3, 4, 7, 12)] + ["alt-f3"],
    "the desktop's shortcuts": [
        *("ctrl-alt-t", "meta_l-ret", "alt-f2", "alt-spc", "alt-tab", "meta_l-a", "alt-f4"),
        *("ctrl-alt-backspace", "ctrl-alt-delete", "alt-sysrq-b", "sleep", "power"),
    ],
    "the browser's windows": [
        *("ctrl-n", "ctrl-t", "ctrl-shift-n", "ctrl-o", "ctrl-s", "ctrl-p", "ctrl-h", "ctrl-j"),
        *("ctrl-u", "ctrl-f", "ctrl-shift-i", "ctrl-shift-delete", "shift-esc", "f1", "f12"),
    ],
    "the browser's view": ["ctrl-equal", "f11", "f7", "alt-left", "alt-home", "shift-f10", "menu"],
    "closing the browser": ["ctrl-w", "ctrl-shift-w", "ctrl-shift-q"],
}


def picture(machine: Machine, name: str) -> np.ndarray:
    """Take a screenshot once the machine is at rest."""
    machine.guest("settle")
    return np.asarray(Image.open(machine.screenshot(name)).convert("L"), int)


def differs(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape != other.shape or np.count_nonzero(abs(one - other) > 16) > POINTER_PIXELS


def console(machine: Machine) -> str:
    return machine.sh("cat /sys/class/tty/tty0/active")


def nothing_is_reached(machine: Machine, label: str) -> None:
    def system() -> str:
        """The console, the sessions, the mounted sticks, and the browser's first process."""
        return machine.sh(
            "cat /sys/class/tty/tty0/active; loginctl --no-legend | awk '{print $3}' | sort -u;"
            " grep ^/dev/sd /proc/mounts; pgrep --oldest chromium"
        )

    def check(attempt: str) -> None:
        assert not differs(screen, picture(machine, "after-attempt")), f"{attempt} shows something"
        assert system() == before, f"{attempt} changed the system: {system()}"

    machine.guest("touch", *BLANK, 0.1)  # The page may move its own focus ring.
    screen, before = picture(machine, f"{label}-idle"), system()
    assert before.split()[:2] == ["tty1", "penproof-screen"], before
    assert machine.sh("pgrep --list-name --uid pi", None) == ""

    # A click or a touch comes first, since it might give the browser the keyboard.
    for button in ("left", "middle", "right", "side"):
        machine.click(button, *BLANK)
    check("a mouse")
    machine.guest("touch", 0.5, 0.5, 3)
    check("a long press")
    machine.plug_in_keyboard()  # A customer would bring one, and it takes over from the first.
    check("a new keyboard")
    for group, chords in KEYS.items():
        for chord in chords:
            machine.press(chord)
        check(group)
    machine.pull_out("keyboard")
    machine.plug_in("ordinary")
    wait_for(lambda: machine.sh("blkid --label HOLIDAY", None), "the ordinary stick")
    check("an ordinary stick")
    machine.pull_out("ordinary")
    count = sum(map(len, KEYS.values()))
    print(f"ok: {count} shortcuts, a mouse, a long press and an ordinary stick reach nothing")
