"""Real recordings and corpora."""

import json
import re

import numpy as np
import pytest

from edge.commands import main
from firmware_bridge import read_signature

pytestmark = pytest.mark.system

# Strokes, then the ink's extent in counts over the header's counts per millimetre.
RECORDINGS = {
    "dell-canvas-pen.evemu": (1, 799 / 100, 2226 / 100),
    "touch-dell-canvas.evemu": (4, 15806 / 55, 16406 / 98),
    "touch-ep0430m09.evemu": (1, None, None),
    "uclogic-wp5540u.evemu": (1, 95 / 235, 4004 / 323),
    "wacom-cintiq-12wx.evemu": (1, 24090 / 200, 14441 / 200),
    "wacom-cintiq-13hd.evemu": (2, 5551 / 200, 4746 / 200),
    "wacom-dth2242.evemu": (7, None, None),
    "wacom-intuos4-noheader.evemu": (1, None, None),
    "wacom-serial-x201t.evtest": (5, 1332 / 100, 890 / 100),
}


@pytest.mark.parametrize(("name", "expected"), RECORDINGS.items())
def test_recordings(shared, capsys, name, expected):
    assert main(["inspect", str(shared / "recordings" / name), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    found = facts["strokes"], facts["width_mm"], facts["height_mm"]
    assert found == pytest.approx(expected, abs=0.01)


def test_every_corpus_file_loads_on_an_even_clock(shared):
    paths = [p for p in (shared / "corpora").rglob("*.*") if not re.match("readme", p.name, re.I)]
    assert len(paths) > 6000
    for path in paths:
        ticks = np.diff(read_signature(path).t) * 100
        assert np.allclose(ticks, ticks.round()) and 0.99 < ticks.min() <= ticks.max() < 10_000, (
            path
        )
