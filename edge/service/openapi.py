"""The API's description, made from the routes themselves so that it cannot fall behind."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web

from edge.service.routing import ERRORS, Problem, Route

Json = dict[str, Any]


def describe(routes: Sequence[Route]) -> Json:
    components: Json = {}

    def schema(kind: Any) -> Json:
        (found,), named = msgspec.json.schema_components(
            [kind], ref_template="#/components/schemas/{name}"
        )
        components.update(named)
        return found

    paths: Json = {
        "/live": {
            "get": {
                "operationId": "live",
                "summary": "Answer while the daemon runs. It alone needs no credential.",
                "security": [],
                "responses": {"204": {"description": "The daemon runs"}},
            }
        }
    }
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schema)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Penproof kiosk", "version": version("penproof")},
        "security": [{"credential": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"credential": {"type": "http", "scheme": "bearer"}},
            "schemas": components,
        },
    }


def _operation(route: Route, schema: Any) -> Json:
    summary, _, details = (inspect.getdoc(route.handler) or "").partition("\n\n")
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": schema(route.types[name])}
        for name in route.path_names
    ]
    parameters += [
        {
            "name": field.name,
            "in": "query",
            "required": field.required,
            "schema": schema(field.type),
        }
        for field in (
            msgspec.structs.fields(route.types["query"]) if "query" in route.types else []
        )
    ]

    def content(kind: Any, media_type: str = "application/json") -> Json:
        if kind is bytes:
            return {"content": {"application/octet-stream": {}}}
        raw = kind is web.StreamResponse
        return {"content": {media_type: {} if raw else {"schema": schema(kind)}}}

    result = route.types["return"]
    responses = (
        {"204": {"description": "Done"}}
        if result is type(None)
        else {"200": {"description": "The result", **content(result, route.media_type)}}
    )
    statuses = ", ".join(f"{status} {name}" for status, name in dict(ERRORS.values()).items())
    operation: Json = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "description": f"{details}\n\nRoles: {', '.join(route.roles)}.".strip(),
        "parameters": parameters,
        "responses": responses | {"default": {"description": statuses, **content(Problem)}},
    }
    if "body" in route.types:
        operation["requestBody"] = {"required": True, **content(route.types["body"])}
    return operation
