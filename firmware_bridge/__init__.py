"""Pen hardware and signature files become a `Signature`."""

from firmware_bridge.errors import PenproofError, UnusableSignature
from firmware_bridge.signature import Signature

__all__ = ["PenproofError", "Signature", "UnusableSignature"]
