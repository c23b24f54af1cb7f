"""What a user may tell a reader about a file that does not say it."""

from dataclasses import dataclass, replace
from typing import Literal

from firmware_bridge.signature import Signature

YDirection = Literal["up", "down"]
ZeroFlag = Literal["hover", "start"]


@dataclass(frozen=True)
class Hints:
    """Each hint is used only for a file that leaves the matter open."""

    rate_hz: float | None = None
    y_grows: YDirection | None = None
    zero_flag: ZeroFlag | None = None  # what a 0 in the pen's status column means

    def __post_init__(self) -> None:
        if self.y_grows not in (None, "up", "down"):
            raise ValueError(f'y_grows is "up" or "down", not {self.y_grows!r}')
        if self.zero_flag not in (None, "hover", "start"):
            raise ValueError(f'zero_flag is "hover" or "start", not {self.zero_flag!r}')

    def upright(self, as_written: Signature, usual: YDirection = "up") -> Signature:
        """The signature with y growing upwards, from a file that does not state its direction."""
        ink = as_written.upside_down() if (self.y_grows or usual) == "down" else as_written
        return replace(ink, may_be_upside_down=True)
