"""A signature as the events that a Linux pen tablet would send."""

import numpy as np

from firmware_bridge.capture.segmenter import all_ink
from firmware_bridge.kernel import events as ev
from firmware_bridge.kernel.decoders import decoder_for
from firmware_bridge.kernel.events import Axis, Capabilities, InputEvent
from firmware_bridge.signature import Signature
from firmware_bridge.simulation.motion import SURFACE_MM, Timing, pen_samples

# Unequal, as on real tablets, so that a decoder which ignores resolution distorts the ink.
X_PER_MM, Y_PER_MM = 200, 250
TILT = Axis(-9000, 9000, 5730)
PEN = Capabilities(
    name="Simulated pen",
    axes={
        ev.ABS_X: Axis(0, round(SURFACE_MM[0] * X_PER_MM), X_PER_MM),
        ev.ABS_Y: Axis(0, round(SURFACE_MM[1] * Y_PER_MM), Y_PER_MM),
        ev.ABS_PRESSURE: Axis(0, 2047),
        ev.ABS_TILT_X: TILT,
        ev.ABS_TILT_Y: TILT,
    },
    keys={ev.BTN_TOOL_PEN, ev.BTN_TOOL_RUBBER, ev.BTN_TOUCH, ev.BTN_STYLUS},
)


def evdev_events(signature: Signature, timing: Timing | None = None) -> list[InputEvent]:
    """Events of `PEN`. As in the kernel, an unchanged value and an empty frame are not sent."""
    timing = timing or Timing()
    samples = pen_samples(signature, timing.rate_hz)
    arrivals = timing.arrivals(np.array([sample.t for sample in samples])).tolist()
    events: list[InputEvent] = []
    before: dict[tuple[int, int], int] = {}
    for t, sample in zip(arrivals, samples, strict=True):
        state = {
            (ev.EV_KEY, ev.BTN_TOOL_PEN): int(sample is not samples[-1]),
            (ev.EV_KEY, ev.BTN_TOUCH): int(sample.tip),
            (ev.EV_ABS, ev.ABS_X): round(sample.x * PEN.axes[ev.ABS_X].maximum),
            (ev.EV_ABS, ev.ABS_Y): round(sample.y * PEN.axes[ev.ABS_Y].maximum),
            (ev.EV_ABS, ev.ABS_PRESSURE): round(
                sample.pressure * PEN.axes[ev.ABS_PRESSURE].maximum
            ),
            (ev.EV_ABS, ev.ABS_TILT_X): round(sample.tilt_x * 100),
            (ev.EV_ABS, ev.ABS_TILT_Y): round(sample.tilt_y * 100),
        }
        if state != before:
            events += [(t, *key, value) for key, value in state.items() if value != before.get(key)]
            events.append((t, ev.EV_SYN, ev.SYN_REPORT, 0))
        before = state
    return events


def through_evdev(signature: Signature, timing: Timing | None = None) -> Signature:
    """The signature as a kiosk would capture it: through the real decoder and segmenter."""
    return all_ink(PEN.tablet, decoder_for(PEN).decode(evdev_events(signature, timing)))
