"""Topaz serial and BSB signature pads, which take no commands and state no size."""

from firmware_bridge.pen import Sample, Tablet
from firmware_bridge.wire.packets import PacketDecoder
from firmware_bridge.wire.port import Port

BAUDS = (19200,)
MAXIMUM = 4095
NEAR, DOWN = 0x40, 0x01


def handshake(port: Port) -> "TopazDecoder":
    return TopazDecoder()


class TopazDecoder(PacketDecoder):
    def __init__(self) -> None:
        super().__init__(Tablet("Topaz pad", MAXIMUM, MAXIMUM, "device", has_pressure=False))

    def _length(self, first_byte: int) -> int:
        return 5

    def _sample(self, packet: bytes, now: float) -> Sample:
        if not packet[0] & (NEAR | DOWN):
            return self._out_of_range(now)
        x, y = packet[2] << 7 | packet[1], packet[4] << 7 | packet[3]
        return Sample(now, x / MAXIMUM, y / MAXIMUM, bool(packet[0] & DOWN))
