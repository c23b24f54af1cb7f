"""Routes as typed functions. Their annotations check requests and make the OpenAPI description.

A handler takes a `Call`, then any of: the path's parameters by name, `query` and `body`.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

import msgspec
from aiohttp import web

from edge.errors import BadRequest, Conflict, NotFound
from edge.kiosk.kiosk import Kiosk
from edge.service.connections import vouch_for
from edge.service.metrics import Metrics
from edge.service.session_manager import SessionManager
from edge.service.site import Site
from edge.service.watcher import Watcher
from edge.service.work_thread import WorkThread
from edge.store.credentials import Credential, Credentials, Role
from firmware_bridge import PenproofError, UnusableSignature

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])

BODY_TIMEOUT_S = 30


class Unauthenticated(PenproofError):
    pass


class Forbidden(PenproofError):
    pass


class Problem(msgspec.Struct):
    """The body of every error."""

    error: str
    message: str


ERRORS: dict[type[Exception], tuple[int, str]] = {
    BadRequest: (400, "bad-request"),
    Unauthenticated: (401, "unauthenticated"),
    Forbidden: (403, "forbidden"),
    NotFound: (404, "not-found"),
    Conflict: (409, "conflict"),
    UnusableSignature: (422, "unusable"),
    PenproofError: (503, "unavailable"),
    OSError: (503, "unavailable"),
    Exception: (500, "internal"),
}


@dataclass(frozen=True)
class Services:
    kiosk: Kiosk
    store_thread: WorkThread  # scores and writes
    search_thread: WorkThread  # reads the whole store or log, so that no customer waits for that
    sessions: SessionManager
    credentials: Credentials
    metrics: Metrics
    watcher: Watcher
    site: Site
    streams: dict["asyncio.Task[Any] | None", "Call"]


@dataclass(frozen=True)
class Call(Services):
    request: web.Request
    caller: Credential


SERVICES = web.AppKey("services", Services)
ROLE = web.RequestKey("role", str)


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    roles: tuple[Role, ...]
    handler: Callable[..., Awaitable[Any]]
    types: dict[str, Any]
    media_type: str

    @property
    def path_names(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    def definition(self) -> web.RouteDef:
        # aiohttp's own pattern for a parameter leaves out braces, which an ID may hold.
        return web.route(self.method, self.path.replace("}", ":[^/]+}"), self._handle)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        services = request.app[SERVICES]
        caller = self._authorise(request, services.credentials)
        call = Call(**vars(services), request=request, caller=caller)
        request[ROLE] = caller.role
        vouch_for(request.transport)
        result = await self.handler(call, **await self._arguments(request))
        return result if isinstance(result, web.StreamResponse) else json_response(result)

    def _authorise(self, request: web.Request, credentials: Credentials) -> Credential:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        caller = credentials.holder(token) if scheme.lower() == "bearer" else None
        if caller is None:
            raise Unauthenticated("send a valid credential as `Authorization: Bearer TOKEN`")
        if caller.role not in self.roles:
            raise Forbidden(f"this needs the role {' or '.join(self.roles)}")
        if caller.role == "screen" and request.secure:
            raise Forbidden("the screen's credential works on the kiosk itself only")
        return caller

    async def _arguments(self, request: web.Request) -> dict[str, Any]:
        texts = {**request.match_info, "query": dict(request.query)}
        try:
            arguments = {
                name: msgspec.convert(text, self.types[name], strict=False)
                for name, text in texts.items()
                if name in self.types
            }
            if kind := self.types.get("body"):
                body = await _read(request)
                arguments["body"] = body if kind is bytes else msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise BadRequest(str(error)) from None
        return arguments


async def _read(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            return await request.read()
    except (OSError, web.RequestPayloadError):
        raise BadRequest("the request's body did not arrive whole") from None


class Routes(list[Route]):
    def __call__(
        self, method_and_path: str, *roles: Role, media_type: str = "application/json"
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            method, path = method_and_path.split()
            types = get_type_hints(handler, include_extras=True)
            self.append(Route(method, path, roles, handler, types, media_type))
            return handler

        return register


def status_of(error: Exception) -> tuple[int, str]:
    return next(found for kind, found in ERRORS.items() if isinstance(error, kind))


def json_response(value: object, status: int = 200) -> web.Response:
    if value is None:
        return web.Response(status=204)
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")
