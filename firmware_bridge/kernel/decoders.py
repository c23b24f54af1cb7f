"""Events become samples. A frame holds only what changed, so every value is carried forward."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from firmware_bridge.kernel import events as ev
from firmware_bridge.kernel.events import Capabilities, InputEvent
from firmware_bridge.pen import Interruption, Report, Sample

# Older drivers give tilt no resolution; its range then stands for this much either way.
NOMINAL_TILT_DEG = 64


class PenDecoder:
    """A pen, or a screen that senses a single touch."""

    def __init__(self, device: Capabilities) -> None:
        self._axes = {code: axis for code, axis in device.axes.items() if axis.span > 0}
        self._values: dict[int, int] = {}
        self._keys: set[int] = set()
        self._away = False
        self._position: tuple[float, float] | None = None

    def decode(self, events: Iterable[InputEvent]) -> Iterator[Report]:
        for t, kind, code, value in events:
            if kind == ev.EV_ABS:
                self._values[code] = value
            elif kind == ev.EV_KEY:
                self._key(code, bool(value))
            elif (kind, code) == (ev.EV_SYN, ev.SYN_DROPPED):
                yield Interruption.LOST
            elif (kind, code) == (ev.EV_SYN, ev.SYN_REPORT):
                yield from self._frame(t)

    def _key(self, code: int, down: bool) -> None:
        (self._keys.add if down else self._keys.discard)(code)
        if code in ev.WRITING_TOOLS:
            self._away = self._keys.isdisjoint(ev.WRITING_TOOLS)
        elif code == ev.BTN_TOUCH and down:
            self._away = False  # Some pens never announce their tool.

    def _frame(self, t: float) -> Iterator[Sample]:
        if ev.ABS_X not in self._values or ev.ABS_Y not in self._values:
            return
        # A pen that leaves may jump to (0, 0), or keep its tip and pressure set.
        if not self._away or self._position is None:
            self._position = self._share(ev.ABS_X), self._share(ev.ABS_Y)
        if self._away or not self._keys.isdisjoint(ev.OTHER_TOOLS):
            yield Sample(t, *self._position)
        else:
            tip, pressure = ev.BTN_TOUCH in self._keys, self._share(ev.ABS_PRESSURE)
            tilt = self._degrees(ev.ABS_TILT_X), self._degrees(ev.ABS_TILT_Y)
            yield Sample(t, *self._position, tip, pressure, *tilt)

    def _share(self, code: int) -> float:
        known = code in self._axes and code in self._values
        return self._axes[code].share(self._values[code]) if known else 0.0

    def _degrees(self, code: int) -> float:
        if code not in self._axes or code not in self._values:
            return 0.0
        axis = self._axes[code]
        if axis.resolution > 0 > axis.minimum:
            return math.degrees(self._values[code] / axis.resolution)
        return (2 * self._share(code) - 1) * NOMINAL_TILT_DEG


class FingerDecoder:
    """A multitouch screen (type B). One contact is followed until it lifts; others are ignored."""

    def __init__(self, device: Capabilities) -> None:
        self._x, self._y = (device.axes[code] for code in device.position_codes)
        self._slots: defaultdict[int, dict[int, int]] = defaultdict(dict)
        self._slot = 0
        self._landed: list[int] = []
        self._followed: tuple[int, int] | None = None  # Slot and tracking id.
        self._position = 0.0, 0.0

    def decode(self, events: Iterable[InputEvent]) -> Iterator[Report]:
        for t, kind, code, value in events:
            if (kind, code) == (ev.EV_ABS, ev.ABS_MT_SLOT):
                self._slot = value
            elif kind == ev.EV_ABS:
                self._slots[self._slot][code] = value
                if code == ev.ABS_MT_TRACKING_ID:
                    self._landed.append(self._slot)
            elif (kind, code) == (ev.EV_SYN, ev.SYN_DROPPED):
                yield Interruption.LOST
            elif (kind, code) == (ev.EV_SYN, ev.SYN_REPORT):
                yield from self._frame(t)

    def _frame(self, t: float) -> Iterator[Report]:
        if self._followed and self._finger(self._followed[0]) != self._followed:
            slot, identity = self._followed
            if self._slots[slot][ev.ABS_MT_TRACKING_ID] == identity:
                yield Interruption.PALM
            yield Sample(t, *self._position)
            self._followed = None
        self._followed = self._followed or next(filter(None, map(self._finger, self._landed)), None)
        self._landed.clear()
        if self._followed:
            values = self._slots[self._followed[0]]
            x, y = values[ev.ABS_MT_POSITION_X], values[ev.ABS_MT_POSITION_Y]
            self._position = self._x.share(x), self._y.share(y)
            yield Sample(t, *self._position, tip=True)

    def _finger(self, slot: int) -> tuple[int, int] | None:
        values = self._slots[slot]
        identity = values.get(ev.ABS_MT_TRACKING_ID, -1)
        placed = ev.ABS_MT_POSITION_X in values and ev.ABS_MT_POSITION_Y in values
        is_palm = values.get(ev.ABS_MT_TOOL_TYPE) == ev.MT_TOOL_PALM
        return (slot, identity) if identity >= 0 and placed and not is_palm else None


def decoder_for(device: Capabilities) -> PenDecoder | FingerDecoder:
    return FingerDecoder(device) if device.is_multitouch else PenDecoder(device)
