"""Framing for the binary protocols, in which only a packet's first byte has its top bit set."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator

from firmware_bridge.pen import DeviceError, Interruption, Report, Sample, Tablet

# Counts of broken packets, from which each sound one takes a little away.
LOSS = 4
GARBLED = 32
RECOVERY = 0.25

# Coordinates may run a little past the stated maximum; far past it they are noise.
OVERSHOOT = 1.1

_FRAGMENTS = re.compile(rb"[\x80-\xff][\x00-\x7f]*|[\x00-\x7f]+")


class Decoder(ABC):
    """Bytes become reports. It keeps count of how broken the line is."""

    def __init__(self, tablet: Tablet) -> None:
        self.tablet = tablet
        self._damage = 0.0

    @abstractmethod
    def decode(self, data: bytes, now: float) -> Iterator[Report]:
        """Raises DeviceError when the line carries little but noise."""

    def _sound(self) -> None:
        self._damage = max(0.0, self._damage - RECOVERY)

    def _broken(self, packets: float = 1) -> Iterator[Interruption]:
        self._damage += packets
        if self._damage >= GARBLED:
            raise DeviceError(
                "faulty",
                f"{self.tablet.name} sends garbled data; check baud, parity and data_bits, and"
                " that no serial console or second program reads the port",
            )
        if self._damage >= LOSS:
            yield Interruption.LOST


class PacketDecoder(Decoder):
    """Starts afresh at every sync byte."""

    def __init__(self, tablet: Tablet) -> None:
        super().__init__(tablet)
        self._packet = b""
        self._trailing = 0
        self._position = 0.0, 0.0

    @abstractmethod
    def _length(self, first_byte: int) -> int: ...

    @abstractmethod
    def _sample(self, packet: bytes, now: float) -> Sample | None:
        """None for a packet that is not about the pen."""

    def decode(self, data: bytes, now: float) -> Iterator[Report]:
        for fragment in _FRAGMENTS.findall(data):
            if fragment[0] & 0x80:
                if self._packet:
                    yield from self._broken()
                self._packet, self._trailing = fragment, 0
            elif self._packet:
                self._packet += fragment
            else:
                yield from self._skip(len(fragment))
            if self._packet and len(self._packet) >= (length := self._length(self._packet[0])):
                packet, self._packet = self._packet, b""
                yield from self._accept(self._sample(packet[:length], now))
                yield from self._skip(len(packet) - length)

    def _accept(self, sample: Sample | None) -> Iterator[Report]:
        if sample and max(sample.x, sample.y) > OVERSHOOT:
            yield from self._broken()
            return
        self._sound()
        if sample:
            self._position = sample.x, sample.y
            yield sample

    def _skip(self, count: int) -> Iterator[Interruption]:
        """Some models pad their packets, so only a packet's worth of stray bytes is damage."""
        packets, self._trailing = divmod(self._trailing + count, self._length(0x80))
        if packets:
            yield from self._broken(packets)

    def _out_of_range(self, now: float) -> Sample:
        return Sample(now, *self._position)
