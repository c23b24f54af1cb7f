"""A turned pen display in a real browser, which hears nothing of the pen but from the daemon."""

import subprocess

import pytest
from playwright.sync_api import expect

from rigs.daemons import PATIENCE_S, SELF_SERVICE, Daemon, heard, on_pad, until
from rigs.kiosks import PENPROOF
from tests.pages.browser import button, screen_of, shows
from tests.pens.support import digitiser, touch

pytestmark = pytest.mark.system

TURNED = digitiser(turns=3, top=0.05, right=0.1)
INKED_AT = """([x, y]) => {
    const pad = document.getElementById("pad"), { left, top } = pad.getBoundingClientRect();
    const [across, down] = [x * innerWidth - left, y * innerHeight - top];
    return pad.getContext("2d").getImageData(across - 2, down - 2, 4, 4).data.some(Boolean);
}"""


def centre(screen, locator):
    box, size = locator.bounding_box(), screen.viewport_size
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return x / size["width"], y / size["height"]


def tap(screen, pad, name):
    expect(button(screen, name)).to_be_enabled()
    touch(pad, TURNED(*centre(screen, button(screen, name))))
    heard(pad)


def test_after_five_taps_the_pen_inks_and_presses_buttons(state, pad, open_page, request):
    with Daemon(state, on_pad(pad, SELF_SERVICE)) as daemon:
        screen = screen_of(daemon, open_page)
        tap(screen, pad, "9")  # It is no pen display yet.

        command = subprocess.Popen([PENPROOF, "calibrate", "--state", state])
        request.addfinalizer(command.kill)
        for number in range(1, 6):
            shows(screen, f"cross {number} of 5", "calibration" if number == 1 else None)
            touch(pad, TURNED(*centre(screen, screen.locator("#calibration svg"))))
        assert command.wait(PATIENCE_S) == 0

        for key in "477":
            tap(screen, pad, key)
        expect(screen.get_by_label("Enter your customer number")).to_have_value("477")
        tap(screen, pad, "Continue")
        shows(screen, "Sign in the box")
        touch(pad, *(TURNED(0.7 + step / 100, 0.08) for step in range(11)))  # Above the box.
        touch(pad, *(TURNED(0.3 + step / 100, 0.5) for step in range(21)))
        screen.wait_for_function(INKED_AT, arg=[0.4, 0.5])
        assert not screen.evaluate(INKED_AT, [0.6, 0.5])
        points = next(data for name, data in daemon.events("screen") if name == "ink")
        assert {round(y, 2) for _, y, *_ in points} == {0.5}

        tap(screen, pad, "Clear")
        expect(button(screen, "Done")).to_be_disabled()
        tap(screen, pad, "Cancel")
        shows(screen, "Enter your customer number")
        assert daemon.teller.get("/v1/health")["problems"] == []

        screen.set_viewport_size({"width": 480, "height": 800})
        until(lambda: "calibrate" in str(daemon.teller.get("/v1/health")["problems"]))
