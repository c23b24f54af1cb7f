"""A kiosk's life in a branch, from the engineer's visit to its undoing."""

import json
import shutil
import time
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from benchmarks.appliance.escapes import console, differs, picture
from benchmarks.appliance.machine import WITHOUT_SCREEN, Machine, wait_for
from benchmarks.appliance.pi_os import PASSWORD, USER
from benchmarks.appliance.supplies import REFERENCES, Supplies

ZONE = "Asia/Kolkata"
CUSTOMER = "4071"
# Where the screen's Cancel button is, as shares of its width and height.
CANCEL = 0.1, 0.9
CANCEL_WHEN_TURNED = 0.035, 0.15  # on the panel, with the picture turned a quarter clockwise
# Addresses that the machine gives its own loopback interface.
ALLOWED, OTHER = "192.0.2.1", "192.0.2.2"

ANSWER_FILE = f"""\
key = "stick"
push_key = "office.pub"
rotation = 90
[settings]
sources.upload = true
service.allow = ["{ALLOWED}"]
"""


def _on_console(machine: Machine, number: int, prompt: str, reply: str) -> None:
    """Wait until the last words on a text console are the prompt, and type the reply."""

    def is_asked() -> bool:
        text = machine.sh(f"cat /dev/vcs{number}", None)
        assert "penproof-setup:" not in text, text
        return " ".join(text.split()).endswith(prompt)

    wait_for(is_asked, f"the prompt {prompt!r}", 2)
    machine.type(f"{reply}\n")


def the_fresh_system_is_open(machine: Machine) -> None:
    """Without this, the later checks might pass only because the stand-in lacks the holes."""
    wait_for(lambda: machine.sh("ls /media/pi/SETUP", None), "the desktop to mount a stick")
    machine.press("ctrl-alt-t")
    wait_for(lambda: machine.sh("pgrep --exact foot", None), "a terminal")
    machine.screenshot("desktop")
    machine.press("ctrl-alt-f1")
    wait_for(lambda: console(machine) == "tty1", "the first console")
    _on_console(machine, 1, "$", "")
    assert len(machine.sh("swapon --noheadings").splitlines()) == 2
    print("ok: the fresh system has swap, mounts sticks, and gives a shell on two shortcuts")


def three_commands_make_a_kiosk(machine: Machine) -> None:
    """Ends with the machine off, on its way to a restart."""
    _on_console(machine, 1, "$", "sudo dpkg -i /media/pi/SETUP/*.deb")
    wait_for(lambda: "Next: sudo" in machine.sh("cat /dev/vcs1"), "the package", 5)
    _on_console(machine, 1, "$", "sudo penproof-setup")
    for prompt, reply in (
        ("[stick]", ""),
        ("UTC]", ZONE),
        ("[none]", "built-in"),
        ("root.json]", ""),
        ("screen? [yes]", ""),
        ("[0]", ""),
        ("itself? [no]", ""),
        ("[raspberrypi]", "north"),
    ):
        _on_console(machine, 1, prompt, reply)
    # A day ahead, to tell a clock that was set from one that the emulator gave.
    tomorrow = datetime.now(ZoneInfo(ZONE)) + timedelta(days=1)
    _on_console(machine, 1, "14:05?", f"{tomorrow:%Y-%m-%d %H:%M:%S}")
    _on_console(machine, 1, "sudo reboot pi@raspberrypi:~$", "")
    machine.screenshot("set-up")
    for clock in ("date +%s", "cat /sys/class/rtc/rtc0/since_epoch"):
        assert abs(int(machine.sh(clock)) - time.time() - 86400) < 60, clock
    machine.sh("penproof credential show teller >/root/teller-token")
    machine.type("sudo reboot\n")
    machine.wait_until_off()
    machine.clock_ahead_s = 86400
    print("ok: three typed commands, with no network; the clock and the battery clock are set")


def it_starts_on_the_signing_screen(machine: Machine, *, two_displays: bool = False) -> None:
    machine.power_on("key", kernel_options="video=Virtual-2:1024x768e" * two_displays)
    machine.wait_for_screen()
    second = machine.sh("cat /sys/class/drm/*-Virtual-2/status /sys/class/drm/*-Virtual-2/enabled")
    assert second.split() == ["connected" if two_displays else "disconnected", "disabled"], second
    machine.sh("systemd-run python3 -B /run/trial/guest.py '[\"be_a_tablet\"]'")
    wait_for(lambda: machine.guest("api", "GET", "/v1/health")["healthy"], "health", 5)
    health = machine.guest("api", "GET", "/v1/health")
    assert health["key"]["place"] == "other disk", health
    assert json.loads(machine.sh("penproof clock --json"))["time_trusted"]
    assert machine.sh("ps -o user= $(systemctl show -P MainPID penproof)") == "penproof"
    assert machine.sh("swapon --noheadings; find / -xdev -name store.key") == ""
    assert len(machine.sh("journalctl --quiet --list-boots").splitlines()) > 1
    machine.sh("runuser -u penproof-screen -- cat /mnt/kioskkey/store.key", 1)
    machine.sh("runuser -u nobody -- cat /run/penproof/screen.html", 1)
    print("ok: it starts healthy, with no swap, the key on its stick and the last boot's journal")


def it_enrols(machine: Machine) -> None:
    ended = machine.guest("sign", "enroll", CUSTOMER, REFERENCES)
    assert ended["outcome"] and ended["outcome"]["decision"] == "enrolled", ended
    print("ok: it enrols five real signatures from a virtual tablet")


def it_tells_genuine_from_forged(machine: Machine, genuine: str, forgery: str) -> None:
    for name, expected in ((forgery, "reject"), (genuine, "accept")):
        outcome = machine.guest("sign", "verify", CUSTOMER, [name])["outcome"]
        machine.screenshot(f"{name}-{expected}")
        assert outcome["decision"] == expected, outcome
        print(f"ok: {name} from the tablet: {expected}, score {outcome['score']:.2f}")


def a_finger_presses_cancel(machine: Machine, *, turned: bool = False) -> None:
    """The page is live, and touches reach the place under the finger."""
    idle = picture(machine, "idle")
    session = machine.guest("api", "POST", "/v1/sessions", {"kind": "verify", "customer": CUSTOMER})
    signing = picture(machine, "turned" if turned else "signing")
    assert differs(idle, signing)
    edges = signing[0], signing[-1], signing[:, 0], signing[:, -1]
    assert all(edge.min() == edge.max() for edge in edges), "the page runs off the display"
    machine.guest("touch", *(CANCEL_WHEN_TURNED if turned else CANCEL), 0.1)
    ended = machine.guest("api", "GET", f"/v1/sessions/{session['id']}?wait_s=20")
    assert ended["state"] == "cancelled", ended
    print(f"ok: a finger presses Cancel{' on the turned display' * turned}")


def a_crashed_page_comes_back(machine: Machine) -> None:
    browser = "pgrep --oldest chromium"
    before = machine.sh(browser)
    machine.sh("pkill -KILL --full 'type=rendere[r]'")
    wait_for(lambda: machine.sh(browser, None) not in ("", before), "a new browser", 5)
    machine.wait_for_screen()
    print("ok: a crashed page is replaced")


def an_administrator_gets_in(machine: Machine) -> None:
    machine.press("ctrl-alt-f2")
    _on_console(machine, 2, "login:", USER)
    _on_console(machine, 2, "Password:", PASSWORD)
    _on_console(machine, 2, "$", "exit")
    wait_for(lambda: console(machine) == "tty1", "the screen after a logout")
    machine.press("ctrl-alt-f2")
    wait_for(lambda: console(machine) == "tty2", "the console", 1)
    wait_for(lambda: console(machine) == "tty1", "the screen after nobody logged in")
    print("ok: Ctrl-Alt-F2 asks for a password, and the screen comes back by itself")


def an_answer_file_mends_and_changes_it(machine: Machine) -> None:
    login = "/etc/systemd/system/getty@tty1.service.d/autologin.conf"
    machine.sh(f"swapon /var/swap; echo 'ExecStart=-agetty --autologin pi %I' >{login}")
    for command in ("status", "doctor --seconds 0"):
        problems = " ".join(json.loads(machine.sh(f"penproof {command} --json", None))["problems"])
        assert "swap is on" in problems and login in problems, problems
    (machine.shared / "answers.toml").write_text(ANSWER_FILE)
    machine.sh("penproof-setup --answers /run/trial/answers.toml")
    health = machine.guest("api", "GET", "/v1/health")
    assert not [each for each in health["problems"] if "tablet" not in each], health
    print("ok: status and doctor report swap and a login; a run from an answer file mends both")


def the_daemon_reaches_only_listed_addresses(machine: Machine) -> None:
    for address, status in ((ALLOWED, 0), (OTHER, 1)):
        # The machine's own sshd is something to connect to.
        machine.sh(
            f"ip address add {address} dev lo;"
            " echo $$ >/sys/fs/cgroup/system.slice/penproof.service/cgroup.procs;"
            f" exec python3 -c \"import socket; socket.create_connection(('{address}', 22), 5)\"",
            status,
        )
    print("ok: the kernel keeps the daemon from an address that the settings do not list")


def the_couriers_stick_runs_by_itself(machine: Machine, supplies: Supplies) -> None:
    identity = machine.read_stick("setup", machine.folder / "from-branch") / "north.pub"
    supplies.head_office("roster", "add", "north", identity, supplies.repo)
    release = supplies.publish()
    (out := machine.folder / "outward").mkdir()
    supplies.head_office("sync", supplies.repo, "--stick", out, "--for", "north")
    machine.make_stick("courier", "PENPROOF", *out.iterdir())
    idle = picture(machine, "idle")
    machine.plug_in("courier")
    unit = "journalctl --boot --unit='penproof-stick@*' --output=cat"
    wait_for(lambda: machine.sh(f"{unit} | grep -E '^(Finished|Failed)'", None), "the stick", 5)
    assert "Failed" not in machine.sh(unit), machine.sh(unit)
    assert differs(idle, picture(machine, "safe-to-remove"))
    assert machine.sh("grep penproof-stick /proc/[0-9]*/mounts", None) == ""
    machine.pull_out("courier")
    assert machine.guest("api", "GET", "/v1/health")["bundle_version"] == release
    back = machine.read_stick("courier", machine.folder / "returned")
    _has_exchanged(supplies, "--stick", back)
    print("ok: the courier's stick updates the kiosk, is unmounted, and brings back its changes")


def head_office_reaches_it_by_ssh(machine: Machine, supplies: Supplies) -> None:
    release, folder = supplies.publish(), machine.folder
    (config := folder / "ssh_config").write_text(
        f"HostName 127.0.0.1\nPort {machine.plug_in_network()}\nUser penproof\n"
        f"IdentityFile {machine.shared}/office\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {folder}/known_hosts\nStrictHostKeyChecking accept-new\n"
    )
    # Whatever command head office names, the kiosk runs its own.
    inventory = folder / "inventory.toml"
    inventory.write_text('[[kiosk]]\nname = "north"\nhost = "north"\ncommand = "touch /tmp/ran"\n')
    _has_exchanged(supplies, "--inventory", inventory, "--ssh-config", config)
    machine.sh("test ! -e /tmp/ran")
    assert machine.guest("api", "GET", "/v1/health")["bundle_version"] == release
    print("ok: head office does the same exchange over SSH, and its key runs nothing else")


def _has_exchanged(supplies: Supplies, *route: object) -> None:
    [kiosk] = json.loads(supplies.head_office("sync", supplies.repo, "--json", *route))["kiosks"]
    assert kiosk["taken"] and kiosk["reported"] and kiosk["backed_up"], kiosk


def an_answer_file_alone_makes_a_kiosk(machine: Machine, supplies: Supplies, deb: Path) -> None:
    """The fortieth kiosk: no question is asked. Ends with the machine off."""
    shutil.copy(deb, machine.shared / "penproof.deb")
    shutil.copy(supplies.repo / "root.json", machine.shared)
    first_run = 'trust = "root.json"\nrtc = "built-in"\n'
    (machine.shared / "answers.toml").write_text(first_run + ANSWER_FILE)
    machine.power_on("key", kernel_options="systemd.mask=lightdm.service")
    machine.sh("dpkg --install /run/trial/penproof.deb")
    machine.sh('penproof-setup --answers /run/trial/answers.toml --time "$(date -Iseconds)"')
    machine.sh("penproof credential show teller >/root/teller-token")
    machine.shut_down()
    print("ok: an answer file alone makes a kiosk")


def set_up_can_be_undone(machine: Machine) -> None:
    machine.power_on("key", kernel_options=WITHOUT_SCREEN)
    machine.wait_for_daemon()
    machine.sh("penproof-setup --undo")
    machine.cut_power()
    machine.power_on("setup")
    the_fresh_system_is_open(machine)
    machine.sh("test -s /var/lib/penproof/kiosk.db && ! systemctl is-active penproof")
    print("ok: --undo gives the desktop back, and keeps the store")
