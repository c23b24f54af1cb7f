"""Everything plugged in that might take a signature."""

from dataclasses import dataclass
from typing import Literal

from firmware_bridge.capture.discovery import Node, choose, scan, unreadable_pads
from firmware_bridge.pen import not_permitted
from firmware_bridge.wire.drivers import SERIAL_DRIVERS


@dataclass(frozen=True)
class FoundDevice:
    """`device` is the string that selects it, and `note` says what is still needed to use it."""

    kind: Literal["pen", "pad", "touch", "pointer", "serial", "not-permitted", "unsupported"]
    name: str
    device: str | None = None
    path: str | None = None
    width_mm: float | None = None
    height_mm: float | None = None
    pressure: bool | None = None
    default: bool = False
    note: str | None = None


def inventory() -> list[FoundDevice]:
    """List the devices. No signature pad or serial port is opened, since one may be in use."""
    from serial.tools.list_ports import comports

    nodes = scan()
    default = choose("auto", nodes)
    protocols = f"PROTOCOL is one of {', '.join(SERIAL_DRIVERS)}"
    return [
        *(_described(node, node is default) for node in nodes),
        *(
            FoundDevice("serial", p.description, f"PROTOCOL:{p.device}", p.device, note=protocols)
            for p in comports()
        ),
        *(FoundDevice("unsupported", name, note=f"it {why}") for name, why in unreadable_pads()),
    ]


def _described(node: Node, default: bool) -> FoundDevice:
    name, device, path = node.name, f"name:{node.name}", node.path
    if not node.permitted:
        return FoundDevice("not-permitted", name, path=path, note=str(not_permitted("it", path)))
    if not (node.capabilities and (kind := node.capabilities.kind)):
        return FoundDevice("pad", name, device, path, default=default)
    tablet = node.capabilities.tablet
    width, height = (
        round(side, 1) if tablet.unit == "mm" else None for side in (tablet.width, tablet.height)
    )
    return FoundDevice(kind, name, device, path, width, height, tablet.has_pressure, default)
