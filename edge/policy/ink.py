"""A signature as it is stored and sent: small, and exact to the last bit.

A tablet reports whole counts, so most channels lie on a grid. Such a channel is kept as steps on
its grid, with the few last bits by which rounding left each value beside it. Nothing is lost where
the guess at a grid is poor; the ink only takes more room.
"""

import zlib
from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from firmware_bridge.signature import Floats, Signature

MAX_UNPACKED_BYTES = 16 << 20  # five times the longest signature that a reader takes
MOST_GRID_STEPS = 2**24  # finer than any tablet
ROUNDING = 1e-4  # of a step: nearer than this, a value is on the grid

Integers = NDArray[np.int64]


class _Grid(Struct, array_like=True, tag=0):
    origin: float
    step: float
    counts: bytes
    last_bits: bytes


class _Smooth(Struct, array_like=True, tag=1):
    """Values that rise evenly, as times do. Their bit patterns then rise evenly too."""

    bits: bytes


class _Plain(Struct, array_like=True, tag=2):
    """Values that often repeat, as angles do, which compression finds by itself."""

    values: bytes


_Channel = _Grid | _Smooth | _Plain


class _Unpacked(Struct, array_like=True):
    t: _Channel
    x: _Channel
    y: _Channel
    pressure: _Channel | None
    tilt: tuple[_Channel, _Channel] | None
    stroke_starts: list[int]
    unit: Literal["mm", "device"]
    surface: tuple[float, float] | None
    device: str | None


class Ink(Struct, frozen=True, array_like=True, order=True):
    packed: bytes

    def __repr__(self) -> str:
        return "<Ink>"

    @classmethod
    def of(cls, signature: Signature) -> "Ink":
        """Pack a signature without loss."""
        pressure, tilt = signature.pressure, signature.tilt
        unpacked = _Unpacked(
            _pack(signature.t),
            _pack(signature.x),
            _pack(signature.y),
            None if pressure is None else _pack(pressure),
            None if tilt is None else (_pack(tilt[:, 0]), _pack(tilt[:, 1])),
            signature.stroke_starts.tolist(),
            signature.unit,
            signature.surface and (float(signature.surface[0]), float(signature.surface[1])),
            signature.device,
        )
        return cls(zlib.compress(msgspec.msgpack.encode(unpacked)))

    def signature(self) -> Signature:
        """Unpack the signature. Raises ValueError for ink that is malformed or too large."""
        try:
            ink = msgspec.msgpack.decode(inflate(self.packed), type=_Unpacked)
            return Signature(
                t=_unpack(ink.t),
                x=_unpack(ink.x),
                y=_unpack(ink.y),
                stroke_starts=np.array(ink.stroke_starts, dtype=np.intp),
                unit=ink.unit,
                pressure=_unpack(ink.pressure) if ink.pressure else None,
                tilt=np.column_stack([*map(_unpack, ink.tilt)]) if ink.tilt else None,
                surface=ink.surface,
                device=ink.device,
            )
        except (msgspec.DecodeError, OverflowError) as error:
            raise ValueError(f"it is malformed: {error}") from None


def inflate(compressed: bytes) -> bytes:
    """Decompress ink. Raises ValueError if it is malformed or would fill the memory."""
    try:
        data = zlib.decompressobj().decompress(compressed, MAX_UNPACKED_BYTES)
    except zlib.error as error:
        raise ValueError(f"it is malformed: {error}") from None
    if len(data) == MAX_UNPACKED_BYTES:
        raise ValueError("it is too large")
    return data


def _pack(values: Floats) -> _Channel:
    distinct = np.unique(values)
    if step := _grid_step(distinct):
        origin = float(distinct[0])
        counts = np.rint((values - origin) / step).astype(np.int64)
        last_bits = _bits(values) - _bits(origin + counts * step)
        return _Grid(origin, step, _narrow(_differences(_differences(counts))), _narrow(last_bits))
    if len(distinct) == len(values):
        return _Smooth(_narrow(_differences(_differences(_bits(values)))))
    return _Plain(values.astype("<f8").tobytes())


def _unpack(channel: _Channel) -> Floats:
    if isinstance(channel, _Plain):
        return np.frombuffer(channel.values, "<f8")
    if isinstance(channel, _Smooth):
        return _widen(channel.bits).cumsum().cumsum().view(np.float64)
    with np.errstate(all="ignore"):  # a Signature refuses what is not finite
        on_grid = channel.origin + _widen(channel.counts).cumsum().cumsum() * channel.step
    return (_bits(on_grid) + _widen(channel.last_bits)).view(np.float64)


def _grid_step(distinct: Floats) -> float | None:
    """The greatest common divisor of the gaps, by Euclid's method, if they have a useful one."""
    gaps, span = distinct[1:] - distinct[:-1], float(distinct[-1] - distinct[0])
    left = gaps
    while len(left):
        step = float(left.min())
        if step * MOST_GRID_STEPS < span:
            return None
        off_grid = np.abs(gaps - np.rint(gaps / step) * step)
        left = off_grid[off_grid > ROUNDING * step]
    return span / round(span / step) if span else 1.0


def _bits(values: Floats) -> Integers:
    return np.ascontiguousarray(values).view(np.int64)


def _differences(numbers: Integers) -> Integers:
    differences = numbers.copy()
    differences[1:] -= numbers[:-1]
    return differences


def _narrow(numbers: Integers) -> bytes:
    """Lay out numbers near zero so that their high bytes become long runs of zeros."""
    unsigned = (numbers << 1) ^ (numbers >> 63)
    return unsigned.astype("<i8").view(np.uint8).reshape(-1, 8).T.tobytes()


def _widen(data: bytes) -> Integers:
    unsigned = np.frombuffer(data, np.uint8).reshape(8, -1).T.copy().view("<u8").ravel()
    numbers: Integers = ((unsigned >> 1) ^ -(unsigned & 1)).view(np.int64)
    return numbers
