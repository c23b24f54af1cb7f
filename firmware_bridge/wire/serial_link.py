"""An open serial pad."""

import errno
import termios
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from firmware_bridge.capture.settings import PenSettings
from firmware_bridge.pen import DeviceError, Report, Wait, busy, not_permitted
from firmware_bridge.wire.drivers import SERIAL_DRIVERS
from firmware_bridge.wire.serial_port import SerialPort


class SerialLink:
    def __init__(self, settings: PenSettings, wait: Wait) -> None:
        protocol, _, self._path = settings.device.partition(":")
        driver = SERIAL_DRIVERS[protocol]
        bauds = (settings.baud,) if settings.baud else driver.bauds
        parity = settings.parity or driver.parity
        with self._explained(), ExitStack() as on_failure:
            self._port = SerialPort(self._path, bauds[0], parity, settings.data_bits, wait)
            on_failure.enter_context(closing(self._port))
            for baud in bauds:
                self._port.set_baud(baud)
                if decoder := driver.handshake(self._port):
                    self._decoder, self.tablet = decoder, decoder.tablet
                    on_failure.pop_all()
                    return
        raise DeviceError(
            "faulty",
            f"no {protocol} pad answers on {self._path} at {' or '.join(map(str, bauds))} baud;"
            " check its power, the protocol and baud, and that no serial console uses the port",
        )

    def fileno(self) -> int:
        return self._port.fileno()

    def read(self) -> list[Report]:
        with self._explained():
            return list(self._decoder.decode(self._port.read(), time.monotonic()))

    def wipe(self, then_ink: bool) -> None:
        pass

    def close(self) -> None:
        self._port.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error, ValueError) as error:
            raise _explain(self._path, error) from None


def _explain(path: str, error: Exception) -> DeviceError:
    # pyserial reports a port that it cannot configure with the real error only as the context.
    cause = error.__context__ if isinstance(error.__context__, termios.error) else error
    number = cause.args[0] if cause.args else None
    if number in (errno.EACCES, errno.EPERM):
        return not_permitted("the serial port", path)
    if number in (errno.EAGAIN, errno.EBUSY):
        return busy(path)
    if number in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return DeviceError("unplugged", f"nothing is plugged in at {path}; check the pad's cable")
    if number in (errno.ENOTTY, errno.EISDIR, errno.EINVAL) or isinstance(error, ValueError):
        return DeviceError("unsupported", f"{path} is not a serial port that takes these settings")
    return DeviceError(
        "unplugged",
        f"{path} hung up: the pad was unplugged, or a serial console or second program reads it",
    )
