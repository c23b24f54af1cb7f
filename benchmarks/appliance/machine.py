"""An emulated computer with no network card, and hands for its keyboard, sockets and power."""

import contextlib
import json
import re
import shlex
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from qemu.qmp.legacy import QEMUMonitorProtocol

from benchmarks.appliance.pi_os import KERNEL_OPTIONS, Image

PATIENCE_S = 900
SCREEN_SIZE = 800, 480  # Raspberry Pi's first touch display
# With fixed addresses, QEMU translates each program once and not at each start. The rest leaves
# out what costs seconds under emulation, and has nothing to do with a kiosk.
_UNUSED_MODULES = (
    "ata_piix,ata_generic,floppy,parport_pc,pcspkr,psmouse,i2c_piix4,kvm_amd,joydev,sg"
)
_UNUSED_UNITS = (
    *("dev-hugepages.mount", "dev-mqueue.mount", "sys-kernel-debug.mount", "modprobe@fuse.service"),
    *("sys-kernel-tracing.mount", "sys-kernel-config.mount", "sys-fs-fuse-connections.mount"),
    *("systemd-binfmt.service", "kmod-static-nodes.service", "systemd-random-seed.service"),
)
FASTER_EMULATION = (
    "norandmaps mitigations=off init_on_alloc=0 cryptomgr.notests no_timer_check audit=0 "
    f"modprobe.blacklist={_UNUSED_MODULES} systemd.ssh_auto=0 systemd.gpt_auto=0 "
    + " ".join(f"systemd.mask={unit}" for unit in _UNUSED_UNITS)
)
# The screen writes nothing to the store, and doubles the time that a start takes.
WITHOUT_SCREEN = "systemd.unit=penproof.service modprobe.blacklist=virtio_gpu"

_KEY_NAMES = {" ": "spc", "\n": "ret", "/": "slash", "-": "minus", ".": "dot"}
_SHIFTED = {"_": "minus", ":": "semicolon", "*": "8"}


def run(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def wait_for(condition, what: str, every_s: float = 3):
    """Return the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(every_s)
    return value


def _timer_rate() -> str:
    """On a busy host the guest measures its timer wrongly, and its clock races."""
    megahertz = re.search(r"cpu MHz\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())
    return f"tsc_early_khz={round(float(megahertz[1]) * 1000)}" if megahertz else ""


class Machine:
    """Its card, its sticks and what it shares with this computer all lie in one folder."""

    def __init__(self, image: Image, folder: Path, accelerator: str = "tcg") -> None:
        self.image, self.folder, self.accelerator = image, folder, accelerator
        self.card, self.shared = folder / "card.qcow2", folder / "shared"
        self.shared.mkdir(parents=True, exist_ok=True)
        self.clock_ahead_s = 0  # QEMU forgets what its battery clock was set to
        self._qemu: subprocess.Popen | None = None

    def insert_fresh_card(self) -> None:
        run("qemu-img", "create", "-qfqcow2", "-Fraw", "-b", self.image.card, self.card)

    def power_on(self, *sticks: str, kernel_options: str = "") -> None:
        """Start, and return once the test's agent answers, which is early in the boot."""
        # Writes go to a layer of small clusters, whose tables QEMU saves only when the guest asks
        # for a flush. So killing QEMU also loses what a card would have held in its own cache.
        self._layer = self.folder / "writes.qcow2"
        layer = ["-qfqcow2", "-ocluster_size=4096", "-Fqcow2", "-b", self.card, self._layer]
        run("qemu-img", "create", *layer)
        width, height = SCREEN_SIZE
        kernel = (
            f"root=/dev/vda ro rootfstype=ext4 console=ttyS0 quiet panic=-1 {KERNEL_OPTIONS}"
            f" {FASTER_EMULATION} {_timer_rate()} {kernel_options}"
        )
        command = [
            *("qemu-system-x86_64", "-accel", self.accelerator, "-cpu", "Nehalem", "-m", "2048"),
            *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
            *("-kernel", self.image.kernel, "-initrd", self.image.initrd, "-append", kernel),
            *("-drive", f"file={self._layer},if=virtio", "-device", "qemu-xhci"),
            *(
                "-device",
                f"virtio-vga,max_outputs=2,xres={width},yres={height}",
                "-device",
                "virtio-tablet",
            ),
            *(
                "-virtfs",
                f"local,path={self.shared},mount_tag=trial,security_model=none,readonly=on",
            ),
            *("-rtc", f"base={datetime.now(UTC) + timedelta(seconds=self.clock_ahead_s):%FT%T}"),
            *("-pidfile", self.folder / "qemu.pid"),
            *("-qmp", f"unix:{self.folder}/monitor,server=on,wait=off"),
            *("-serial", f"file:{self.folder}/console.log"),
            *("-serial", f"unix:{self.folder}/agent,server=on,wait=off"),
            *("-serial", f"unix:{self.folder}/progress,server=on,wait=off"),
        ]
        for name in ("monitor", "agent", "progress"):
            (self.folder / name).unlink(missing_ok=True)
        self._qemu = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL)
        wait_for((self.folder / "progress").exists, "QEMU", 0.1)
        self.connect()
        for stick in sticks:
            self.plug_in(stick)
        while b"ready" not in (line := self._agent.readline()):
            assert line, (self.folder / "console.log").read_text()
        self.sh("mount --mkdir -t 9p -o ro,trans=virtio,cache=loose trial /run/trial")

    def connect(self) -> None:
        self._monitor = QEMUMonitorProtocol(str(self.folder / "monitor"))
        self._monitor.connect()
        self._agent = self._serial("agent", buffering=None)
        self.progress = self._serial("progress", buffering=0)  # so that `select` tells the truth

    def wait_for_daemon(self) -> None:
        self.sh("until [ -e /run/penproof/screen.html ]; do sleep 1; done")

    def wait_for_screen(self) -> None:
        self.wait_for_daemon()
        stream = "ss --no-header --tcp --processes dport = 8470 | grep chromium"
        wait_for(lambda: self.sh(stream, None), "the browser", 5)

    def shut_down(self) -> None:
        self.sh("systemctl --no-block poweroff")
        self.wait_until_off()

    def cut_power(self) -> None:
        if self._qemu:
            self._qemu.kill()
            self.wait_until_off()

    def wait_until_off(self) -> None:
        self._qemu.wait(PATIENCE_S)
        self._qemu = None
        with contextlib.suppress(Exception):  # The monitor reports the very loss that was meant.
            self._monitor.close()
        run("qemu-img", "commit", "-q", self._layer)

    def sh(self, script: str, status: int | None = 0) -> str:
        """Run as root, apart from any console. Returns the output, or a failure's complaint."""
        self._agent.write(json.dumps(script).encode() + b"\n")
        self._agent.flush()
        ended, output, complaint = json.loads(self._agent.readline())
        assert status in (None, ended), f"{script}: status {ended}\n{output}{complaint}"
        return (complaint if status else output).strip()

    def guest(self, *arguments: object):
        """Call a function of guest.py inside the machine, and return its result."""
        script = f"python3 -B /run/trial/guest.py {shlex.quote(json.dumps(arguments))}"
        return json.loads(self.sh(script))

    def make_stick(self, name: str, label: str, *contents: Path) -> None:
        stick = self.folder / f"{name}.img"
        stick.unlink(missing_ok=True)
        run("mkfs.vfat", "-C", "-n", label, stick, 128 * 1024)
        if contents:
            run("mcopy", "-s", "-i", stick, *contents, "::")

    def read_stick(self, name: str, into: Path) -> Path:
        into.mkdir(exist_ok=True)
        run("mcopy", "-sn", "-i", self.folder / f"{name}.img", "::*", into)
        return into

    def plug_in(self, stick: str) -> None:
        drive = f"drive_add 0 if=none,id={stick},format=raw,file={self.folder}/{stick}.img"
        self._monitor.cmd("human-monitor-command", **{"command-line": drive})
        self._monitor.cmd("device_add", driver="usb-storage", id=stick, drive=stick, removable=True)

    def plug_in_keyboard(self) -> None:
        self._monitor.cmd("device_add", driver="usb-kbd", id="keyboard")
        wait_for(lambda: "USB Keyboard" in self.sh("cat /proc/bus/input/devices"), "a keyboard")

    def plug_in_network(self) -> int:
        """Fit a card that reaches nothing. Returns a loopback port that leads to its sshd."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        cable = f"netdev_add user,id=cable,restrict=on,hostfwd=tcp:127.0.0.1:{port}-10.0.2.15:22"
        self._monitor.cmd("human-monitor-command", **{"command-line": cable})
        self._monitor.cmd("device_add", driver="virtio-net-pci", netdev="cable", romfile="")
        card = wait_for(lambda: self.sh("ls /sys/class/net | grep ^en", None), "a network card")
        self.sh(f"ip address add 10.0.2.15/24 dev {card} && ip link set {card} up")
        return port

    def pull_out(self, device: str) -> None:
        self._monitor.cmd("device_del", id=device)

    def press(self, chord: str) -> None:
        """Press keys together, as in "ctrl-alt-f1", and let them go."""
        keys = [{"type": "qcode", "data": name} for name in chord.split("-")]
        events = [{"down": True, "key": key} for key in keys]
        events += [{"down": False, "key": key} for key in reversed(keys)]
        self._monitor.cmd("input-send-event", events=[{"type": "key", "data": e} for e in events])
        time.sleep(0.15)  # The keyboard controller's queue is short.

    def type(self, text: str) -> None:
        for letter in text:
            shifted = letter.isupper() or letter in _SHIFTED
            name = (_KEY_NAMES | _SHIFTED).get(letter, letter.lower())
            self.press(f"shift-{name}" if shifted else name)

    def click(self, button: str, x: float, y: float) -> None:
        """Click a mouse's button, at shares of the screen's width and height."""
        place = [{"axis": "x", "value": int(x * 0x7FFF)}, {"axis": "y", "value": int(y * 0x7FFF)}]
        self._monitor.cmd("input-send-event", events=[{"type": "abs", "data": d} for d in place])
        for down in (True, False):
            event = {"type": "btn", "data": {"button": button, "down": down}}
            self._monitor.cmd("input-send-event", events=[event])

    def screenshot(self, name: str) -> Path:
        path = self.folder / f"{name}.png"
        self._monitor.cmd("screendump", filename=str(path), format="png")
        return path

    def _serial(self, name: str, buffering: int | None):
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(str(self.folder / name))
            line.settimeout(PATIENCE_S)
            return line.makefile("rwb", buffering)
