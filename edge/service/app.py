"""The web application: the API and the pages behind one guard."""

import logging
from collections.abc import Awaitable, Callable

from aiohttp import web

from edge.service.api import routes
from edge.service.network import Listener
from edge.service.routing import (
    ROLE,
    SERVICES,
    Forbidden,
    Problem,
    Services,
    json_response,
    status_of,
)

MAX_BODY_BYTES = 2 * 2**20

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'self'; "
        "base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Server": "Penproof",
    "X-Content-Type-Options": "nosniff",
}

Handle = Callable[[web.Request], Awaitable[web.StreamResponse]]

log = logging.getLogger(__name__)


def make_app(services: Services, listener: Listener) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handle) -> web.StreamResponse:
        try:
            own_address = request.get_extra_info("sockname", [""])[0]
            if refusal := listener.refusal(request.remote or "", own_address, request.headers):
                raise Forbidden(refusal)
            return await handler(request)
        except web.HTTPError as error:
            problem = Problem(error.reason.lower().replace(" ", "-"), error.text or "")
            return json_response(problem, error.status)
        except Exception as error:
            return _error_response(request, error)

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app[SERVICES] = services
    app.on_response_prepare.append(_add_headers)
    app.add_routes([web.get("/live", _live), *(route.definition() for route in routes)])
    app.add_routes(web.get(path, _constant(*file)) for path, file in services.site.files.items())
    return app


def _error_response(request: web.Request, error: Exception) -> web.Response:
    status, name = status_of(error)
    if status >= 500:
        log.error("a request failed: %s", error, exc_info=status == 500)
    if status in (401, 403):
        request.app[SERVICES].metrics.refused.inc()
    # A fault's details may tell whether an ID exists, so the screen gets none.
    withheld = status == 500 or (status > 500 and request.get(ROLE) in (None, "screen"))
    message = "the kiosk cannot do this now; its log says why" if withheld else str(error)
    response = json_response(Problem(name, message), status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


async def _live(_: web.Request) -> web.Response:
    return web.Response(status=204)


def _constant(body: bytes, media_type: str) -> Handle:
    async def respond(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=media_type, charset="utf-8")

    return respond
