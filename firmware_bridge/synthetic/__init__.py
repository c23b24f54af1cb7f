"""Made-up signers, for the starter bundle, the demo and tests."""

from firmware_bridge.synthetic.tablet import SyntheticTablet
from firmware_bridge.synthetic.writer import SyntheticWriter

__all__ = ["SyntheticTablet", "SyntheticWriter"]
