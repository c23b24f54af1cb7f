"""Which event node is the pen, and if none is, why not."""

import os
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from firmware_bridge.capture.settings import PenSettings
from firmware_bridge.kernel import events as ev
from firmware_bridge.kernel.events import Capabilities
from firmware_bridge.pen import DeviceError, Link

NODES = Path("/dev/input")
SYSFS = Path("/sys")
RESCAN_S = 30
WORD_BITS = 8 * struct.calcsize("l")

# Pads that speak only to their maker's SDK, by USB vendor or vendor:product.
UNSUPPORTED_PADS = {
    "056a:00a2": "Wacom STU-300",
    "056a:00a5": "Wacom STU-530",
    "056a:00a8": "Wacom STU-540",
    "06a8:0043": "Topaz HID pad",
    "2133": "signotec pad",
}


@dataclass(frozen=True)
class Node:
    """An event node with a position. `device` is None where this user may not open it."""

    path: str
    name: str
    device: Capabilities | None
    is_pen: bool


def scan() -> list[Node]:
    """Every node that could be signed on. A node that vanishes meanwhile is left out."""
    if sys.platform != "linux":
        return []
    nodes = (_examine(path) for path in NODES.glob("event*") if _has_position(path))
    return sorted(filter(None, nodes), key=lambda node: (node.name, node.path))


def _node_stamps() -> Iterator[tuple[int, int]]:
    """These change when a node is made or its permissions are."""
    for path in NODES.glob("event*"):
        with suppress(OSError):
            facts = path.stat()
            yield facts.st_ino, facts.st_ctime_ns


def _examine(path: Path) -> Node | None:
    from firmware_bridge.kernel.link import EventLink

    try:
        with closing(EventLink(str(path))) as link:
            device = link.device
    except PermissionError:
        name = _attribute(_sysfs_folder(path) / "name") or str(path)
        return Node(
            str(path), name, None, _may_declare(path, "key", ev.BTN_TOOL_PEN, ev.BTN_STYLUS)
        )
    except OSError:
        return None
    return Node(str(path), device.name, device, device.is_pen) if device.kind else None


def _has_position(path: Path) -> bool:
    return _may_declare(path, "abs", ev.ABS_X, ev.ABS_MT_POSITION_X)


def _may_declare(path: Path, kind: str, *codes: int) -> bool:
    """Anyone may read sysfs, so a keyboard is never opened, nor mistaken for a forbidden pen."""
    words = _attribute(_sysfs_folder(path) / "capabilities" / kind).split()
    bits = sum(int(word, 16) << WORD_BITS * place for place, word in enumerate(reversed(words)))
    return not words or any(bits >> code & 1 for code in codes)


def _sysfs_folder(path: Path) -> Path:
    return SYSFS / "class/input" / path.name / "device"


def _attribute(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def unsupported_pads() -> list[str]:
    """The name and USB id of each known pad that is plugged in and cannot be read."""
    pads = []
    for vendor_file in sorted(SYSFS.glob("bus/usb/devices/*/idVendor")):
        vendor = _attribute(vendor_file)
        usb_id = f"{vendor}:{_attribute(vendor_file.with_name('idProduct'))}"
        product = _attribute(vendor_file.with_name("product"))
        other_stu = f"Wacom {product}" if product.startswith("STU-") else None
        if name := UNSUPPORTED_PADS.get(usb_id) or UNSUPPORTED_PADS.get(vendor) or other_stu:
            pads.append(f"{name} (USB {usb_id})")
    return pads


def choose(wanted: str, nodes: list[Node]) -> Node | None:
    """The node that a device string means; a pen before anything else."""
    found = [node for node in nodes if node.device and _matches(wanted, node)]
    return max(found, key=lambda node: node.is_pen, default=None)


def _matches(wanted: str, node: Node) -> bool:
    form, _, text = wanted.partition(":")
    if wanted.startswith("/"):
        return node.path == os.path.realpath(wanted)
    if form == "name":
        return text.casefold() in node.name.casefold()
    if wanted == "auto":
        # A finger's signature would not match a pen's, so there is no falling back to the screen.
        return node.is_pen
    if node.device is None:
        return form == "usb" or not node.is_pen  # It may be the one.
    return node.device.usb_id == text.lower() if form == "usb" else node.device.kind == "touch"


def absence(wanted: str, nodes: list[Node]) -> DeviceError:
    """Why `choose` found nothing."""
    if sys.platform != "linux":
        return DeviceError("unsupported", "tablets can be read only on Linux; use signature files")
    if forbidden := [node for node in nodes if not node.device and _matches(wanted, node)]:
        return DeviceError(
            "not-permitted",
            f"this user may not read {forbidden[0].name} ({forbidden[0].path}); add it to the"
            " input group (sudo usermod -aG input $USER) and log in again",
        )
    if wanted.startswith("/") and Path(wanted).exists():
        return DeviceError(
            "unsupported",
            f"{wanted} is not a pen or touch screen; `penproof devices` lists those, and a serial"
            " port needs its protocol, as in topaz:/dev/ttyUSB0",
        )
    if pads := unsupported_pads():
        return DeviceError(
            "unsupported",
            f"{pads[0]} works only with its maker's SDK; use a tablet that Linux supports,"
            " or a serial pad",
        )
    what = {"auto": "pen tablet", "touch": "touch screen"}.get(wanted, f"device matching {wanted}")
    others = "; `penproof devices` lists what else can be signed on" if nodes else ""
    return DeviceError("unplugged", f"no {what} is plugged in; check its cable{others}")


class Finder:
    """Opens the device that the settings name, again and again."""

    def __init__(self, settings: PenSettings) -> None:
        self._wanted = settings.device
        self._grab = settings.grab
        self._scan = lru_cache(maxsize=1)(lambda *_: scan())

    def connect(self) -> Link:
        # Opening a node wakes its device, so scan only after a change, or once in a while.
        nodes = self._scan(time.monotonic() // RESCAN_S, *_node_stamps())
        node = choose(self._wanted, nodes)
        if node is None:
            raise absence(self._wanted, nodes)
        if self._wanted == node.path:
            # Event numbers are dealt anew at each plugging, so from now on go by identity.
            self._wanted = f"name:{node.name}"
        from firmware_bridge.kernel.link import EventLink

        with ExitStack() as on_failure:
            link = on_failure.enter_context(closing(EventLink(node.path)))
            if link.device != node.device:
                raise DeviceError("unplugged", f"{node.name} went away; check its cable")
            link.start(self._grab)
            on_failure.pop_all()
        return link
