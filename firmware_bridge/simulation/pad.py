"""A serial pad on a pseudo-terminal, for trying a kiosk with no hardware. POSIX only."""

import os
import random
import select
import shutil
import tempfile
import threading
import time
from pathlib import Path
from typing import Self

from firmware_bridge.signature import Signature
from firmware_bridge.simulation.firmware import FIRMWARE
from firmware_bridge.simulation.motion import Timing

POLL_S = 0.02
OUTPUT_SPEED = 5  # In the list that tcgetattr gives.


class SimulatedPad:
    """Answers its protocol's handshake, and garbles everything while the host's rate is wrong.

    `device` is the string for `--device`. It stays valid across `unplug` and `plug`.
    """

    def __init__(self, protocol: str = "line", baud: int | None = None) -> None:
        self.firmware = FIRMWARE[protocol](baud) if baud else FIRMWARE[protocol]()
        self.path = Path(tempfile.mkdtemp(prefix="penproof-pad-")) / "tty"
        self.device = f"{protocol}:{self.path}"
        self.heard = b""
        self._noise = random.Random(0)
        self._plugged = False
        self.plug()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()
        shutil.rmtree(self.path.parent)

    def plug(self) -> None:
        import tty

        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.streaming = self.firmware.start is None
        self._plugged = True
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.path.symlink_to(os.ttyname(self._slave))

    def unplug(self) -> None:
        if self._plugged:
            self._plugged = False
            self._listener.join()
            self.path.unlink()
            os.close(self._master)
            os.close(self._slave)

    def sign(self, signature: Signature, paced: bool = True, timing: Timing | None = None) -> None:
        """Send a signature in real time. Only the line protocol keeps its timing when not paced."""
        started = time.monotonic()
        for t, packet in self.firmware.packets(signature, timing or Timing(rate_hz=133)):
            if paced:
                time.sleep(max(0.0, started + t - time.monotonic()))
            if self.streaming:
                self.send(packet)

    def send(self, data: bytes, then_wait_s: float = 0.0) -> None:
        """Put bytes on the line."""
        if not self._rates_agree():
            data = self._noise.randbytes(len(data))
        while data:
            data = data[os.write(self._master, data) :]
        if then_wait_s:
            time.sleep(then_wait_s)

    def _rates_agree(self) -> bool:
        import termios

        speed = termios.tcgetattr(self._slave)[OUTPUT_SPEED]
        return bool(speed == getattr(termios, f"B{self.firmware.baud}"))

    def _listen(self) -> None:
        while self._plugged:
            if select.select([self._master], [], [], POLL_S)[0]:
                for byte in os.read(self._master, 256):
                    self.heard += bytes([byte])
                    self._obey()

    def _obey(self) -> None:
        for command, streaming in ((self.firmware.start, True), (self.firmware.stop, False)):
            if command and self.heard.endswith(command):
                self.streaming = streaming
        for query, reply in self.firmware.replies.items():
            if self.heard.endswith(query):
                self.send(reply)
