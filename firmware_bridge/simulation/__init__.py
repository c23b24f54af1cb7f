"""Simulated devices, which play a Signature into the code that reads real ones."""

from firmware_bridge.simulation.events import evdev_events, through_evdev
from firmware_bridge.simulation.firmware import through_serial
from firmware_bridge.simulation.motion import Timing
from firmware_bridge.simulation.pad import SimulatedPad

__all__ = ["SimulatedPad", "Timing", "evdev_events", "through_evdev", "through_serial"]
