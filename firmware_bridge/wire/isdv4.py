"""Wacom ISDV4, also called W8001: the digitiser of serial tablet PCs and pen displays."""

import re

from firmware_bridge.pen import Sample, Tablet, surface
from firmware_bridge.wire.packets import PacketDecoder
from firmware_bridge.wire.serial_port import SerialPort

STOP, START, PEN_QUERY = b"0", b"1", b"*"
REPLY = re.compile(rb"[\xc0-\xff][\x00-\x7f]{10}")
UNITS_PER_MM = 100
IS_REPLY, IN_RANGE, IS_TOUCH, ERASER, TIP = 0x40, 0x20, 0x10, 0x04, 0x01


def handshake(port: SerialPort) -> "Isdv4Decoder | None":
    port.send(STOP, then_wait_s=0.25)
    # At the wrong rate a reply can parse, so it must make sense and come the same way twice.
    first = port.ask(PEN_QUERY, REPLY)
    if not first or not _plausible(*_fields(first[0])):
        return None
    second = port.ask(PEN_QUERY, REPLY)
    if not second or second[0] != first[0]:
        return None
    port.send(START)
    return Isdv4Decoder(*_fields(first[0]))


def _plausible(max_x: int, max_y: int, max_pressure: int) -> bool:
    return min(max_x, max_y) >= 2000 and 1 / 3 < max_x / max_y < 3 and max_pressure >= 63


def _fields(packet: bytes) -> tuple[int, int, int]:
    return (
        packet[1] << 9 | packet[2] << 2 | packet[6] >> 5 & 3,
        packet[3] << 9 | packet[4] << 2 | packet[6] >> 3 & 3,
        (packet[6] & 7) << 7 | packet[5],
    )


class Isdv4Decoder(PacketDecoder):
    def __init__(self, max_x: int, max_y: int, max_pressure: int) -> None:
        size = surface(max_x, max_y, UNITS_PER_MM, UNITS_PER_MM)
        super().__init__(Tablet("Wacom ISDV4 pen", *size))
        self._maxima = max_x, max_y, max_pressure
        self._erasing: bool | None = None  # None while out of range.

    def _length(self, first_byte: int) -> int:
        # A touch packet has 5, 7 or 13 bytes. Its first 5 are taken and the rest skipped.
        return 11 if first_byte & IS_REPLY else 5 if first_byte & IS_TOUCH else 9

    def _sample(self, packet: bytes, now: float) -> Sample | None:
        flags = packet[0]
        if flags & (IS_REPLY | IS_TOUCH):
            return None
        if not flags & IN_RANGE:
            self._erasing = None
            return self._out_of_range(now)
        # The same bit is the second side button, unless it has been set since entering range.
        self._erasing = bool(flags & ERASER) and self._erasing is not False
        x, y, pressure = (a / b for a, b in zip(_fields(packet), self._maxima, strict=True))
        return (
            Sample(now, x, y) if self._erasing else Sample(now, x, y, bool(flags & TIP), pressure)
        )
