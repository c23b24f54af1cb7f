"""ISO/IEC 19794-7:2007 records in the full format. All their numbers are big-endian."""

import io
import math
import re
from typing import NamedTuple

import numpy as np

from firmware_bridge.channels import unit_pressure
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import MAX_ROWS, limit
from firmware_bridge.files.hints import Hints
from firmware_bridge.files.lifts import (
    flagged_ink,
    meaning_of_zero,
    pressed_ink,
    with_lifts_at_gaps,
)
from firmware_bridge.files.timing import timed
from firmware_bridge.signature import Floats, Signature

FORMAT = "ISO/IEC 19794-7:2007"
START = b"SDI\0 10\0"
OTHER_EDITIONS = {
    b"SDI\x00020\0": "ISO/IEC 19794-7:2014",
    b"SDI\x00030\0": "ISO/IEC 19794-7:2021",
    b"SDI\0": "an unknown edition of ISO/IEC 19794-7",
    b"SCD\0": "the compression format of ISO/IEC 19794-7:2014 or 2021",
    b"SPD\0": "ISO/IEC 19794-11 (processed dynamic data)",
    b"\x7f\x2e": "the compact format of ISO/IEC 19794-7",
    b"\x5f\x2e": "the compact format of ISO/IEC 19794-7",
}

# Text can begin as a compact record does, but holds no such byte.
_BINARY = re.compile(rb"[\0-\x08]")

# In the order of the header's mask, from its top bit.
CHANNELS = ("X", "Y", "Z", "VX", "VY", "AX", "AY", "T", "DT", "F", "S", "TX", "TY", "Az", "El", "R")
SIGNED = frozenset({"X", "Y", "VX", "VY", "AX", "AY", "TX", "TY"})
SIGNED_ZERO = 0x8000
LARGEST_WORD = 0xFFFF
# The bits of a channel's flag byte. Each of the first five announces a word.
SCALE, MINIMUM, MAXIMUM, MEAN, DEVIATION, CONSTANT = 0x80, 0x40, 0x20, 0x10, 0x08, 0x04

# What is written: the finest of these scales that holds the signature in 16 bits.
COUNTS_PER_METRE = (50_000, 10_000, 1000, 100)
COUNTS_PER_SECOND = (10_000, 1000, 100, 10)
COUNTS_PER_DEGREE = (100,)


class _Description(NamedTuple):
    scale: float | None = None  # counts to a metre, a second or a degree
    maximum: int | None = None
    constant: bool = False  # then the samples leave the channel out


def is_iso(data: bytes) -> bool:
    """Whether the bytes open a record of any edition, read or not."""
    return data.startswith(tuple(OTHER_EDITIONS)) and bool(_BINARY.search(data, 0, 4096))


def unread_edition(name: str) -> UnusableSignature:
    return UnusableSignature(f"this is {name}; Penproof reads the full format of {FORMAT} only")


def read_iso(data: bytes, hints: Hints) -> Signature:
    if not data.startswith(START):
        raise unread_edition(next(n for s, n in OTHER_EDITIONS.items() if data.startswith(s)))
    record = io.BytesIO(data[len(START) :])
    mask = _take(record, 2)
    described = {
        name: _description(record) for bit, name in enumerate(CHANNELS) if mask << bit & 0x8000
    }
    _take(record, 1)  # reserved
    is_extended, count = bool(_take(record, 1)), _take(record, 3)
    limit(count, MAX_ROWS, "samples")
    names = [name for name, description in described.items() if not description.constant]
    if not {"X", "Y"} <= set(names):
        raise UnusableSignature("the record has no X and Y channels")
    return _signature(_samples(record.read(), names, count, is_extended), described, hints)


def _take(record: io.BytesIO, size: int) -> int:
    if len(field := record.read(size)) < size:
        raise UnusableSignature("the record is cut short in its header")
    return int.from_bytes(field)


def _description(record: io.BytesIO) -> _Description:
    flags = _take(record, 1)
    announced = (SCALE, MINIMUM, MAXIMUM, MEAN, DEVIATION)
    words = {bit: _take(record, 2) for bit in announced if flags & bit}
    scale = None
    if SCALE in words:
        exponent, fraction = divmod(words[SCALE], 2048)
        scale = math.ldexp(1 + fraction / 2048, exponent - 16)
    return _Description(scale, words.get(MAXIMUM), bool(flags & CONSTANT))


def _samples(body: bytes, names: list[str], count: int, is_extended: bool) -> dict[str, Floats]:
    """Each channel's counts. Writers give S a word or a byte, and the record's length tells."""
    if not count:
        raise UnusableSignature("the file holds no ink")
    for switch_type in (">u2", "u1"):
        layout = np.dtype([(name, switch_type if name == "S" else ">u2") for name in names])
        spare = len(body) - count * layout.itemsize
        # One real writer ends its records with a stray byte.
        if spare >= 0 and (is_extended or spare <= 1):
            table = np.frombuffer(body, layout, count)
            if "S" not in names or table["S"].max() <= 1:
                return {n: table[n].astype(np.float64) - SIGNED_ZERO * (n in SIGNED) for n in names}
    raise UnusableSignature(
        f"the record promises {count} samples, which its {len(body)} bytes of data are not;"
        " the file is cut or altered"
    )


def _signature(
    counts: dict[str, Floats], described: dict[str, _Description], hints: Hints
) -> Signature:
    def scaled(name: str) -> Floats:
        return counts[name] / (described[name].scale or 1.0)

    in_mm = all(described[name].scale for name in "XY")
    x, y = (scaled(name) * 1000 if in_mm else counts[name] for name in "XY")
    stamps, force = _stamps(counts, described), counts.get("F")
    if "S" in counts:
        zero = counts["S"] == 0
        ink = flagged_ink(zero, hints.zero_flag or meaning_of_zero(zero, stamps, force))
    else:
        ink = pressed_ink(force, len(x))
    ink = with_lifts_at_gaps(ink, stamps, x, y)
    pressure = tilt = None
    if force is not None:
        pressure = unit_pressure(force[ink.rows], described["F"].maximum or None)
    if "TX" in counts and "TY" in counts:
        tilt = np.column_stack([scaled("TX"), scaled("TY")])[ink.rows]
    t = timed(ink, stamps, x, y, hints.rate_hz)
    x, y, starts = x[ink.rows], y[ink.rows], ink.stroke_starts
    # No source that could be checked says which way y grows.
    return hints.upright(Signature(t, x, y, starts, "mm" if in_mm else "device", pressure, tilt))


def _stamps(counts: dict[str, Floats], described: dict[str, _Description]) -> Floats | None:
    """Seconds, from T, from the steps in DT, or from a constant DT, whose scale is the rate."""
    if "T" in counts and (scale := described["T"].scale):
        # A counter of 16 bits may run over during a signature.
        return np.unwrap(counts["T"], discont=0.99 * LARGEST_WORD, period=LARGEST_WORD + 1) / scale
    if "DT" in described and (scale := described["DT"].scale):
        return np.cumsum(counts.get("DT", np.ones_like(counts["X"]))) / scale
    return None


def write_iso(signature: Signature) -> bytes:
    """Return the signature as a full record of ISO/IEC 19794-7:2007, with y growing upwards.

    A lift is two samples with no force, because readers disagree about the S channel. A record
    cannot name the tablet. Raises UnusableSignature for ink that 16 bits cannot hold.
    """
    channels = _counted(signature)
    table = np.column_stack(
        [counts + SIGNED_ZERO * (n in SIGNED) for n, (counts, _) in channels.items()]
    )
    lifts = signature.stroke_starts[1:]
    beside_lifts = np.column_stack([lifts - 1, lifts]).ravel()
    in_the_air = table[beside_lifts] * [name != "F" for name in channels]
    table = np.insert(table, np.repeat(lifts, 2), in_the_air, axis=0)
    mask = sum(0x8000 >> CHANNELS.index(name) for name in channels)
    descriptions = b"".join(_written(description) for _, description in channels.values())
    header = START + mask.to_bytes(2) + descriptions + bytes(2) + len(table).to_bytes(3)
    return header + table.astype(">u2").tobytes()


def _counted(ink: Signature) -> dict[str, tuple[Floats, _Description]]:
    position = np.array([ink.x - ink.x.min(), ink.y - ink.y.min()])
    if ink.unit == "mm":
        (x, y), length = _finest(position / 1000, COUNTS_PER_METRE, SIGNED_ZERO - 1)
    else:
        (x, y), length = np.round(position / (position.max() or 1) * 0x7FFF), _Description()
    channels = {
        "X": (x, length),
        "Y": (y, length),
        "T": _finest(ink.t - ink.t[0], COUNTS_PER_SECOND, LARGEST_WORD),
        "F": (np.ones(len(ink)), _Description(maximum=1)),
    }
    if ink.pressure is not None:
        force = np.round(ink.pressure * LARGEST_WORD).clip(1)
        channels["F"] = force, _Description(maximum=LARGEST_WORD)
    if ink.tilt is not None:
        for name, degrees in zip(("TX", "TY"), ink.tilt.T, strict=True):
            channels[name] = _finest(degrees, COUNTS_PER_DEGREE, SIGNED_ZERO - 1)
    return channels


def _finest(values: Floats, scales: tuple[int, ...], largest: int) -> tuple[Floats, _Description]:
    for scale in scales:
        if np.abs(counts := np.round(values * scale)).max() <= largest:
            return counts, _Description(scale)
    raise UnusableSignature(f"the signature is too large or too long for {FORMAT}")


def _written(description: _Description) -> bytes:
    if description.scale:
        half, exponent = math.frexp(description.scale)
        return bytes([SCALE]) + ((exponent + 15) * 2048 + round(half * 4096) - 2048).to_bytes(2)
    if description.maximum:
        return bytes([MINIMUM | MAXIMUM, 0, 0]) + description.maximum.to_bytes(2)
    return bytes(1)
