"""Pen hardware and signature files become a `Signature`."""

from firmware_bridge.errors import PenproofError, UnusableSignature
from firmware_bridge.files import parse_signature, read_signature, write_signature
from firmware_bridge.signature import Signature

__all__ = [
    "PenproofError",
    "Signature",
    "UnusableSignature",
    "parse_signature",
    "read_signature",
    "write_signature",
]
