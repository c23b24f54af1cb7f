"""A bundle: a folder with a manifest, .npz arrays and .onnx graphs."""

from edge.bundle.manifest import (
    FORMAT,
    MANIFEST,
    MAX_BUNDLE_BYTES,
    MAX_FILES,
    MAX_MANIFEST_BYTES,
    BundleError,
    Manifest,
    OperatingPoint,
)
from edge.bundle.reader import STARTER, Bundle, read_bundle

__all__ = [
    "FORMAT",
    "MANIFEST",
    "MAX_BUNDLE_BYTES",
    "MAX_FILES",
    "MAX_MANIFEST_BYTES",
    "STARTER",
    "Bundle",
    "BundleError",
    "Manifest",
    "OperatingPoint",
    "read_bundle",
]
