"""Which channel each column of a table holds, told from the names that capture programs use."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from firmware_bridge.errors import UnusableSignature

_TIMES = ("t", "time", "timestamp", "tstamp", "eventtime", "elapsed", "elapsedtime")
_TIME_UNITS = {
    "t_s": ("s", "sec", "secs", "seconds"),
    "t_ms": ("ms", "msec", "millis", "milliseconds"),
    "t_us": ("us", "μs", "micros", "microseconds"),
    "t_ns": ("ns", "nanos", "nanoseconds"),
    "t": ("",),
}
_COUNTERS = ("", "id", "number", "no", "nr", "num", "index", "idx", "count")


def _flags(*names: str) -> tuple[str, ...]:
    return tuple(start + name for start in ("", "is") for name in names)


# Each channel's names, best first, as `key` spells them.
NAMES = {
    **{
        channel: tuple(time + unit for time in _TIMES for unit in units)
        for channel, units in _TIME_UNITS.items()
    },
    "stroke": (
        *(word + end for word in ("stroke", "segment", "trace") for end in _COUNTERS),
        *("pathid", "pathindex", "lineid"),
    ),
    "pen_down": (
        *_flags("pendown", "down", "touch", "touching", "contact", "incontact", "tip", "tipswitch"),
        *_flags("onsurface", "drawing"),
    ),
    "pen_up": _flags("penup", "up", "hover", "hovering", "inair"),
    # A browser's `button` tells only which one changed.
    "status": (
        *("penstatus", "penstate", "buttonstatus", "buttons", "button", "status", "state"),
        *_flags("pen", "drag", "dragging"),
    ),
    "event": ("action", "event", "eventtype", "phase", "type"),
    "starts": ("newstroke", "strokestart", "startofstroke", "isstart"),
    "ends": ("endpts", "strokeend", "endofstroke", "eos", "isend"),
    "pressure": ("pressure", "penpressure", "normalpressure", "press", "pres", "force", "p"),
    "z": ("z", "zmm", "zpos", "zposition", "zcoord", "zcoordinate"),
    "tilt_x": ("tiltx", "xtilt"),
    "tilt_y": ("tilty", "ytilt"),
    "device": ("devicemodel",),
}
MM_PER = {"mm": 1.0, "cm": 10.0}

_X = re.compile(r"(|.{3,})x((?:pos|position|coord|coordinate)?(mm|cm|px|pixels?|))")
_NOT_POSITION = re.compile("tilt|vel|speed|acc|gyro|grav|mag|rot|angle|delta|size|radius|movement")
_SCREEN_POSITION = re.compile("(client|page|screen|offset|canvas|touch)x|x.*(px|pixels?)$")
# Columns that only phones and browsers write. The last pair is an Android capture app's.
_SCREEN_COLUMNS = (
    {"fingerarea"},
    {"touchmajor"},
    {"pointertype"},
    {"timestamp", "strokenumber"},
)
_MOBISIG_COLUMNS = {"fingerarea", "velocityx", "accelx", "gyrox"}


class Headings(NamedTuple):
    places: dict[str, int]  # of "x", "y" and those channels of NAMES that are there
    mm_per_unit: float | None
    from_screen: bool
    corpus: str | None  # the research corpus whose own header this is


def key(name: str) -> str:
    """A name without its case and punctuation, so that `X (mm)` and `x_mm` are one."""
    return re.sub(r"[\W_]+", "", name.casefold())


def names_a_position(names: Iterable[str]) -> bool:
    return bool(_positions([key(name) for name in names]))


def read_headings(names: Sequence[str]) -> Headings:
    """Raises UnusableSignature unless the names hold one position, and each channel once."""
    keys = [key(name) for name in names]
    x = _chosen(_positions(keys))
    # A vendor's prefix on the position, or the start of it, may stand before the other names too.
    prefixes = ["", *(x[1][:length] for length in range(len(x[1]), 2, -1))]
    found = {"x": x[0], "y": _partner(x)}
    for channel, usual in NAMES.items():
        spellings = (prefix + name for prefix in prefixes for name in usual)
        if spelling := next((each for each in spellings if each in keys), None):
            found[channel] = spelling
    for spelling in found.values():
        if keys.count(spelling) > 1:
            raise UnusableSignature(f"the header names {names[keys.index(spelling)][:40]} twice")
    return Headings(
        places={channel: keys.index(spelling) for channel, spelling in found.items()},
        mm_per_unit=MM_PER.get(x[3]),
        from_screen=bool(_SCREEN_POSITION.search(x[0]))
        or any(c <= {*keys} for c in _SCREEN_COLUMNS),
        corpus="MOBISIG" if _MOBISIG_COLUMNS.issubset(keys) else None,
    )


def _positions(keys: Sequence[str]) -> list[re.Match[str]]:
    """The x of each pair of columns that could be the pen's position."""
    present = set(keys)
    candidates = filter(None, map(_X.fullmatch, dict.fromkeys(keys)))
    return [x for x in candidates if _partner(x) in present and not _NOT_POSITION.search(x[1])]


def _partner(x: re.Match[str]) -> str:
    return f"{x[1]}y{x[2]}"


def _chosen(positions: list[re.Match[str]]) -> re.Match[str]:
    if not positions:
        raise UnusableSignature("no columns are named x and y")
    best = min(positions, key=lambda x: (bool(x[1]), x[3] not in MM_PER))
    # A browser gives one position several times over, from different origins.
    rivals = [x for x in positions if x[1] != best[1] and not _SCREEN_POSITION.search(x[0])]
    if best[1] and rivals:
        raise UnusableSignature(
            f"both {best[0][:40]} and {rivals[0][0][:40]} could be the pen's position;"
            " name the right pair of columns x and y"
        )
    return best
