"""What the tests of the readers share."""

from pathlib import Path

import numpy as np
import pytest

from firmware_bridge import parse_signature

# Invented ink, saved as real programs save it. Each signature has 3 strokes and 150 samples, is
# three times as wide as high, starts at the top left and ends at the lower right.
FIELD = Path(__file__).with_name("field")


def parse(text, suffix="", rate_hz=None, **hints):
    return parse_signature(text.encode(), suffix, rate_hz, **hints)


def assert_holds(signature, **channels):
    for name, values in channels.items():
        assert getattr(signature, name) == pytest.approx(np.array(values), abs=1e-5), name
