"""What every kind of device has in common: a tablet, and a stream of reports from its pen."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from firmware_bridge.errors import PenproofError

# A width outside these comes from a driver that states its resolution in the wrong unit.
PLAUSIBLE_WIDTH_MM = (30.0, 2500.0)
ASSUMED_WIDTH_MM = 150.0
MM_PER_INCH = 25.4

State = Literal["searching", "ready", "unplugged", "not-permitted", "unsupported", "busy", "faulty"]


class DeviceError(PenproofError):
    """The device cannot be read. The message names the fix."""

    def __init__(self, state: State, message: str) -> None:
        super().__init__(message)
        self.state: State = state


def busy(name: str) -> DeviceError:
    message = f"another program, such as a running `penproof serve`, holds {name}; stop it first"
    return DeviceError("busy", message)


def not_permitted(name: str, path: str) -> DeviceError:
    """Return the error for a node that this user may not open, with the fix for its group."""
    fix = "install Penproof's udev rules and plug it in again"
    with suppress(OSError, KeyError):
        if (group := Path(path).group()) != "root":
            fix = f"add it to the {group} group (sudo usermod -aG {group} $USER) and log in again"
    return DeviceError("not-permitted", f"this user may not open {name} ({path}); {fix}")


class Sample(NamedTuple):
    """The pen at one instant.

    x and y run from 0 to 1 across the surface from its top left, pressure from 0 to 1, and tilt
    is in degrees. An eraser, or a pen out of range, has no tip and no pressure.
    """

    t: float
    x: float
    y: float
    tip: bool = False
    pressure: float = 0.0
    tilt_x: float = 0.0
    tilt_y: float = 0.0


class Interruption(Enum):
    """Something that spoils the samples around it."""

    LOST = auto()  # Samples went missing.
    PALM = auto()  # The stroke under way turned out to be a resting hand.


Report = Sample | Interruption


@dataclass(frozen=True)
class Tablet:
    """A writing surface. Width and height share one unit, so their ratio is true.

    Attributes:
        model: what its signatures name as their `device`, or None if it cannot say.
        shape_is_certain: its protocol fixes the ratio of width to height, so no setting may.
        shared: the desktop hears it too, as it does a touch screen.
        placed: calibration has shown that it lies over the kiosk's window.
    """

    name: str
    width: float
    height: float
    unit: Literal["mm", "device"]
    has_pressure: bool = True
    has_tip: bool = True
    model: str | None = None
    shape_is_certain: bool = False
    shared: bool = False
    placed: bool = False

    @property
    def presses_buttons(self) -> bool:
        return self.shared or self.placed

    @property
    def rough_size_mm(self) -> tuple[float, float]:
        """Good enough to tell a tap from a line where the real size is unknown."""
        scale = 1.0 if self.unit == "mm" else ASSUMED_WIDTH_MM / self.width
        return self.width * scale, self.height * scale


def usb_model(name: str, usb_id: str) -> str:
    """Return a tablet's model. It takes both parts, since makers reuse names and also ids."""
    return f"{name} ({usb_id})"


def surface(
    span_x: float, span_y: float, per_mm_x: float, per_mm_y: float
) -> tuple[float, float, Literal["mm", "device"]]:
    """Width, height and unit from the ranges and resolutions that a device claims."""
    if per_mm_x <= 0 or per_mm_y <= 0:
        return span_x, span_y, "device"
    if PLAUSIBLE_WIDTH_MM[0] <= span_x / per_mm_x <= PLAUSIBLE_WIDTH_MM[1]:
        return span_x / per_mm_x, span_y / per_mm_y, "mm"
    return span_x, span_y * per_mm_x / per_mm_y, "device"


class DeviceLink(Protocol):
    """An open device."""

    tablet: Tablet

    def fileno(self) -> int: ...

    def read(self) -> list[Report]:
        """What has arrived, without blocking. Raises OSError once the device has gone."""

    def wipe(self, then_ink: bool) -> None:
        """Wipe the pad's own screen, if it has one, and say whether it shows ink from now on."""

    def close(self) -> None: ...


# Sleeps for some seconds, or until the file descriptor, if any, is readable.
Wait = Callable[[float, int | None], object]
