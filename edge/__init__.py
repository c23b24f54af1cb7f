"""A `Signature` becomes a decision."""

import os

# onnxruntime reads this when first imported, and otherwise reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The matrices are small, so BLAS threads only wait for each other. numpy reads this on import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from edge.template import Template
from edge.verifier import Result, Verifier
from firmware_bridge import PenproofError, Signature, UnusableSignature, read_signature

__all__ = [
    "PenproofError",
    "Result",
    "Signature",
    "Template",
    "UnusableSignature",
    "Verifier",
    "read_signature",
]
