"""What a bundle says about itself."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from edge.bundle import format_1
from edge.scoring.model import ModelSettings
from edge.scoring.scorer import SPREAD_REFERENCES
from firmware_bridge import PenproofError

FORMAT = 2
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 256 * 1024
MAX_BUNDLE_BYTES = 64 * 1024 * 1024
MAX_FILES = 32

Label = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9._+-]{0,63}\Z")]
# No separator and no leading dot, so a name cannot lead out of the bundle's folder.
FileName = Annotated[str, Meta(pattern=r"\A[a-z0-9_]{1,40}\.(npz|onnx)\Z")]
Decision = Literal["accept", "refer", "reject"]


class BundleError(PenproofError):
    """A bundle that is damaged, oversized, too new, or scores wrongly on this machine."""


class File(Struct, frozen=True, forbid_unknown_fields=True):
    sha256: str
    bytes: Annotated[int, Meta(ge=0)]


class OperatingPoint(Struct, frozen=True, forbid_unknown_fields=True):
    """Thresholds on the score."""

    reject: float  # below this, a clear mismatch
    accept: float
    update: float  # from this on, sure enough to join up to five references

    def __post_init__(self) -> None:
        if not self.reject <= self.accept <= self.update:
            raise ValueError("thresholds must rise from reject to accept to update")

    def decide(self, score: float) -> Decision:
        return "accept" if score >= self.accept else "reject" if score < self.reject else "refer"

    def is_confident(self, score: float, references: int) -> bool:
        """A newcomer moves a larger template less, so it needs a smaller margin over `accept`."""
        sway = min(SPREAD_REFERENCES / references, 1)
        return score >= self.accept + sway * (self.update - self.accept)


class Agreement(Struct, frozen=True, forbid_unknown_fields=True):
    """The least that references must score against each other at enrolment."""

    each: float
    median: float


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    """The site's own signatures on which the thresholds were refitted."""

    writers: int
    genuine: int
    skilled: int
    random: int
    shortfalls: tuple[str, ...] = ()  # the rates for which there were too few


class BesideStarter(Struct, frozen=True, forbid_unknown_fields=True):
    """One of a bundle's rates and the starter's, in percent, on the same attempts."""

    bundle: float
    starter: float
    error: float  # the standard error of their difference, by a bootstrap over writers


class Validation(Struct, frozen=True, forbid_unknown_fields=True):
    """How the bundle did at its default operating point, on writers whom it was not fitted on."""

    starter: Label  # the version that it was compared with
    writers: int
    forgeries: Literal["real", "made-up"]
    rates: dict[Label, BesideStarter]


class Manifest(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    format: Literal[2] = 2
    version: Label
    recipe: Label
    settings: ModelSettings
    operating_points: dict[Label, OperatingPoint]
    default_operating_point: Label
    least_agreement: Agreement
    calibration: Calibration | None = None
    validation: Validation | None = None
    files: Annotated[dict[FileName, File], Meta(max_length=MAX_FILES)]

    @property
    def calibrated(self) -> bool:
        """Whether the thresholds were set on a site's own signatures and real forgeries of them."""
        return self.calibration is not None and self.calibration.skilled > 0


class _Format(Struct):
    format: int


def parse_manifest(text: bytes) -> Manifest:
    try:
        # The format comes first, since a newer one may change any other field.
        if (found := msgspec.json.decode(text, type=_Format).format) > FORMAT:
            raise BundleError(
                f"its format {found} is newer than format {FORMAT}, which this Penproof reads; "
                "upgrade Penproof"
            )
        fields = msgspec.json.decode(text)
        manifest = msgspec.convert(format_1.upgrade(fields) if found == 1 else fields, Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError, KeyError, TypeError) as error:
        raise BundleError(f"{MANIFEST} is damaged: {error}") from None
    if sum(file.bytes for file in manifest.files.values()) > MAX_BUNDLE_BYTES:
        raise BundleError(f"it is oversized: the limit is {MAX_BUNDLE_BYTES >> 20} MiB")
    return manifest
