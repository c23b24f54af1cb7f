"""Start the parts, keep house, and stop cleanly."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from aiohttp import web

from edge.errors import SettingsError
from edge.kiosk.kiosk import Kiosk
from edge.service import memory, systemd
from edge.service.app import make_app
from edge.service.connections import accepting
from edge.service.metrics import Metrics
from edge.service.network import Listener, listeners
from edge.service.pen_display import PenDisplay
from edge.service.routing import Services
from edge.service.session_manager import SessionManager
from edge.service.site import Site
from edge.service.watcher import Watcher
from edge.service.work_thread import WorkThread
from edge.store.credentials import Credentials
from edge.store.files import private_draft
from firmware_bridge import PenproofError
from firmware_bridge.capture import DeviceStatus, PenReader, PenSettings

HOUSEKEEPING_S = 5.0
SHUTDOWN_S = 2.0

log = logging.getLogger(__name__)


async def serve(
    kiosk: Kiosk,
    pen: PenSettings,
    on_ready: Callable[[str], None],
    tablet_refusal: str | None = None,
) -> None:
    """Run until SIGTERM or SIGINT. `on_ready` is told the loopback address."""
    memory.settle()
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(2, "lookup"))
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels this task instead
            loop.add_signal_handler(stop_signal, stop.set)

    wanted = listeners(kiosk.settings.service, kiosk.state)
    kiosk.verifier.get()
    credentials, metrics = Credentials(kiosk.store), Metrics()
    credentials.make_first()
    store_thread, search_thread = WorkThread("store"), WorkThread("search")
    sessions = SessionManager(kiosk, store_thread, metrics)
    watcher, site = Watcher(kiosk, sessions), Site(kiosk.settings, kiosk.state)
    services = Services(
        kiosk,
        store_thread,
        search_thread,
        sessions,
        credentials,
        metrics,
        watcher,
        site,
        streams={},
    )

    async with AsyncExitStack() as stack:
        stack.callback(store_thread.shutdown)
        stack.callback(search_thread.shutdown, cancel_futures=True)
        stack.callback(asyncio.create_task(watcher.run()).cancel)
        if kiosk.settings.sources.tablet:
            sessions.reader = await _start_reader(pen, tablet_refusal, sessions, stack)
        addresses = [await _listen(listener, services, stack) for listener in wanted]
        stack.push_async_callback(_wind_down, services)
        housekeeper = _Housekeeper(services, addresses[0])
        housekeeper.write_launcher()
        on_ready(addresses[0])
        systemd.notify("READY=1")
        while not stop.is_set():
            await housekeeper.make_round()
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), housekeeper.interval_s)
        systemd.notify("STOPPING=1")
    log.info("stopped")


async def _start_reader(
    pen: PenSettings, refusal: str | None, sessions: SessionManager, stack: AsyncExitStack
) -> PenReader:
    loop = asyncio.get_running_loop()

    def on_status(status: DeviceStatus) -> None:
        level = logging.INFO if status.ready else logging.WARNING
        log.log(level, "tablet %s: %s", status.state, status.message)
        loop.call_soon_threadsafe(display.refresh)

    def busy() -> bool:
        return bool(sessions.current and sessions.current.open)

    reader = PenReader(pen, on_status, refusal=refusal)
    sessions.pen_display = display = PenDisplay(
        reader, sessions.kiosk.state, sessions.announce, busy
    )
    stack.enter_context(reader)
    stack.callback(asyncio.create_task(display.run()).cancel)
    # A tablet that is there should be ready by the time the daemon says that it is.
    await sessions.wait_until(lambda: reader.status.state != "searching", 0.5)
    return reader


async def _listen(listener: Listener, services: Services, stack: AsyncExitStack) -> str:
    # No access log: paths hold customer IDs, and the journal outlives an erasure.
    # Its complaints about malformed requests quote them, credentials and all.
    silent = logging.Logger("aiohttp", logging.CRITICAL)
    runner = web.AppRunner(
        make_app(services, listener), access_log=None, logger=silent, shutdown_timeout=SHUTDOWN_S
    )
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    assert runner.server
    try:
        host, port = await stack.enter_async_context(accepting(listener, runner.server))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise SettingsError(f"cannot listen on {listener.host}:{listener.port}: {cause}") from None
    address = (
        f"{'https' if listener.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
    )
    log.info("listening on %s", address)
    return address


async def _wind_down(services: Services) -> None:
    if services.sessions.current:
        await services.sessions.cancel(services.sessions.current, by="kiosk")
    for stream in filter(None, list(services.streams)):
        stream.cancel()


class _Housekeeper:
    def __init__(self, services: Services, address: str) -> None:
        self.interval_s = min(HOUSEKEEPING_S, (systemd.watchdog_s() or HOUSEKEEPING_S * 3) / 3)
        self._services = services
        self._address = address
        self._launcher = b""
        self._trouble: str | None = None

    async def make_round(self) -> None:
        sessions = self._services.sessions
        sessions.forget_old()
        memory.give_back_unused()
        trouble = await self._services.store_thread.run(self._tidy)
        if trouble and trouble != self._trouble:
            log.error("%s", trouble)
        self._trouble = trouble
        # Only here is it known that the loop, the store's thread and the pen's thread all run.
        if systemd.watchdog_s() and (not sessions.reader or sessions.reader.alive):
            systemd.notify("WATCHDOG=1")

    def write_launcher(self) -> None:
        """A page in systemd's runtime folder that opens the screen with its credential."""
        folder = os.environ.get("RUNTIME_DIRECTORY")
        screen = self._services.credentials.all().get("screen")
        if not folder or not screen:
            return
        page = (
            f'<meta http-equiv="refresh" content="0;url={self._address}/#{screen.token}">'.encode()
        )
        if page != self._launcher:
            with private_draft(Path(folder) / "screen.html") as draft:
                draft.write_bytes(page)
                draft.chmod(0o640)
            self._launcher = page

    def _tidy(self) -> str | None:
        kiosk = self._services.kiosk
        try:
            kiosk.keep_house()
            self.write_launcher()
        except (PenproofError, OSError) as error:
            return str(error)
        return kiosk.verifier.problem
