"""Everything plugged in that might take a signature."""

from dataclasses import dataclass
from typing import Literal

from firmware_bridge.kernel.discovery import Node, choose, scan, unsupported_pads


@dataclass(frozen=True)
class Entry:
    """`device` is the string that selects it; a serial port's still needs its protocol."""

    kind: Literal["pen", "touch", "pointer", "serial", "not-permitted", "unsupported"]
    name: str
    device: str | None = None
    path: str | None = None
    width_mm: float | None = None
    height_mm: float | None = None
    pressure: bool | None = None
    default: bool = False


def inventory() -> list[Entry]:
    from serial.tools.list_ports import comports

    nodes = scan()
    default = choose("auto", nodes)
    return [
        *(_entry(node, node is default) for node in nodes),
        *(Entry("serial", p.description, f"PROTOCOL:{p.device}", p.device) for p in comports()),
        *(Entry("unsupported", name) for name in unsupported_pads()),
    ]


def _entry(node: Node, default: bool) -> Entry:
    if node.device is None or node.device.kind is None:
        return Entry("not-permitted", node.name, path=node.path)
    tablet = node.device.tablet
    width, height = (
        round(side, 1) if tablet.unit == "mm" else None for side in (tablet.width, tablet.height)
    )
    device = f"name:{node.name}"
    return Entry(
        node.device.kind, node.name, device, node.path, width, height, tablet.has_pressure, default
    )
