"""Made-up signers, for the starter bundle, the demo and tests."""

from firmware_bridge.synthetic.tablet import Tablet
from firmware_bridge.synthetic.writer import Writer

__all__ = ["Tablet", "Writer"]
