"""Wacom STU signature pads. Pen data comes unasked, and commands are feature reports."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from firmware_bridge.pen import (
    MM_PER_INCH,
    Interruption,
    Report,
    Sample,
    Tablet,
    surface,
    usb_model,
)
from firmware_bridge.wire.hid_port import HidPort
from firmware_bridge.wire.packets import LOSS, OVERSHOOT, Decoder

NAMES = {
    "056a:00a1": "Wacom STU-500",
    "056a:00a2": "Wacom STU-300",
    "056a:00a3": "Wacom STU-520",
    "056a:00a4": "Wacom STU-430",
    "056a:00a5": "Wacom STU-530",
    "056a:00a6": "Wacom STU-430V",
    "056a:00a8": "Wacom STU-540",
}
MODELS_WITH_A_CLOCK = ("056a:00a4", "056a:00a5", "056a:00a6", "056a:00a8")

# Input reports. The second has one more word, which may be a time or a count, and is not used.
PEN, PEN_WITH_OPTION, PEN_WITH_CLOCK = 0x01, 0x30, 0x34
# Feature reports.
CAPABILITY, CLEAR_SCREEN, INKING, PEN_DATA_MODE = 0x09, 0x20, 0x21, 0x32
MODE_WITH_CLOCK = 3

# Maximum x, y and pressure, and counts an inch. The screen's size and the rate are skipped.
CAPABILITY_FIELDS = struct.Struct(">xHHH5xH3x")
PEN_FIELDS = struct.Struct(">xHHH")  # Flags above pressure, x, y.
CLOCK_FIELDS = struct.Struct(">7xHH")  # Milliseconds, sequence.
IN_RANGE, TIP, PRESSURE = 0x8000, 0x1000, 0x0FFF
# A step of the pad's clock that differs from the host's by more has wrapped or started again.
CLOCK_TOLERANCE_S = 1.0


def handshake(port: HidPort) -> "StuDecoder | None":
    # The oldest models leave out the counts an inch.
    reply = port.get_feature(CAPABILITY, CAPABILITY_FIELDS.size)
    *maxima, per_inch = CAPABILITY_FIELDS.unpack(reply.ljust(CAPABILITY_FIELDS.size, b"\0"))
    if not all(maxima):
        return None
    if port.usb_id in MODELS_WITH_A_CLOCK:
        with suppress(BrokenPipeError):  # If it refuses, the host's clock will do.
            port.set_feature(PEN_DATA_MODE, MODE_WITH_CLOCK)
    return StuDecoder(port.usb_id, maxima, per_inch)


def wipe(port: HidPort, then_ink: bool) -> None:
    port.set_feature(INKING, then_ink)
    port.set_feature(CLEAR_SCREEN, 0)


class StuDecoder(Decoder):
    """Takes one whole report at a time."""

    def __init__(self, usb_id: str, maxima: list[int], per_inch: int) -> None:
        self._max_x, self._max_y, self._max_pressure = maxima
        name, per_mm = NAMES[usb_id], per_inch / MM_PER_INCH
        size = surface(self._max_x, self._max_y, per_mm, per_mm)
        super().__init__(Tablet(name, *size, model=usb_model(name, usb_id), shape_is_certain=True))
        self._last = Sample(0.0, 0.0, 0.0)
        self._last_clock: tuple[float, int, int] | None = None  # Host's time and CLOCK_FIELDS.

    def decode(self, data: bytes, now: float) -> Iterator[Report]:
        if data[0] not in (PEN, PEN_WITH_OPTION, PEN_WITH_CLOCK):
            return
        if len(data) < (CLOCK_FIELDS if data[0] == PEN_WITH_CLOCK else PEN_FIELDS).size:
            yield from self._broken()
            return
        t = now
        if data[0] == PEN_WITH_CLOCK:
            t, missed = self._tick(now, *CLOCK_FIELDS.unpack_from(data))
            if missed >= LOSS and self._last.tip:
                yield Interruption.LOST
        flags, x, y = PEN_FIELDS.unpack_from(data)
        x, y, pressure = x / self._max_x, y / self._max_y, (flags & PRESSURE) / self._max_pressure
        if not flags & IN_RANGE:
            self._last = Sample(t, self._last.x, self._last.y)
        elif max(x, y) > OVERSHOOT:
            yield from self._broken()
            return
        else:
            self._last = Sample(t, x, y, bool(flags & TIP), pressure)
        self._sound()
        yield self._last

    def _tick(self, now: float, milliseconds: int, sequence: int) -> tuple[float, int]:
        """The time of a report by the pad's own clock, and how many went missing before it."""
        before, self._last_clock = self._last_clock, (now, milliseconds, sequence)
        if before is None:
            return now, 0
        by_host, by_pad = now - before[0], (milliseconds - before[1]) % 2**16 / 1000
        step = by_pad if abs(by_pad - by_host) < CLOCK_TOLERANCE_S else by_host
        return self._last.t + step, (sequence - before[2]) % 2**16 - 1
