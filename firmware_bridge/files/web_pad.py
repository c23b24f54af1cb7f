"""The JSON of the signature_pad web library's `toData()`."""

import msgspec
import numpy as np

from firmware_bridge.channels import unit_pressure
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import MAX_NUMBER, MAX_ROWS, MAX_STROKES, limit, starts_of
from firmware_bridge.files.timing import sample_times
from firmware_bridge.signature import Signature


class Point(msgspec.Struct, gc=False):
    x: float
    y: float
    time: float | None = None
    pressure: float | None = None


class Stroke(msgspec.Struct, rename="camel"):
    points: list[Point]
    composite_operation: str | None = None


def read_web_pad(text: str, rate_hz: float | None) -> Signature:
    limit(text.count("["), MAX_STROKES, "strokes")
    limit(text.count("{"), MAX_ROWS, "points")
    try:
        # Before version 3 a stroke was a bare list of points.
        groups = msgspec.json.decode(text, type=list[Stroke | list[Point]], strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnusableSignature(f"not signature_pad's toData() JSON: {error}") from None
    strokes = [
        group if isinstance(group, list) else group.points
        for group in groups
        if isinstance(group, list) or group.composite_operation != "destination-out"  # Its eraser.
    ]
    starts = starts_of([len(stroke) for stroke in strokes if stroke])
    points = [point for stroke in strokes for point in stroke]
    table = np.array([(p.x, p.y, p.time or 0, p.pressure or 0) for p in points], dtype=np.float64)
    if not (np.abs(table) < MAX_NUMBER).all():
        raise UnusableSignature("a point holds a value that is NaN, infinite or too large")
    if len({point.time is None for point in points}) > 1:
        raise UnusableSignature("some points have a time and others have none")
    x, y, t_ms, pressure = table.T
    t = sample_times((t_ms - t_ms[0]) / 1000, x, y, starts, rate_hz)
    return Signature(t, x, -y, starts, "device", unit_pressure(pressure))
