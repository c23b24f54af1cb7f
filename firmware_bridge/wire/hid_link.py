"""An open HID signature pad."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from firmware_bridge.pen import DeviceError, Interruption, Report, busy
from firmware_bridge.wire.drivers import HID_DRIVERS
from firmware_bridge.wire.hid_port import HidPort

# hidraw keeps this many reports for a reader, and drops later ones without a word.
QUEUE_LENGTH = 63


class HidLink:
    def __init__(self, path: str, usb_id: str) -> None:
        self._driver = HID_DRIVERS[usb_id]
        name = self._driver.names[usb_id]
        try:
            self._port = HidPort(path, usb_id, name)
        except BlockingIOError:
            raise busy(name) from None
        with ExitStack() as on_failure, self._explained():
            on_failure.enter_context(closing(self._port))
            decoder = self._driver.handshake(self._port)
            if decoder is None:
                raise DeviceError("faulty", f"{name} describes itself in a way that makes no sense")
            self._decoder, self.tablet = decoder, decoder.tablet
            self.wipe(then_ink=False)  # A program that was killed may have left a signature on it.
            on_failure.pop_all()

    def fileno(self) -> int:
        return self._port.fileno()

    def read(self) -> list[Report]:
        arrived, now = list(iter(self._port.read, b"")), time.monotonic()
        reports = [report for data in arrived for report in self._decoder.decode(data, now)]
        return [Interruption.LOST, *reports] if len(arrived) >= QUEUE_LENGTH else reports

    def wipe(self, then_ink: bool) -> None:
        if self._driver.wipe:
            with self._explained():
                self._driver.wipe(self._port, then_ink)

    def close(self) -> None:
        with suppress(OSError, DeviceError):  # An unplugged pad has no power to show anything.
            self.wipe(then_ink=False)
        self._port.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BrokenPipeError, TimeoutError):
            message = f"{self._port.name} refused a command; unplug it and plug it in again"
            raise DeviceError("faulty", message) from None
