"""Ink in JSON: the formats of the web's signature libraries, and plain arrays of channels."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import MAX_NUMBER, MAX_ROWS, MAX_STROKES, limit
from firmware_bridge.files.headings import Headings, names_a_position, read_headings
from firmware_bridge.files.hints import Hints
from firmware_bridge.files.sheets import MAX_COLUMNS
from firmware_bridge.files.tables import read_words, table_signature
from firmware_bridge.signature import Floats, Signature

MAX_VALUES = 4 * MAX_ROWS
# Under these names, programs keep the ink beside their notes about it.
WRAPPERS = ("data", "strokes", "points", "samples", "signature")

Table = dict[str, list[Any]]


def read_json(text: str, hints: Hints) -> tuple[Signature, str]:
    """Return the ink and the name of its format. Raises UnusableSignature."""
    match _unwrapped(_decoded(text)):
        case []:
            raise UnusableSignature("the file holds no ink")
        case [{"lx": _, "mx": _}, *_] as segments:
            return _on_canvas(_joined(_table(segments)), hints), "jQuery Signature Pad"
        case [{"x": list()}, *_] as strokes:
            return _on_canvas(_table(_drawn(map(_points, strokes))), hints), "jSignature"
        case [{"points": _} | list(), *_] as groups:
            table = _table(_drawn(map(_pad_points, groups)))
            if "time" in table:
                table["time_ms"] = table.pop("time")
            return _on_canvas(table, hints), "signature_pad"
        case [dict(), *_] as points:
            return _plain(_table(points), hints), "JSON points"
        case dict() as channels if names_a_position(_arrays(channels)):
            return _plain(_arrays(channels), hints), "JSON arrays"
    raise UnusableSignature("the JSON holds neither strokes, nor points, nor arrays named x and y")


def _decoded(text: str) -> Any:
    limit(text.count("["), 2 * MAX_STROKES, "arrays")
    limit(text.count("{"), MAX_ROWS, "points")
    limit(text.count(","), MAX_VALUES, "values")
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnusableSignature(f"not readable JSON: {error}") from None


def _unwrapped(document: Any) -> Any:
    while isinstance(document, dict) and not names_a_position(_arrays(document)):
        inner = (document.get(name) for name in WRAPPERS)
        document = next((each for each in inner if isinstance(each, list | dict)), None)
    return document


def _arrays(channels: dict[str, Any]) -> Table:
    table = {name: values for name, values in channels.items() if isinstance(values, list)}
    limit(len(table), MAX_COLUMNS, "channels")
    return table


def _points(stroke: Any) -> list[Any]:
    table = _arrays(stroke) if isinstance(stroke, dict) else {}
    if len(set(map(len, table.values()))) != 1:
        raise UnusableSignature("a stroke must be arrays x and y of one length")
    limit(len(next(iter(table.values()))), MAX_ROWS, "points")
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def _pad_points(group: Any) -> list[Any]:
    match group:
        case {"compositeOperation": "destination-out"}:  # signature_pad's eraser
            return []
        case {"points": list() as points} | (list() as points):  # bare before its version 3
            return points
    raise UnusableSignature("a stroke of signature_pad's toData() must hold a list of points")


def _drawn(strokes: Iterable[list[Any]]) -> list[Any]:
    """The points of all strokes, each with its stroke's number."""
    points: list[Any] = []
    for number, stroke in enumerate(strokes, 1):
        for point in _objects(stroke):
            point["stroke"] = number
        points += stroke
        limit(len(points), MAX_ROWS, "points")
    return points


def _objects(points: list[Any]) -> list[dict[str, Any]]:
    if not all(isinstance(point, dict) for point in points):
        raise UnusableSignature('each point must be an object, such as {"x": 1, "y": 2}')
    return points


def _table(points: list[Any]) -> Table:
    names = list(dict.fromkeys(name for point in _objects(points) for name in point))
    if not points:
        raise UnusableSignature("the file holds no ink")
    limit(len(names), MAX_COLUMNS, "channels")
    limit(len(names) * len(points), 2 * MAX_VALUES, "values")
    return {name: [point.get(name) for point in points] for name in names}


def _joined(segments: Table) -> Table:
    """Each segment is a line from (mx, my) to (lx, ly). In a stroke it starts where one ended."""
    mx, my, lx, ly = (_numbers(n, segments.get(n, [None])) for n in ("mx", "my", "lx", "ly"))
    lands = np.append(True, (mx[1:] != lx[:-1]) | (my[1:] != ly[:-1]))
    at, stroke = np.flatnonzero(lands), np.cumsum(lands)
    pairs = {"x": (lx, mx), "y": (ly, my), "stroke": (stroke, stroke)}
    return {
        name: np.insert(ends, at, starts[at]).tolist() for name, (ends, starts) in pairs.items()
    }


def _on_canvas(table: Table, hints: Hints) -> Signature:
    return _as_written(table, read_headings(list(table)), hints).upside_down()


def _plain(table: Table, hints: Hints) -> Signature:
    headings = read_headings(list(table))
    # JSON comes from browsers, except where it has the pen angles of a tablet's own driver.
    from_tablet = "azimuth" in table and not headings.from_screen
    return hints.upright(_as_written(table, headings, hints), "up" if from_tablet else "down")


def _as_written(table: Table, headings: Headings, hints: Hints) -> Signature:
    names = list(table)
    columns: dict[str, Floats] = {}
    for channel, place in headings.places.items():
        name, values = names[place], table[names[place]]
        if len(values) != len(table[names[headings.places["x"]]]):
            raise UnusableSignature(f"the array {name[:40]} is not as long as x")
        limit(len(values), MAX_ROWS, "points")
        if channel == "device" or all(value is None for value in values):
            continue
        if channel in ("pressure", "starts", "ends"):  # Points may leave out a zero.
            values = [value or 0 for value in values]
        are_words = all(isinstance(value, str) for value in values)
        from_words = read_words(channel, values) if are_words else None
        columns |= {channel: _numbers(name, values)} if from_words is None else from_words
    return table_signature(columns, hints, headings.mm_per_unit)


def _numbers(name: str, values: list[Any]) -> Floats:
    try:
        numbers = np.array([*map(float, values)])
        if (np.abs(numbers) < MAX_NUMBER).all():
            return numbers
    except (TypeError, ValueError, OverflowError):
        pass
    raise UnusableSignature(f"some point's {name[:40]} is missing, or is not a finite number")
