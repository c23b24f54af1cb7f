"""The kiosks that SSH can reach."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import msgspec

from edge.errors import FleetError


class InventoryEntry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`host` is anything that ssh takes as a destination, such as a Host of its configuration."""

    name: str
    host: Annotated[str, msgspec.Meta(pattern=r"\A[^-\s]\S*\Z")]
    canary: bool = False
    command: str = "penproof receive"


class Inventory(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """With `hold`, a release stays at the canaries until their counts look no worse."""

    kiosks: Annotated[list[InventoryEntry], msgspec.Meta(min_length=1)] = msgspec.field(
        name="kiosk"
    )
    hold: bool = False

    def waves(self) -> tuple[list[InventoryEntry], list[InventoryEntry]]:
        """Return the canaries and the rest. Where none is marked, the first is the canary."""
        canaries = [kiosk for kiosk in self.kiosks if kiosk.canary] or self.kiosks[:1]
        return canaries, [kiosk for kiosk in self.kiosks if kiosk not in canaries]


def read_inventory(path: Path) -> Inventory:
    """Read a TOML inventory. Raises FleetError, naming what is wrong with it."""
    try:
        inventory = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Inventory)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise FleetError(f"{path}: {error}") from error
    name, count = Counter(kiosk.name for kiosk in inventory.kiosks).most_common(1)[0]
    if count > 1:
        raise FleetError(f"{path} lists {name} more than once")
    return inventory
