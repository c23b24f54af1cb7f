"""The one thread that reads the device, for as long as the program runs.

It reads while nobody signs and while a signature is verified, so the kernel's queue never fills
and the pen's state is always known.
"""

import math
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Self

from firmware_bridge.capture.mounting import Mounting
from firmware_bridge.capture.placement import Placement, Stroke
from firmware_bridge.capture.settings import Area, PenSettings
from firmware_bridge.capture.subscription import Capture, OnInk
from firmware_bridge.pen import DeviceError, DeviceLink, Report, State, Tablet, Wait
from firmware_bridge.signature import Signature
from firmware_bridge.wire.drivers import SERIAL_DRIVERS

FIRST_RETRY_S = 0.1
LAST_RETRY_S = 2.0
# Long enough to hear whether the pen is already down.
SETTLE_S = 0.05


@dataclass(frozen=True)
class DeviceStatus:
    state: State
    message: str
    tablet: Tablet | None = None

    @property
    def ready(self) -> bool:
        return self.state == "ready"


class _Closed(BaseException):
    """Unwinds the reader's thread."""


class PenReader:
    """Finds the device, finds it again when it comes back, and feeds captures.

    Callbacks run on the reader's thread, so they must only hand their argument over.
    `on_reports` sees the device's reports as they are, for diagnosis.
    `on_stroke`, once set, hears of every stroke, ink or not.
    """

    def __init__(
        self,
        settings: PenSettings,
        on_status: Callable[[DeviceStatus], object] | None = None,
        on_reports: Callable[[list[Report]], object] | None = None,
        refusal: str | None = None,  # why the device must not be opened at all
    ) -> None:
        if not hasattr(select, "poll"):
            raise DeviceError("unsupported", "pads can be read only on Linux; use signature files")
        self.settings = settings
        self._refusal = refusal
        self.status = DeviceStatus("searching", "looking for the pad")
        self._on_status = on_status
        self._on_reports = on_reports
        self.on_stroke: Callable[[Stroke], object] | None = None
        self._placement: Placement | None = None
        self._link: DeviceLink | None = None
        self._sheets: list[object] = []
        self._captures: list[Capture] = []
        self._mounting: Mounting | None = None
        self._closed = False
        self._lock = threading.Condition()
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="pen reader", daemon=True)

    def start(self) -> Self:
        self._thread.start()
        return self

    def close(self) -> None:
        """Release the device and cancel every capture."""
        with self._changing():
            self._closed = True
        if self._thread.is_alive():
            self._thread.join()
        self._alarm.close()
        self._bell.close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        """Whether the thread runs, with or without a device."""
        return self._thread.is_alive()

    def require_device(self) -> Tablet:
        """Wait for the first search to end. Raises DeviceError unless the device is ready."""
        with self._lock:
            self._lock.wait_for(lambda: self.status.state != "searching" or self._closed)
            if self.status.tablet is None:
                raise DeviceError(self.status.state, self.status.message)
            return self.status.tablet

    def capture(
        self,
        on_ink: OnInk | None = None,
        area: Area | None = None,
        timeout_s: float | None = None,
        usual_pause_s: float | None = None,
    ) -> Capture:
        """Start collecting one signature. While the device is away, the capture waits for it.

        A lift of `usual_pause_s` ends the signature, unless the settings name another pause.
        """
        timeout_s = self.settings.timeout_s if timeout_s is None else timeout_s
        capture = Capture(self.settings, area, timeout_s, usual_pause_s, on_ink, self._changing)
        with self._changing():
            capture.attach(self._mounting)
            self._captures.append(capture)
            if self._closed:
                capture.cancel()
        return capture

    def place(self, placement: Placement | None) -> None:
        """Say where a pen display lies on the window. A signature under way is void."""
        with self._changing():
            if placement != self._placement:
                self._placement = placement
                if self._mounting:
                    self._mount(self._mounting.unmounted)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Lets another thread change a capture, then has this one look at its deadlines again."""
        with self._lock:
            yield
            with suppress(OSError):  # Already ringing, or closed.
                self._bell.send(b"!")

    def _run(self) -> None:
        try:
            with suppress(_Closed):
                self._stay_connected()
        finally:
            with self._lock:
                self._closed = True
                self._lock.notify_all()
                for capture in self._captures:
                    capture.cancel()

    def _stay_connected(self) -> None:
        if self._refusal:
            self._set_device(None, DeviceStatus("not-permitted", self._refusal))
            self._wait(math.inf, None)
        connect = _connector(self.settings, self._wait)
        retry_s = FIRST_RETRY_S
        while True:
            try:
                with closing(connect()) as link:
                    retry_s = FIRST_RETRY_S
                    self._read(link)
            except DeviceError as error:
                self._set_device(None, DeviceStatus(error.state, str(error)))
            except OSError as error:
                message = f"the pad went away ({error.strerror or error}); check its cable"
                self._set_device(None, DeviceStatus("unplugged", message))
            except Exception as error:  # A reader that died would leave the kiosk deaf in silence.
                message = f"the pad cannot be read: {type(error).__name__}: {error}"
                self._set_device(None, DeviceStatus("faulty", message))
            self._wait(retry_s, None)
            retry_s = min(2 * retry_s, LAST_RETRY_S)

    def _read(self, link: DeviceLink) -> None:
        self._wait(SETTLE_S, None)
        self._mount(link.tablet, link.read())
        self._link, self._sheets = link, []
        try:
            while True:
                self._update_pad_screen()
                self._wait(math.inf, link.fileno())
                self._take(link.read())
        finally:
            self._link = None

    def _mount(self, tablet: Tablet, earlier: Sequence[Report] = ()) -> None:
        with self._lock:
            mounting = Mounting(tablet, self.settings, self._placement)
            mounting.apply(earlier)
            self._set_device(mounting, DeviceStatus("ready", tablet.name, mounting.tablet))

    def _take(self, reports: list[Report]) -> None:
        if self._on_reports:
            self._on_reports(reports)
        with self._lock:
            if mounting := self._mounting:
                self._advance(mounting.apply(reports))
                if self.on_stroke:
                    for stroke in mounting.finished_strokes:
                        self.on_stroke(stroke)

    def _update_pad_screen(self) -> None:
        """A pad's own screen is wiped whenever a capture begins, is cleared or ends."""
        with self._lock:
            sheets = [c.sheet for c in self._captures if c.sheet and not c.future.done()]
        if self._link and sheets != self._sheets:
            self._sheets = sheets
            self._link.wipe(then_ink=bool(sheets))

    def _wait(self, seconds: float, descriptor: int | None) -> None:
        """Sleep until `descriptor` is readable or the time is up, ending captures that fall due."""
        until = time.monotonic() + seconds
        poller = select.poll()
        poller.register(self._alarm, select.POLLIN)
        if descriptor is not None:
            poller.register(descriptor, select.POLLIN)
        while not self._closed:
            with self._lock:
                left = min([until, *(c.deadline for c in self._captures)]) - time.monotonic()
            ready = dict(poller.poll(None if left == math.inf else max(0, left) * 1000))
            if self._alarm.fileno() in ready:
                self._alarm.recv(4096)
            if descriptor in ready and not self._closed:
                return
            with self._lock:
                self._advance([])
            self._update_pad_screen()
            if time.monotonic() >= until:
                return
        raise _Closed

    def _advance(self, reports: list[Report]) -> None:
        now = time.monotonic()
        for capture in [c for c in self._captures if not c.future.done()]:
            capture.advance(reports, now)
        self._captures = [c for c in self._captures if not c.future.done()]

    def _set_device(self, mounting: Mounting | None, status: DeviceStatus) -> None:
        with self._lock:
            changed, self.status, self._mounting = status != self.status, status, mounting
            for capture in list(self._captures):
                capture.attach(mounting)
            self._lock.notify_all()
        if changed and self._on_status:
            self._on_status(status)


def _connector(settings: PenSettings, wait: Wait) -> Callable[[], DeviceLink]:
    # Imported here because only Linux has evdev, and a program that reads files needs neither.
    if settings.device.partition(":")[0] in SERIAL_DRIVERS:
        from firmware_bridge.wire.serial_link import SerialLink

        return lambda: SerialLink(settings, wait)
    from firmware_bridge.capture.discovery import Finder

    return Finder(settings).connect


def capture_signature(
    settings: PenSettings, prompt: Callable[[str], object] | None = None
) -> Signature:
    """Open the device, wait for one signature, and close it again."""
    with PenReader(settings) as reader:
        tablet = reader.require_device()
        capture = reader.capture()
        if prompt:
            prompt(f"Sign on {tablet.name}.")
        return capture.result()
