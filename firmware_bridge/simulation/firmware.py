"""The device's side of each protocol that Penproof speaks itself."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count

import numpy as np

from firmware_bridge.capture.segmenter import all_ink
from firmware_bridge.pen import Sample
from firmware_bridge.signature import Signature
from firmware_bridge.simulation.motion import SURFACE_MM, Timing, pen_samples
from firmware_bridge.wire import isdv4, line, stu, topaz, wacom4
from firmware_bridge.wire.packets import Decoder

WIDTH_MM, HEIGHT_MM = SURFACE_MM
MAX_X, MAX_Y = round(WIDTH_MM * 100), round(HEIGHT_MM * 100)
TOPAZ_PER_MM = 410 / 25.4


class Firmware(ABC):
    @abstractmethod
    def packet(self, sample: Sample) -> bytes: ...

    @abstractmethod
    def decoder(self) -> Decoder:
        """The decoder that a handshake with this device gives."""

    def packets(self, signature: Signature, timing: Timing) -> list[tuple[float, bytes]]:
        """Each packet, with the time at which it reaches the host."""
        samples = pen_samples(signature, timing.rate_hz)
        arrivals = timing.arrivals(np.array([sample.t for sample in samples])).tolist()
        return list(zip(arrivals, map(self.packet, samples), strict=True))

    def captured(self, signature: Signature, timing: Timing) -> Signature:
        """Return the signature after the real decoder and segmenter have had it."""
        decoder, packets = self.decoder(), self.packets(signature, timing)
        return all_ink(decoder.tablet, (r for t, data in packets for r in decoder.decode(data, t)))


class SerialFirmware(Firmware):
    """`replies` maps a query to its answer. Packets flow between `start` and `stop`, if any."""

    baud: int
    replies: Mapping[bytes, bytes]
    start: bytes | None = None
    stop: bytes | None = None


class Isdv4(SerialFirmware):
    start, stop = b"1", b"0"

    def __init__(self, baud: int = 19200) -> None:
        self.baud = baud
        self.replies = {b"*": self._pack(0xC0, MAX_X, MAX_Y, 1023) + b"\x00\x01"}

    def packet(self, sample: Sample) -> bytes:
        x, y = round(sample.x * MAX_X), round(sample.y * MAX_Y)
        return self._pack(0xA0 | sample.tip, x, y, round(sample.pressure * 1023))

    @staticmethod
    def _pack(flags: int, x: int, y: int, pressure: int) -> bytes:
        low_bits = x % 4 * 32 + y % 4 * 8 + pressure // 128
        position = *divmod(x // 4, 128), *divmod(y // 4, 128)
        return bytes([flags, *position, pressure % 128, low_bits, 0, 0])

    def decoder(self) -> Decoder:
        return isdv4.Isdv4Decoder(MAX_X, MAX_Y, 1023)


class Wacom4(SerialFirmware):
    start, stop = b"ST\r", b"SP\r"

    def __init__(self, baud: int = 9600) -> None:
        self.baud = baud
        self.replies = {
            b"~#": b"~#UD-0608-R00 V1.4-4\r",
            b"~R\r": b"~RE202C900,002,02,2540,2540\r",
            b"~C\r": b"~C%d,%d\r" % (MAX_X, MAX_Y),
        }

    def packet(self, sample: Sample) -> bytes:
        x_top, x = divmod(round(sample.x * MAX_X), 2**14)
        y_top, y = divmod(round(sample.y * MAX_Y), 2**14)
        signed, low_bit = divmod(round(sample.pressure * 255) - 128, 2)
        first, fourth = 0xE0 + 8 * sample.tip + x_top, 8 * sample.tip + 4 * low_bit + y_top
        return bytes([first, *divmod(x, 128), fourth, *divmod(y, 128), signed % 128])

    def decoder(self) -> Decoder:
        model = wacom4.Wacom4Model(lines_per_inch=(2540, 2540))
        return wacom4.Wacom4Decoder("UD-0608-R00", model, (MAX_X, MAX_Y))


class Topaz(SerialFirmware):
    def __init__(self, baud: int = 19200) -> None:
        self.baud = baud
        self.replies = {}

    def packet(self, sample: Sample) -> bytes:
        x_high, x_low = divmod(round(sample.x * WIDTH_MM * TOPAZ_PER_MM), 128)
        y_high, y_low = divmod(round(sample.y * HEIGHT_MM * TOPAZ_PER_MM), 128)
        return bytes([0xC0 | sample.tip, x_low, x_high, y_low, y_high])

    def decoder(self) -> Decoder:
        return topaz.TopazDecoder()


class Line(SerialFirmware):
    def __init__(self, baud: int = 115200) -> None:
        self.baud = baud
        self.replies = {b"?\n": b"PENPROOF 1 %d %d 1023 %g %g\n" % (MAX_X, MAX_Y, *SURFACE_MM)}
        self._count = 0
        self._t = self._started = 0.0

    def packet(self, sample: Sample) -> bytes:
        # Each signature's times begin at 0, but the pad's clock runs on.
        if sample.t + self._started < self._t:
            self._started = self._t + 0.5
        self._t = sample.t + self._started
        self._count += 1
        pressure = max(round(sample.pressure * 1023), sample.tip)
        position = round(sample.x * MAX_X), round(sample.y * MAX_Y)
        values = self._count % 256, round(self._t * 1e6) % 2**32, *position, pressure
        fields = b"%d %d %d %d %d" % values
        return b"%s*%02X\n" % (fields, line.checksum(fields))

    def decoder(self) -> Decoder:
        return line.LineDecoder(MAX_X, MAX_Y, 1023, *SURFACE_MM)


class TopazHid(Firmware):
    def packet(self, sample: Sample) -> bytes:
        return b"\x05" + Topaz().packet(sample) + b"\x08\x4c"

    def decoder(self) -> Decoder:
        return topaz.HidDecoder()


class Stu(Firmware):
    """An STU-540's reports, on a surface as large as the other simulated ones."""

    capability = struct.pack(">B5HBH3x", 0x09, MAX_X, MAX_Y, 1023, 800, 480, 200, 2540)

    def __init__(self, with_clock: bool = True) -> None:
        self.with_clock = with_clock
        self._sequence = count()

    def packet(self, sample: Sample) -> bytes:
        flags = 0x8000 + 0x1000 * sample.tip + round(sample.pressure * 1023)
        pen = struct.pack(">3H", flags, round(sample.x * MAX_X), round(sample.y * MAX_Y))
        clock = struct.pack(">2H", round(sample.t * 1000) % 2**16, next(self._sequence) % 2**16)
        return b"\x34" + pen + clock if self.with_clock else b"\x01" + pen

    def decoder(self) -> Decoder:
        return stu.StuDecoder("056a:00a8", [MAX_X, MAX_Y, 1023], 2540)


HID_FIRMWARE: dict[str, Callable[[], Firmware]] = {
    "topaz-hid": TopazHid,
    "stu": Stu,
    "stu-without-clock": partial(Stu, with_clock=False),
}
FIRMWARE: dict[str, type[Isdv4 | Wacom4 | Topaz | Line]] = {
    "isdv4": Isdv4,
    "wacom4": Wacom4,
    "topaz": Topaz,
    "line": Line,
}


def through_serial(signature: Signature, protocol: str, timing: Timing | None = None) -> Signature:
    """Return the signature as a kiosk would capture it from a serial pad."""
    return FIRMWARE[protocol]().captured(signature, timing or Timing())
