"""The text of an InkML trace: points between commas, values that may be differences."""

import re
from array import array

import numpy as np

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import MAX_NUMBER
from firmware_bridge.files.inkml_contexts import TraceFormat
from firmware_bridge.signature import Floats

READ_CHANNELS = ("X", "Y", "T", "F", "S", "OTx", "OTy")
MAX_POINT_CHARACTERS = 4096

_POINT = re.compile(r"[^,\s][^,]*")
# Values may touch, as in '13'-22. The last group catches whatever does not belong.
_VALUE = re.compile(
    r"""([!'"]?)\s?(-?\s?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\#[0-9A-Fa-f]{1,12})|[TF*?])|(\S)"""
)
_BOOLEANS = {"T": 1.0, "F": 0.0}


class _ChannelState:
    """A prefix stays in force for its channel until the next one."""

    def __init__(self, value: float) -> None:
        self._prefix = "!"
        self.value = self._written = value
        self._velocity = 0.0

    def take(self, prefix: str, word: str) -> None:
        self._prefix = prefix or self._prefix
        if word not in ("*", "?"):  # Those repeat what was written last.
            self._written = _number(word.replace(" ", ""))
        if self._prefix == "!":
            self._velocity, self.value = self._written - self.value, self._written
        else:
            self._velocity = self._written + (self._velocity if self._prefix == '"' else 0)
            self.value += self._velocity


def _number(word: str) -> float:
    if "#" in word:
        return int(word.replace("#", ""), 16)
    return _BOOLEANS[word] if word in _BOOLEANS else float(word)


class TraceDecoder:
    """Decodes a trace, and then any that continue it, since differences carry over."""

    def __init__(self, trace_format: TraceFormat) -> None:
        self.format = trace_format
        regular, later = list(trace_format.channels), trace_format.intermittent
        self._widths = range(len(regular), len(regular) + len(later) + 1)
        places = {name: regular.index(name) for name in READ_CHANNELS if name in regular}
        if "S" in later:
            places["S"] = len(regular) + later.index("S")
        # The tip is down until a point says otherwise.
        self._read = {name: (at, _ChannelState(name == "S")) for name, at in places.items()}

    def decode(self, text: str) -> dict[str, Floats]:
        """The values of each of READ_CHANNELS that the trace has. Raises UnusableSignature."""
        flat = array("d")
        for number, point in enumerate(_POINT.finditer(text), 1):
            too_long = point.end() - point.start() > MAX_POINT_CHARACTERS
            values = [] if too_long else _VALUE.findall(" ".join(point[0].split()))
            if len(values) not in self._widths or any(value[2] for value in values):
                width = self._widths[0]
                raise UnusableSignature(f"point {number} of a trace is not {width} numbers")
            for at, channel in self._read.values():
                if at < len(values):
                    channel.take(*values[at][:2])
                flat.append(channel.value)
        table = np.frombuffer(flat).reshape(-1, len(self._read))
        if not (np.abs(table) < MAX_NUMBER).all():
            raise UnusableSignature("a trace holds a value that is infinite or too large")
        return dict(zip(self._read, table.T, strict=True))
