"""How to find and read the pen: the `[pen]` table of a configuration, or a `--device` string."""

import re
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from firmware_bridge.errors import PenproofError
from firmware_bridge.wire.drivers import SERIAL_DRIVERS
from firmware_bridge.wire.serial_port import Parity

DEVICE_FORMS = "auto, touch, /dev/NODE, usb:VENDOR:PRODUCT, name:TEXT, or " + ", ".join(
    f"{protocol}:PORT" for protocol in SERIAL_DRIVERS
)
_DEVICE = re.compile(
    rf"auto|touch|/.+|usb:[0-9a-fA-F]{{4}}:[0-9a-fA-F]{{4}}|(name|{'|'.join(SERIAL_DRIVERS)}):.+"
)

Millimetres = Annotated[float, Meta(ge=10, le=5000)]
TabletModel = Annotated[str, Meta(pattern=r"^[ -~]{1,100}$")]
Seconds = Annotated[float, Meta(gt=0, le=3600)]
# Left, top, right and bottom, from 0 to 1 of the surface as the signer sees it.
Area = tuple[float, float, float, float]


class PenSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """docs/devices.md describes each setting."""

    device: str = "auto"
    model: TabletModel | None = None
    contact: Literal["button", "pressure", "both"] = "button"
    rotation: Literal[0, 90, 180, 270] = 0
    width_mm: Millimetres | None = None
    height_mm: Millimetres | None = None
    area: Area | None = None
    grab: bool | None = None
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] | None = None
    parity: Parity | None = None
    data_bits: Literal[7, 8] = 8
    pause_s: Seconds | None = None
    max_duration_s: Seconds = 60.0
    timeout_s: Seconds = 60.0

    def __post_init__(self) -> None:
        if not _DEVICE.fullmatch(self.device):
            raise ValueError(f"device {self.device!r} is not one of {DEVICE_FORMS}")
        if (self.width_mm is None) != (self.height_mm is None):
            raise ValueError("give width_mm and height_mm together")
        if self.area:
            left, top, right, bottom = self.area
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError("area must be left, top, right, bottom, each from 0 to 1")

    def with_device(self, text: str) -> "PenSettings":
        """These settings, overridden by `DEVICE[,NAME=VALUE...]`."""
        device, *options = re.split(r"(?:^|,)\s*(\w+)=", text)
        changes: dict[str, object] = {
            name: value.split(":") if name == "area" else value
            for name, value in zip(options[::2], options[1::2], strict=True)
        }
        fields = msgspec.structs.asdict(self) | {"device": device or self.device} | changes
        try:
            return msgspec.convert(fields, PenSettings, strict=False)
        except msgspec.ValidationError as error:
            raise PenproofError(f"--device: {error}") from None
