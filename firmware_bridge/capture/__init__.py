"""Signatures from a live device."""

from firmware_bridge.capture.reader import DeviceStatus, PenReader, capture_signature
from firmware_bridge.capture.segmenter import InkPoint
from firmware_bridge.capture.settings import Area, PenSettings
from firmware_bridge.capture.subscription import Capture, CaptureCancelled, CaptureTimeout
from firmware_bridge.pen import DeviceError, Tablet

__all__ = [
    "Area",
    "Capture",
    "CaptureCancelled",
    "CaptureTimeout",
    "DeviceError",
    "DeviceStatus",
    "InkPoint",
    "PenReader",
    "PenSettings",
    "Tablet",
    "capture_signature",
]
