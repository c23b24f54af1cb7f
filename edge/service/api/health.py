"""Who the caller is, and how the kiosk is doing."""

import asyncio
from contextlib import suppress
from typing import Any, get_args

from aiohttp import web
from msgspec import Struct
from prometheus_client import generate_latest

from edge.errors import StoreError
from edge.kiosk.status import live_status
from edge.service.routing import Call, Routes
from edge.store.credentials import Role

routes = Routes()


class Caller(Struct):
    name: str
    role: Role


@routes("GET /v1/me", *get_args(Role))
async def identify(call: Call) -> Caller:
    """Get the name and role of the credential."""
    return Caller(call.caller.name, call.caller.role)


@routes("GET /v1/health", "integrator", "teller", "monitor")
async def get_health(call: Call) -> dict[str, Any]:
    """Get what `penproof status --json` prints, with `tablet`, `sources` and `thresholds`."""
    kiosk, reader = call.kiosk, call.sessions.reader
    facts = await asyncio.to_thread(live_status, kiosk)
    tablet = reader and {"state": reader.status.state, "message": reader.status.message}
    if reader and not reader.status.ready:
        facts["healthy"] = False
        facts["problems"].append(f"the tablet is not ready: {reader.status.message}")
    if problem := call.sessions.pen_display and call.sessions.pen_display.problem:
        facts["healthy"] = False
        facts["problems"].append(problem)
    thresholds = kiosk.verifier.get().thresholds if facts["bundle"] else None
    return facts | {"tablet": tablet, "sources": kiosk.settings.sources, "thresholds": thresholds}


@routes("GET /metrics", "integrator", "teller", "monitor", media_type="text/plain")
async def get_metrics(call: Call) -> web.StreamResponse:
    """Get metrics in Prometheus's text format."""
    reader = call.sessions.reader
    facts = await get_health(call) | {"tablet_ready": reader and reader.status.ready}
    for name, gauge in call.metrics.gauges.items():
        gauge.set(facts[name] or 0)
    with suppress(StoreError):  # the gauge `healthy` has said so
        await asyncio.to_thread(call.metrics.tallies.read, call.kiosk.store.tallies)
    text = generate_latest(call.metrics.registry)
    return web.Response(body=text, headers={"Content-Type": "text/plain; version=0.0.4"})
