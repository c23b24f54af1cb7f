"""Channels as devices give them, brought to a Signature's units."""

import numpy as np

from firmware_bridge.signature import Floats


def unit_pressure(pressure: Floats, full_scale: float | None = None) -> Floats | None:
    """Pressure from 0 to 1, or None where the channel is dead or only tells on from off.

    Without `full_scale`, counts are taken to come from the smallest converter that holds them.
    """
    pressed = pressure[pressure > 0]
    if not len(pressed) or pressed.min() == (highest := pressed.max()):
        return None
    if full_scale is None:
        full_scale = 1.0 if highest <= 1 else max(255.0, 2 ** np.ceil(np.log2(highest + 1)) - 1)
    return np.clip(pressure, 0, full_scale) / full_scale


def tilt_from_angles(azimuth_deg: Floats, altitude_deg: Floats) -> Floats:
    """(n, 2) lean towards +x and +y, from a bearing clockwise from +y and an elevation."""
    azimuth, altitude = np.radians(azimuth_deg), np.radians(np.abs(altitude_deg))
    lean = np.cos(altitude) * np.array([np.sin(azimuth), np.cos(azimuth)])
    # To hundredths, as the finest pens report it. More digits would only fill the store.
    return np.transpose(np.degrees(np.arctan2(lean, np.sin(altitude)))).round(2)
