"""Wacom protocol IV: Digitizer II, ArtPad, PenPartner, Graphire and early Cintiq tablets."""

import re
from dataclasses import dataclass, replace

from firmware_bridge.pen import MM_PER_INCH, DeviceError, Sample, Tablet, surface
from firmware_bridge.wire.packets import PacketDecoder
from firmware_bridge.wire.serial_port import SerialPort

RESET_BAUDS = (38400, 19200, 9600)
MODEL_REPLY = re.compile(rb"~#([A-Z]{2}[ -~]*?) ?V(\d{1,2})\.(\d{1,2})[ -~]*\r")
RESOLUTION_REPLY = re.compile(rb"~R[0-9A-Fa-f]+,\d+,\d+,(\d{1,5}),(\d{1,5})\r")
SIZE_REPLY = re.compile(rb"~C(\d{1,5}),(\d{1,5})\r")
# Intuos and Intuos2 answer the same queries, and then send packets of another layout.
PROTOCOL_V_FAMILIES = ("GD", "XD")
IN_RANGE, STYLUS, EXTRA_PRESSURE_BIT, TIP = 0x40, 0x20, 0x04, 0x01


@dataclass(frozen=True)
class Wacom4Model:
    """What differs between models. A pair that is None is asked of the tablet."""

    pressure_bits: int = 8
    eraser_button: int = 4
    lines_per_inch: tuple[int, int] | None = None
    maxima: tuple[int, int] | None = None
    set_up: bytes = b"MU1\rOC1\r~M0\r~M1\rIT0\rIN0\rSR\rZF1\rST\r"


def model_of(name: str, rom: tuple[int, int]) -> Wacom4Model:
    family, number = name[:2], name[3:5]
    if family in ("PL", "DT"):
        density = 2540 if number == "71" else 508
        bits = 9 if number in ("55", "71", "80") else 8
        return Wacom4Model(bits, 4, (density, density), set_up=b"OC1\rIT0\rSR\rST\r")
    if family == "CT":
        return Wacom4Model(lines_per_inch=(1000, 1000), set_up=b"PH1\rST\r")
    if family == "ET":
        return Wacom4Model(9, eraser_button=8, lines_per_inch=(1016, 1016), maxima=(5103, 3711))
    return Wacom4Model(pressure_bits=7 if family == "UD" and rom <= (1, 2) else 8)


def handshake(port: SerialPort) -> "Wacom4Decoder | None":
    port.heed_clear_to_send()
    # The tablet may have been left at any rate. A reset brings it back to 9600.
    for baud in RESET_BAUDS:
        port.set_baud(baud)
        port.send(b"\r$", then_wait_s=0.25)
        port.send(b"\r#", then_wait_s=0.075)
    port.send(b"SP\r", then_wait_s=0.03)
    reply = port.ask(b"~#", MODEL_REPLY)
    if not reply:
        return None
    name = reply[1].decode().rstrip(",")
    if name.startswith(PROTOCOL_V_FAMILIES):
        raise DeviceError(
            "unsupported",
            f"Wacom {name} is an Intuos, which speaks protocol V; wacom4 reads protocol IV only",
        )
    model = model_of(name, (int(reply[2]), int(reply[3])))
    density = model.lines_per_inch or _ask_pair(port, b"~R\r", RESOLUTION_REPLY)
    maxima = model.maxima or _ask_pair(port, b"~C\r", SIZE_REPLY)
    if not maxima or not all(maxima):
        return None
    port.send(model.set_up)
    return Wacom4Decoder(name, replace(model, lines_per_inch=density), maxima)


def _ask_pair(port: SerialPort, query: bytes, pattern: re.Pattern[bytes]) -> tuple[int, int] | None:
    reply = port.ask(query, pattern)
    return (int(reply[1]), int(reply[2])) if reply else None


class Wacom4Decoder(PacketDecoder):
    def __init__(self, name: str, model: Wacom4Model, maxima: tuple[int, int]) -> None:
        per_mm = (lines / MM_PER_INCH for lines in model.lines_per_inch or (0, 0))
        size = surface(*maxima, *per_mm)
        super().__init__(Tablet(f"Wacom {name}", *size, model=f"Wacom {name}"))
        self._model = model
        self._maxima = maxima

    def _length(self, first_byte: int) -> int:
        return 7

    def _sample(self, packet: bytes, now: float) -> Sample:
        if not packet[0] & IN_RANGE:
            return self._out_of_range(now)
        x = ((packet[0] & 3) << 14 | packet[1] << 7 | packet[2]) / self._maxima[0]
        y = ((packet[3] & 3) << 14 | packet[4] << 7 | packet[5]) / self._maxima[1]
        buttons = packet[3] >> 3
        if not packet[0] & STYLUS or buttons & self._model.eraser_button:
            return Sample(now, x, y)
        # Nine bits, the top one a sign; narrower models leave the low ones unused.
        nine = (packet[6] ^ 0x40) << 2 | (packet[3] & EXTRA_PRESSURE_BIT) >> 1
        nine |= (packet[0] & EXTRA_PRESSURE_BIT) >> 2
        bits = self._model.pressure_bits
        return Sample(now, x, y, bool(buttons & TIP), (nine >> 9 - bits) / (2**bits - 1))
