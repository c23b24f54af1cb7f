"""What the tests of files, decoders and live devices share."""

import time

import numpy as np
import pytest

from firmware_bridge import Signature
from firmware_bridge.pen import Sample

# Generous, because a loaded machine must not fail a test; a passing one never waits this long.
PATIENCE_S = 60


def wait_until(condition):
    until = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < until, "it never happened"
        time.sleep(0.005)


def scribble(strokes=2, stroke_s=0.3, lift_s=0.15):
    """Rising loops in millimetres, at 100 Hz, with changing pressure."""
    samples = round(stroke_s * 100)
    t = np.concatenate([n * (stroke_s + lift_s) + np.arange(samples) / 100 for n in range(strokes)])
    return Signature(
        t=t,
        x=30 * t + 4 * np.cos(20 * t),
        y=10 * t + 6 * np.sin(20 * t),
        stroke_starts=np.arange(strokes) * samples,
        unit="mm",
        pressure=0.5 + 0.3 * np.sin(9 * t),
    )


def assert_same_shape(captured, written):
    """The same strokes, size and direction, to within a sample's travel."""
    assert len(captured.stroke_starts) == len(written.stroke_starts)
    assert captured.unit == "mm"
    for got, want in ((captured.x, written.x), (captured.y, written.y)):
        assert np.ptp(got) == pytest.approx(np.ptp(want), abs=1)
        assert got[-1] - got[0] == pytest.approx(want[-1] - want[0], abs=1)


def digitiser(turns=0, mirrored=False, left=0.0, top=0.0, right=0.0, bottom=0.0):
    """From the window to the pen's own axes. The window leaves these borders on the glass."""

    def sensed(x, y):
        x, y = left + x * (1 - left - right), top + y * (1 - top - bottom)
        for _ in range(turns):
            x, y = y, 1 - x
        return (1 - x if mirrored else x), y

    return sensed


def touch(pad, *places):
    """One stroke through these places on a simulated line-protocol pad."""
    down = [Sample(n / 100, *place, True, 0.5) for n, place in enumerate(places)]
    pad.send(b"".join(map(pad.firmware.packet, [*down, Sample(len(down) / 100, *places[-1])])))
