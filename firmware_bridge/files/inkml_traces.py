"""The text of an InkML trace: points between commas, values that may be differences."""

import re

import numpy as np

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import MAX_NUMBER
from firmware_bridge.signature import Floats

# Values may touch, as in '13'-22. The last group catches whatever does not belong.
_VALUE = re.compile(
    r"""([!'"]?)\s?(-?\s?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\#[0-9A-Fa-f]{1,12})|[TF*?])|(\S)"""
)
_BOOLEANS = {"T": 1.0, "F": 0.0}


class _Channel:
    """A prefix stays in force for its channel until the next one."""

    def __init__(self) -> None:
        self._prefix = "!"
        self._value = self._velocity = self._written = 0.0

    def next(self, prefix: str, word: str) -> float:
        self._prefix = prefix or self._prefix
        if word not in "*?":  # Those repeat what was written last.
            self._written = _number(word.replace(" ", ""))
        if self._prefix == "!":
            self._velocity, self._value = self._written - self._value, self._written
        else:
            self._velocity = self._written + (self._velocity if self._prefix == '"' else 0)
            self._value += self._velocity
        return self._value


def _number(word: str) -> float:
    if "#" in word:
        return int(word.replace("#", ""), 16)
    return _BOOLEANS[word] if word in _BOOLEANS else float(word)


def trace_points(text: str, width: int, optional: int) -> Floats:
    """(points, width) values of the regular channels, which up to `optional` others may follow."""
    channels = [_Channel() for _ in range(width)]
    rows: list[list[float]] = []
    for point in filter(str.strip, " ".join(text.split()).split(",")):
        values = _VALUE.findall(point)
        if not width <= len(values) <= width + optional or any(stray for *_, stray in values):
            raise UnusableSignature(f"point {len(rows) + 1} of a trace is not {width} numbers")
        rows.append([c.next(*value[:2]) for c, value in zip(channels, values, strict=False)])
    points = np.array(rows, dtype=np.float64).reshape(-1, width)
    if not (np.abs(points) < MAX_NUMBER).all():
        raise UnusableSignature("a trace holds a value that is infinite or too large")
    return points
