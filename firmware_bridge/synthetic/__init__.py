"""Made-up signers, for the starter bundle, the demo and tests."""

from firmware_bridge.synthetic.writer import Writer

__all__ = ["Writer"]
