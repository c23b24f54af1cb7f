"""Corpora become a bundle."""

import edge  # noqa: F401  Turns onnxruntime's telemetry off before skl2onnx can import it.
