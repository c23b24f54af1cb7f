"""The table of drivers. A new pad is one module in this package and one row here.

A row's handshake gets the open port and returns the pad's decoder, or None if nothing answers.
A HID pad also needs its USB id in the package's udev rules; a test compares the two.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from firmware_bridge.wire import isdv4, line, stu, topaz, wacom4
from firmware_bridge.wire.hid_port import HidPort
from firmware_bridge.wire.packets import Decoder
from firmware_bridge.wire.serial_port import Parity, SerialPort


class SerialDriver(NamedTuple):
    """Chosen by `PROTOCOL:PORT`. Each rate is tried in turn."""

    handshake: Callable[[SerialPort], Decoder | None]
    bauds: tuple[int, ...]
    parity: Parity = "none"


class HidDriver(NamedTuple):
    """Chosen by USB id. `wipe` is for a pad that has a screen of its own."""

    handshake: Callable[[HidPort], Decoder | None]
    names: Mapping[str, str]
    wipe: Callable[[HidPort, bool], None] | None = None


DRIVERS: dict[str, SerialDriver | HidDriver] = {
    "isdv4": SerialDriver(isdv4.handshake, (19200, 38400)),
    "wacom4": SerialDriver(wacom4.handshake, (9600,)),
    "topaz": SerialDriver(topaz.handshake, (19200,), "odd"),
    "line": SerialDriver(line.handshake, (115200,)),
    "topaz-hid": HidDriver(topaz.hid_handshake, {"06a8:0043": "Topaz HID pad"}),
    "stu": HidDriver(stu.handshake, stu.NAMES, stu.wipe),
}

# Pads with no published protocol, by USB vendor or vendor:product.
UNSUPPORTED_PADS = {"056a:00a9": "Wacom STU-541", "2133": "signotec pad"}

SERIAL_DRIVERS = {name: row for name, row in DRIVERS.items() if isinstance(row, SerialDriver)}
HID_DRIVERS = {
    usb_id: row for row in DRIVERS.values() if isinstance(row, HidDriver) for usb_id in row.names
}
