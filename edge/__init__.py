"""A `Signature` becomes a decision."""

import os

# onnxruntime reads this when first imported, and otherwise reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
