"""A serial port, as a handshake needs it."""

import re
import time
from contextlib import suppress
from typing import Literal

from firmware_bridge.pen import Wait

Parity = Literal["none", "odd", "even"]

PARITIES = {"none": "N", "odd": "O", "even": "E"}
READ_BYTES = 4096
WRITE_TIMEOUT_S = 1.0
REPLY_S = 1.0


class SerialPort:
    def __init__(self, path: str, baud: int, parity: Parity, data_bits: int, wait: Wait) -> None:
        # Here, so that the decoders can be had without them.
        import termios

        import serial

        self.data_bits = data_bits
        self._wait = wait
        self._serial = serial.Serial(
            path, baud, timeout=0, write_timeout=WRITE_TIMEOUT_S, exclusive=True
        )
        # A virtual port carries whole bytes and refuses these. On a real one that refuses, the
        # data comes garbled, and that is reported.
        with suppress(termios.error):
            self._serial.parity = PARITIES[parity]
        with suppress(termios.error):
            self._serial.bytesize = data_bits
        # FTDI bridges otherwise hold bytes for 16 ms. Other drivers refuse, and the clock copes.
        with suppress(ValueError, NotImplementedError):
            self._serial.set_low_latency_mode(True)

    def set_baud(self, baud: int) -> None:
        if baud != self._serial.baudrate:
            self._serial.baudrate = baud

    def heed_clear_to_send(self) -> None:
        """Use RTS/CTS, by which a slow tablet holds back commands until it can take them."""
        self._serial.rtscts = True

    def send(self, command: bytes, then_wait_s: float = 0.0) -> None:
        self._serial.write(command)
        self._wait(then_wait_s, None)

    def ask(self, query: bytes, reply: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """Drain the line, send `query` and look for `reply`.

        A reply must end in CR or LF, or else in silence: some tablets leave the CR out.
        """
        self._serial.reset_input_buffer()
        self._serial.write(query)
        received, until = b"", time.monotonic() + REPLY_S
        while (left := until - time.monotonic()) > 0:
            self._wait(left, self.fileno())
            received = received[-READ_BYTES:] + self.read()
            if found := reply.search(received):
                return found
        return reply.search(received + b"\r")

    def read(self) -> bytes:
        return self._serial.read(READ_BYTES)

    def fileno(self) -> int:
        return self._serial.fileno()

    def close(self) -> None:
        self._serial.close()
