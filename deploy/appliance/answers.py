"""What set-up is told, whether by its questions, its options or an answer file."""

import zoneinfo
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from firmware_bridge import PenproofError

# Beside "none" and "built-in", these are names of Raspberry Pi's i2c-rtc overlay.
BatteryClock = Literal["none", "built-in", "ds1307", "ds3231", "pcf8523", "pcf8563"]
Rotation = Literal[0, 90, 180, 270]
PlainName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}\Z")]

NOTHING = "none"  # in place of a file


class Answers(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """docs/install.md describes each answer. None leaves that part of the kiosk as it is."""

    key: Annotated[str, Meta(pattern=r"^(stick|card|/.+)\Z")] | None = None
    restore: str | None = None
    time_zone: str | None = None
    time: str | None = None
    rtc: BatteryClock | None = None
    trust: str | None = None
    push_key: str | None = None
    name: PlainName | None = None
    screen: bool | None = None
    display: PlainName | None = None
    rotation: Rotation | None = None
    pen_display: bool | None = None
    settings: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.time_zone and self.time_zone not in zoneinfo.available_timezones():
            raise ValueError(f"{self.time_zone} is not a time zone, such as Europe/London")

    def updated(self, **changes: object) -> "Answers":
        """Return these answers with the changes. Raises PenproofError for one that is invalid."""
        try:
            return msgspec.convert(msgspec.to_builtins(self) | changes, Answers, strict=False)
        except msgspec.ValidationError as error:
            raise PenproofError(str(error).replace("`$.", "`")) from None

    def files(self) -> dict[str, Path]:
        """Return the answers that name a file."""
        named = {"trust": self.trust, "push_key": self.push_key, "restore": self.restore}
        return {name: Path(it) for name, it in named.items() if it and it != NOTHING}

    def check_files(self) -> None:
        """Raise PenproofError if a file that is named does not exist."""
        for path in self.files().values():
            if not path.is_file():
                raise PenproofError(f"there is no file {path}")

    def lasting(self) -> "Answers":
        """Return the answers that every later run needs again."""
        return Answers(
            rtc=self.rtc, screen=self.screen, display=self.display, rotation=self.rotation
        )


def read_answers(path: Path) -> dict[str, Any]:
    """Read an answer file, whose paths are relative to itself. Raises PenproofError if invalid."""
    try:
        found: dict[str, Any] = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
        files = Answers().updated(**found).files()
    except (msgspec.DecodeError, UnicodeDecodeError, PenproofError) as error:
        raise PenproofError(f"{path}: {error}") from None
    if "time" in found:
        raise PenproofError(f"{path}: a time in a file is always wrong; give --time instead")
    return found | {name: str(path.parent / file) for name, file in files.items()}
