"""The HTTP API, one module for each topic."""

from typing import Any, get_args

from edge.service.api import (
    customers,
    events,
    evidence,
    health,
    privacy,
    records,
    recovery,
    referrals,
    sessions,
)
from edge.service.openapi import describe
from edge.service.routing import Call, Routes
from edge.store.credentials import Role

routes = Routes(
    [
        *sessions.routes,
        *events.routes,
        *customers.routes,
        *referrals.routes,
        *records.routes,
        *evidence.routes,
        *privacy.routes,
        *recovery.routes,
        *health.routes,
    ]
)


@routes("GET /v1/openapi.json", *get_args(Role))
async def openapi(call: Call) -> dict[str, Any]:
    """Get this description."""
    return describe(routes)
