"""Topaz signature pads. Serial, BSB and HID models send the same packets, and need no command."""

from collections.abc import Iterator

from firmware_bridge.pen import MM_PER_INCH, Report, Sample, Tablet, usb_model
from firmware_bridge.wire.hid_port import HidPort
from firmware_bridge.wire.packets import PacketDecoder
from firmware_bridge.wire.serial_port import SerialPort

MAXIMUM = 4095
COUNTS_PER_INCH = 410
# The real surface is some part of this square, and no pad says which.
SIDE_MM = MAXIMUM / COUNTS_PER_INCH * MM_PER_INCH
SYNC, NEAR, DOWN = 0x80, 0x40, 0x01
# The other kinds of packet hold the pad's identity, a command's reply, or pressure.
POSITION_KINDS = (0, 1, 4)
# Some pads add 0x20 to a HID report's count.
COUNT = 0x1F


def handshake(port: SerialPort) -> "TopazDecoder":
    return SevenBitDecoder() if port.data_bits == 7 else TopazDecoder()


def hid_handshake(port: HidPort) -> "HidDecoder":
    return HidDecoder(port.name, usb_model(port.name, port.usb_id))


class TopazDecoder(PacketDecoder):
    """A packet is a status, then x and y, each as a low byte and a high one."""

    low_bits = 7

    def __init__(self, name: str = "Topaz pad", model: str | None = None) -> None:
        super().__init__(
            Tablet(
                name, SIDE_MM, SIDE_MM, "mm", has_pressure=False, model=model, shape_is_certain=True
            )
        )

    def _length(self, first_byte: int) -> int:
        return 5

    def _sample(self, packet: bytes, now: float) -> Sample | None:
        status = packet[0]
        if status >> 2 & 7 not in POSITION_KINDS:
            return None
        x, y = ((packet[at + 1] << self.low_bits | packet[at]) & MAXIMUM for at in (1, 3))
        invalid = x == y == MAXIMUM
        if invalid and status & DOWN:
            return None
        if invalid or not status & (NEAR | DOWN):
            return self._out_of_range(now)
        return Sample(now, x / MAXIMUM, y / MAXIMUM, bool(status & DOWN))


class HidDecoder(TopazDecoder):
    """Takes one report at a time: a count, then that many bytes of the serial stream."""

    def decode(self, data: bytes, now: float) -> Iterator[Report]:
        return super().decode(data[1 : 1 + (data[0] & COUNT)], now)


def _widened(byte: int) -> int:
    if byte >> 4 != 3:
        return byte & 0x3F
    return SYNC | NEAR * (byte >> 2 & 1) | byte & (0x08 | DOWN)


class SevenBitDecoder(TopazDecoder):
    """With seven data bits there is no top bit to mark a packet's start.

    The one source has six bits in each coordinate byte, proximity in bit 2, and a test for
    0x30 to 0x3F. Those are taken to be the status bytes, since six bits would not fit in them.
    """

    low_bits = 6
    _as_eight_bits = bytes(_widened(byte & 0x7F) for byte in range(256))

    def decode(self, data: bytes, now: float) -> Iterator[Report]:
        return super().decode(data.translate(self._as_eight_bits), now)
