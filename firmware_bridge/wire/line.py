"""Penproof's own text protocol, for a home-made pad. docs/devices.md specifies it."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import xor

from firmware_bridge.pen import DeviceError, Interruption, Report, Sample, Tablet, surface
from firmware_bridge.wire.packets import LOSS, Decoder
from firmware_bridge.wire.serial_port import SerialPort

VERSION = 1
QUERY = b"?\n"
# Opening the port resets many boards, which then take up to two seconds to start.
QUERIES = 3
GREETING = re.compile(rb"PENPROOF (\d{1,4})( [ -~]*)?[\r\n]")
DESCRIPTION = re.compile(rb" ([1-9]\d{0,8})" * 3 + rb" (\d{1,4}(?:\.\d{1,6})?)" * 2 + rb" *")
SAMPLE = re.compile(rb"(\d{1,3} \d{1,10} \d{1,9} \d{1,9} \d{1,9})\*([0-9A-Fa-f]{1,2})\r?")
MAX_LINE_BYTES = 80
USUAL_LINE_BYTES = 32


def checksum(fields: bytes) -> int:
    return reduce(xor, fields, 0)


def handshake(port: SerialPort) -> "LineDecoder | None":
    greeting = next(filter(None, (port.ask(QUERY, GREETING) for _ in range(QUERIES))), None)
    if greeting and int(greeting[1]) > VERSION:
        version = int(greeting[1])
        raise DeviceError(
            "unsupported",
            f"the pad speaks line protocol {version}, and this Penproof only {VERSION}; upgrade it",
        )
    fields = greeting and DESCRIPTION.fullmatch(greeting[2] or b"")
    return LineDecoder(*map(float, fields.groups())) if fields else None


class LineDecoder(Decoder):
    def __init__(
        self, max_x: float, max_y: float, max_pressure: float, width_mm: float, height_mm: float
    ) -> None:
        per_mm = (max_x / width_mm, max_y / height_mm) if width_mm and height_mm else (0, 0)
        size = surface(max_x, max_y, *per_mm)
        super().__init__(Tablet("Line-protocol pad", *size, has_pressure=max_pressure > 1))
        self._maxima = max_x, max_y, max_pressure
        self._partial = b""
        self._previous: tuple[int, int] | None = None  # Count and microseconds.
        self._t = 0.0

    def decode(self, data: bytes, now: float) -> Iterator[Report]:
        *lines, self._partial = (self._partial + data).split(b"\n")
        if len(self._partial) > MAX_LINE_BYTES:
            yield from self._broken(len(self._partial) / USUAL_LINE_BYTES)
            self._partial = b""
        for line in lines:
            found = SAMPLE.fullmatch(line)
            if found and checksum(found[1]) == int(found[2], 16):
                self._sound()
                yield from self._sample(*map(int, found[1].split()))
            elif line.strip() and not line.startswith((b"#", b"PENPROOF")):
                yield from self._broken(max(1, len(line) / USUAL_LINE_BYTES))

    def _sample(self, count: int, micros: int, x: int, y: int, pressure: int) -> Iterator[Report]:
        if self._previous:
            if (count - self._previous[0] - 1) % 256 >= LOSS:
                yield Interruption.LOST
            self._t += (micros - self._previous[1]) % 2**32 / 1e6
        self._previous = count, micros
        max_x, max_y, max_pressure = self._maxima
        yield Sample(self._t, x / max_x, y / max_y, pressure > 0, pressure / max_pressure)
