"""The evdev vocabulary, from linux/input-event-codes.h, so that decoding needs no Linux."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Literal, NamedTuple

from firmware_bridge.pen import Tablet, surface, usb_model

EV_SYN, EV_KEY, EV_ABS = 0x00, 0x01, 0x03
SYN_REPORT, SYN_DROPPED = 0, 3

BTN_TOOL_PEN, BTN_TOOL_RUBBER = 0x140, 0x141
BTN_TOUCH, BTN_STYLUS = 0x14A, 0x14B
WRITING_TOOLS = frozenset({BTN_TOOL_PEN, 0x142, 0x143, 0x144})  # Also brush, pencil, airbrush.
OTHER_TOOLS = frozenset({BTN_TOOL_RUBBER, 0x146, 0x147})  # Also mouse and lens.

ABS_X, ABS_Y, ABS_PRESSURE, ABS_TILT_X, ABS_TILT_Y = 0x00, 0x01, 0x18, 0x1A, 0x1B
ABS_MT_SLOT, ABS_MT_POSITION_X, ABS_MT_POSITION_Y = 0x2F, 0x35, 0x36
ABS_MT_TOOL_TYPE, ABS_MT_TRACKING_ID = 0x37, 0x39
MT_TOOL_PALM = 2

INPUT_PROP_DIRECT = 1

# Wacom's button pads declare X and Y with a range of 1.
SMALLEST_REAL_SPAN = 64

# Seconds, type, code, value.
InputEvent = tuple[float, int, int, int]


class Axis(NamedTuple):
    minimum: int
    maximum: int
    resolution: int = 0

    @property
    def span(self) -> int:
        return self.maximum - self.minimum

    def share(self, value: int) -> float:
        return (value - self.minimum) / (self.maximum - self.minimum)


@dataclass(frozen=True)
class Capabilities:
    """What an event node declares about itself.

    `direct` is INPUT_PROP_DIRECT. It tells a touch screen from a touchpad, but says nothing of a
    pen: drivers set it on tablets that have no screen, and leave it off pen displays.
    """

    name: str
    axes: Mapping[int, Axis]
    keys: Set[int]
    direct: bool = False
    usb_id: str | None = None

    def has_axis(self, code: int, span: int = 1) -> bool:
        return code in self.axes and self.axes[code].span >= span

    @property
    def is_pen(self) -> bool:
        nameless_pen = {BTN_TOUCH, BTN_STYLUS} <= self.keys and self.has_axis(ABS_PRESSURE)
        return BTN_TOOL_PEN in self.keys or nameless_pen

    @property
    def is_multitouch(self) -> bool:
        slots = {ABS_MT_SLOT, ABS_MT_TRACKING_ID, ABS_MT_POSITION_X, ABS_MT_POSITION_Y}
        return slots <= self.axes.keys() and not self.is_pen

    @property
    def position_codes(self) -> tuple[int, int]:
        return (ABS_MT_POSITION_X, ABS_MT_POSITION_Y) if self.is_multitouch else (ABS_X, ABS_Y)

    @property
    def kind(self) -> Literal["pen", "touch", "pointer"] | None:
        """A "pointer", such as a touchpad, can be signed on but is never chosen unasked."""
        senses_contact = self.is_multitouch or BTN_TOUCH in self.keys or self.has_axis(ABS_PRESSURE)
        if not all(self.has_axis(code, SMALLEST_REAL_SPAN) for code in self.position_codes):
            return None
        if not senses_contact:
            return None
        return "pen" if self.is_pen else "touch" if self.direct else "pointer"

    @property
    def tablet(self) -> Tablet:
        x, y = (self.axes[code] for code in self.position_codes)
        return Tablet(
            self.name,
            *surface(x.span, y.span, x.resolution, y.resolution),
            # What a touch screen calls pressure is the size of the fingertip.
            has_pressure=self.has_axis(ABS_PRESSURE) and not self.is_multitouch,
            has_tip=BTN_TOUCH in self.keys or self.is_multitouch,
            model=self.usb_id and usb_model(self.name, self.usb_id),
        )
