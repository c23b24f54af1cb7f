"""An open serial pad."""

import errno
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from firmware_bridge.capture.settings import PenSettings
from firmware_bridge.pen import DeviceError, Report, Wait
from firmware_bridge.wire import isdv4, line, topaz, wacom4
from firmware_bridge.wire.packets import Decoder
from firmware_bridge.wire.port import Port

# For each protocol: the rates to try, and its handshake, which gives None if nothing answers.
PROTOCOLS: dict[str, tuple[tuple[int, ...], Callable[[Port], Decoder | None]]] = {
    "isdv4": (isdv4.BAUDS, isdv4.handshake),
    "wacom4": (wacom4.BAUDS, wacom4.handshake),
    "topaz": (topaz.BAUDS, topaz.handshake),
    "line": (line.BAUDS, line.handshake),
}


class SerialLink:
    def __init__(self, settings: PenSettings, wait: Wait) -> None:
        protocol, _, self._path = settings.device.partition(":")
        usual_bauds, handshake = PROTOCOLS[protocol]
        bauds = (settings.baud,) if settings.baud else usual_bauds
        with self._explained(), ExitStack() as on_failure:
            self._port = Port(self._path, bauds[0], settings.parity, wait)
            on_failure.enter_context(closing(self._port))
            for baud in bauds:
                self._port.set_baud(baud)
                if decoder := handshake(self._port):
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
        return DeviceError(
            "not-permitted",
            f"this user may not open {path}; add it to the dialout group"
            " (sudo usermod -aG dialout $USER) and log in again",
        )
    if number in (errno.EAGAIN, errno.EBUSY):
        return DeviceError(
            "busy", f"another program, such as a running `penproof serve`, holds {path}; stop it"
        )
    if number in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return DeviceError("unplugged", f"nothing is plugged in at {path}; check the pad's cable")
    if number in (errno.ENOTTY, errno.EISDIR, errno.EINVAL) or isinstance(error, ValueError):
        return DeviceError("unsupported", f"{path} is not a serial port that takes these settings")
    return DeviceError(
        "unplugged",
        f"{path} hung up: the pad was unplugged, or a serial console or second program reads it",
    )
