"""A `Signature` becomes a decision."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# onnxruntime reads this when first imported, and otherwise reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The matrices are small, so BLAS threads only wait for each other. numpy reads this on import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

if TYPE_CHECKING:
    from edge.template import Template
    from edge.verifier import Result, Verifier
    from firmware_bridge import PenproofError, Signature, UnusableSignature, read_signature
else:

    def __getattr__(name: str) -> object:
        # On first use, so that the command line can catch a failure to load numpy or onnxruntime.
        if name not in __all__:
            raise AttributeError(f"module 'edge' has no attribute {name!r}")
        homes = {
            "Template": "edge.template",
            "Result": "edge.verifier",
            "Verifier": "edge.verifier",
        }
        return getattr(import_module(homes.get(name, "firmware_bridge")), name)


__all__ = [
    "PenproofError",
    "Result",
    "Signature",
    "Template",
    "UnusableSignature",
    "Verifier",
    "read_signature",
]
