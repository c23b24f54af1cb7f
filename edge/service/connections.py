"""Accept connections, but never so many that callers with no credential shut out the others."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from edge.service.network import Listener

# For each listener. A browser opens six, and each costs a file descriptor, and under TLS 300 kB.
MAX_STRANGERS = 64
MAX_CONNECTIONS = 256
HANDSHAKE_S = 10.0
PAUSE_S = 0.1  # after the system refuses another connection

_vouched: set[int] = set()  # file descriptors, which no two open connections share


def vouch_for(transport: asyncio.BaseTransport | None) -> None:
    """A credential has come over this connection, so it no longer makes room for a stranger."""
    if transport and (sock := transport.get_extra_info("socket")):
        _vouched.add(sock.fileno())


@asynccontextmanager
async def accepting(
    listener: Listener, make_protocol: Callable[[], asyncio.BaseProtocol]
) -> AsyncIterator[tuple[str, int]]:
    """Serve a listener, and yield its address. Raises OSError if it cannot be bound."""
    family = socket.getaddrinfo(listener.host, listener.port, type=socket.SOCK_STREAM)[0][0]
    with socket.create_server((listener.host, listener.port), family=family, backlog=1024) as sock:
        sock.setblocking(False)
        task = asyncio.create_task(_accept(sock, listener, make_protocol))
        try:
            yield sock.getsockname()[:2]
        finally:
            task.cancel()
            await asyncio.wait([task])


async def _accept(
    server: socket.socket, listener: Listener, make_protocol: Callable[[], asyncio.BaseProtocol]
) -> None:
    loop = asyncio.get_running_loop()
    connect = partial(
        loop.connect_accepted_socket,
        make_protocol,
        ssl=listener.tls,
        ssl_handshake_timeout=HANDSHAKE_S if listener.tls else None,
    )
    held: dict[socket.socket, tuple[bool, asyncio.Task[object]]] = {}  # oldest first
    while True:
        try:
            sock, (peer, *_) = await loop.sock_accept(server)
        except OSError:
            await asyncio.sleep(PAUSE_S)
            continue
        _vouched.discard(sock.fileno())
        opening = asyncio.create_task(connect(sock))
        opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        held = {each: about for each, about in held.items() if each.fileno() >= 0}
        held[sock] = listener.allows(peer), opening
        strangers = [each for each in held if each.fileno() not in _vouched]
        if len(strangers) > MAX_STRANGERS or len(held) > MAX_CONNECTIONS:
            # An address that is not allowed goes first, so it cannot push out one that is.
            oldest = min(strangers, key=lambda each: held[each][0])
            if oldest is sock and held[sock][0]:  # a caller has left all the others open
                oldest = next(iter(held))
            with suppress(OSError):
                oldest.shutdown(socket.SHUT_RDWR)
            del held[oldest]
        await asyncio.sleep(0)  # lets what was shut close, and the others be served
