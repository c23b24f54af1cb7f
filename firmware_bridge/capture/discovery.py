"""Which device node is the pen, and if none is, why not."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from firmware_bridge.capture.settings import PenSettings
from firmware_bridge.kernel import events as ev
from firmware_bridge.kernel import sysfs
from firmware_bridge.kernel.events import Capabilities
from firmware_bridge.pen import DeviceError, DeviceLink, not_permitted
from firmware_bridge.wire.drivers import HID_DRIVERS, UNSUPPORTED_PADS
from firmware_bridge.wire.hid_link import HidLink

DEVICES = Path("/dev")
RESCAN_S = 30


@dataclass(frozen=True)
class Node:
    """An event node with a position, or a signature pad's hidraw node.

    An event node tells its `usb_id` and `capabilities` only to a user who may open it.
    """

    path: str
    name: str
    is_pen: bool
    permitted: bool
    usb_id: str | None = None
    capabilities: Capabilities | None = None


def scan() -> list[Node]:
    """Return every node that could be signed on. One that vanishes meanwhile is left out."""
    if sys.platform != "linux":
        return []
    # Only nodes with a position are opened, so a keyboard is never mistaken for a forbidden pen.
    event_nodes = (
        _examine(path)
        for path in DEVICES.glob("input/event*")
        if sysfs.may_declare(path, "abs", ev.ABS_X, ev.ABS_MT_POSITION_X)
    )
    # The kernel may make an event node for a signature pad too, but that cannot wipe its screen.
    others = [node for node in event_nodes if node and node.usb_id not in HID_DRIVERS]
    return [*sorted(others, key=lambda node: (node.name, node.path)), *_pad_nodes()]


def _examine(path: Path) -> Node | None:
    from firmware_bridge.kernel.link import EventLink

    try:
        with closing(EventLink(str(path))) as link:
            device = link.device
    except PermissionError:
        is_pen = sysfs.may_declare(path, "key", ev.BTN_TOOL_PEN, ev.BTN_STYLUS)
        return Node(str(path), sysfs.input_name(path) or str(path), is_pen, permitted=False)
    except OSError:
        return None
    if not device.kind:
        return None
    return Node(str(path), device.name, device.is_pen, True, device.usb_id, device)


def _pad_nodes() -> Iterator[Node]:
    for usb_id, hidraw in sysfs.hid_devices():
        if usb_id in HID_DRIVERS and hidraw and (path := DEVICES / hidraw).exists():
            permitted = os.access(path, os.R_OK | os.W_OK, effective_ids=True)
            yield Node(str(path), HID_DRIVERS[usb_id].names[usb_id], True, permitted, usb_id)


def _node_stamps() -> Iterator[tuple[int, int]]:
    """These change when a node is made or its permissions are."""
    for path in [*DEVICES.glob("input/event*"), *DEVICES.glob("hidraw*")]:
        with suppress(OSError):
            facts = path.stat()
            yield facts.st_ino, facts.st_ctime_ns


def unreadable_pads() -> Iterator[tuple[str, str]]:
    """Yield the name of each known pad that is plugged in but has no node, and the reason."""
    for usb_id, hidraw in sysfs.hid_devices():
        if usb_id in HID_DRIVERS and not hidraw:
            yield (
                f"{HID_DRIVERS[usb_id].names[usb_id]} (USB {usb_id})",
                "has no hidraw node, since the kernel's wacom driver claims it and then gives up;"
                " install Penproof's udev rules and plug it in again",
            )
    for usb_id, product in sysfs.usb_devices():
        other_stu = product.startswith("STU-") and usb_id not in HID_DRIVERS and f"Wacom {product}"
        if name := UNSUPPORTED_PADS.get(usb_id) or UNSUPPORTED_PADS.get(usb_id[:4]) or other_stu:
            yield f"{name} (USB {usb_id})", "works only with its maker's SDK; use another pad"


def choose(wanted: str, nodes: list[Node]) -> Node | None:
    """Return the node that a device string means, and a pen before anything else."""
    found = [node for node in nodes if node.permitted and _matches(wanted, node)]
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
    # A node that cannot be opened may be the one.
    if form == "usb":
        return node.usb_id in (text.lower(), None)
    return node.capabilities.kind == "touch" if node.capabilities else not node.is_pen


def absence(wanted: str, nodes: list[Node]) -> DeviceError:
    """Return the reason why `choose` found nothing."""
    if sys.platform != "linux":
        return DeviceError("unsupported", "tablets can be read only on Linux; use signature files")
    for node in nodes:
        if not node.permitted and _matches(wanted, node):
            return not_permitted(node.name, node.path)
    if wanted.startswith("/") and Path(wanted).exists():
        return DeviceError(
            "unsupported",
            f"{wanted} is not a pen or touch screen; `penproof devices` lists those, and a serial"
            " port needs its protocol, as in topaz:/dev/ttyUSB0",
        )
    for name, reason in unreadable_pads():
        return DeviceError("unsupported", f"{name} {reason}")
    what = {"auto": "pen tablet", "touch": "touch screen"}.get(wanted, f"device matching {wanted}")
    others = "; `penproof devices` lists what else can be signed on" if nodes else ""
    return DeviceError("unplugged", f"no {what} is plugged in; check its cable{others}")


class Finder:
    """Opens the device that the settings name, again and again."""

    def __init__(self, settings: PenSettings) -> None:
        self._wanted = settings.device
        self._grab = settings.grab
        self._scan = lru_cache(maxsize=1)(lambda *_: scan())

    def connect(self) -> DeviceLink:
        """Return the open device. Raises DeviceError, or OSError if it goes away meanwhile."""
        # Opening a node wakes its device, so scan only after a change, or once in a while.
        nodes = self._scan(time.monotonic() // RESCAN_S, *_node_stamps())
        node = choose(self._wanted, nodes)
        if node is None:
            raise absence(self._wanted, nodes)
        if self._wanted == node.path:
            # Nodes are numbered anew at each plugging, so from now on go by identity.
            self._wanted = f"name:{node.name}"
        if node.usb_id in HID_DRIVERS:
            return HidLink(node.path, node.usb_id)
        from firmware_bridge.kernel.link import EventLink

        with ExitStack() as on_failure:
            link = on_failure.enter_context(closing(EventLink(node.path)))
            if link.device != node.capabilities:
                raise DeviceError("unplugged", f"{node.name} went away; check its cable")
            link.start(self._grab)
            on_failure.pop_all()
        return link
