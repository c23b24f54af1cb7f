"""The result of `penproof calibrate`, and the request for it, as files in the state folder.

Files let the command work whether or not the daemon is running yet.
"""

import math
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from edge.errors import SettingsError
from edge.store.files import write_private
from firmware_bridge.capture.placement import Placement

PLACEMENT_FILE = "pen-placement.json"
REQUEST_FILE = "pen-placement.wanted"
# Rounding to whole pixels changes a window's shape by less.
SHAPE_TOLERANCE = 0.01

Pixels = Annotated[int, Meta(ge=1, le=100_000)]


class Window(Struct, frozen=True, forbid_unknown_fields=True):
    """The signing screen's window, and the degrees by which its monitor is turned."""

    width: Pixels
    height: Pixels
    angle: int = 0

    def looks_like(self, other: "Window") -> bool:
        shapes = self.width / self.height, other.width / other.height
        return self.angle == other.angle and math.isclose(*shapes, rel_tol=SHAPE_TOLERANCE)


class SavedPlacement(Struct, frozen=True):
    placement: Placement
    window: Window
    format: Literal[1] = 1


def load_placement(state: Path) -> SavedPlacement | None:
    """Return the saved placement, if there is one. Raises SettingsError if it cannot be used."""
    path = state / PLACEMENT_FILE
    try:
        return msgspec.json.decode(path.read_bytes(), type=SavedPlacement)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{path}: {error}; run `penproof calibrate` again") from None


def save_placement(state: Path, saved: SavedPlacement) -> None:
    write_private(state / PLACEMENT_FILE, msgspec.json.encode(saved))
