"""The kiosks that a push goes to."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import msgspec

from edge.errors import FleetError


class Kiosk(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`host` is anything that ssh takes as a destination, such as a Host of its configuration."""

    name: str
    host: Annotated[str, msgspec.Meta(pattern=r"\A[^-\s]\S*\Z")]
    canary: bool = False
    command: str = "penproof receive"


class _Inventory(msgspec.Struct, forbid_unknown_fields=True):
    kiosk: Annotated[list[Kiosk], msgspec.Meta(min_length=1)]


def read_inventory(path: Path) -> list[Kiosk]:
    try:
        kiosks = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=_Inventory).kiosk
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise FleetError(f"{path}: {error}") from error
    name, count = Counter(kiosk.name for kiosk in kiosks).most_common(1)[0]
    if count > 1:
        raise FleetError(f"{path} lists {name} more than once")
    return kiosks


def waves(kiosks: list[Kiosk]) -> tuple[list[Kiosk], list[Kiosk]]:
    """The canaries, then the rest. Where none is marked, the first kiosk is the canary."""
    canaries = [kiosk for kiosk in kiosks if kiosk.canary] or kiosks[:1]
    return canaries, [kiosk for kiosk in kiosks if kiosk not in canaries]
