"""The daemon's side of a pen display, with a simulated serial pad for its digitiser."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from edge.commands import main
from edge.service import pen_calibration, pen_display
from edge.service.pads import BrowserPad
from edge.service.pen_display import PenDisplay
from edge.store.pen_placement import PLACEMENT_FILE, REQUEST_FILE, Window
from firmware_bridge.capture import PenReader, PenSettings
from firmware_bridge.capture.placement import CROSSES
from firmware_bridge.files.inkml import write_inkml
from firmware_bridge.simulation import SimulatedPad
from tests.pens.support import PATIENCE_S, digitiser, scribble, touch

WINDOW = Window(800, 480)
SIGNING_AREA = (0.1, 0.2, 0.9, 0.8)
TURNED = digitiser(turns=1, left=0.1)
BUTTON = (0.5, 0.9)


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(pen_display, "LOOK_S", 0.01)
    monkeypatch.setattr(pen_display, "TAP_KEPT_S", PATIENCE_S)


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.005)


@asynccontextmanager
async def kiosk(state):
    with SimulatedPad() as pad, PenReader(PenSettings(device=pad.device, pause_s=600)) as reader:
        reader.require_device()
        found = SimpleNamespace(pad=pad, busy=False)
        found.display = PenDisplay(reader, state, lambda: None, lambda: found.busy)
        found.display.set_layout(SIGNING_AREA, WINDOW)
        found.view = lambda: found.display.view(for_screen=True)
        running = asyncio.create_task(found.display.run())
        yield found
        running.cancel()


async def calibrate(state, kiosk):
    assert main(["calibrate", "--no-wait", "--state", str(state)]) == 0
    await until(lambda: kiosk.view().cross)
    for cross in CROSSES:
        touch(kiosk.pad, TURNED(*cross))
        if cross == CROSSES[0]:
            touch(kiosk.pad, TURNED(*cross))  # A bounce.
    await until(lambda: kiosk.view().on_screen)
    assert not kiosk.view().cross and not (state / REQUEST_FILE).exists()


async def tap_then_write(kiosk):
    """Returns the live ink and the signature of a tap on a button and a line in the pad."""
    ink = []
    pad = kiosk.display.open_pad(PATIENCE_S, ink.extend)
    touch(kiosk.pad, TURNED(*BUTTON), TURNED(0.55, 0.9))
    touch(kiosk.pad, TURNED(0.2, 0.5), TURNED(0.25, 0.5), TURNED(0.3, 0.5))
    await until(lambda: sum(not point.starts_stroke for point in ink[-2:]) == 2)
    pad.done()
    return ink, await pad.signature()


def test_an_uncalibrated_tablet_loses_no_stroke_and_presses_nothing(tmp_path):
    async def scenario():
        async with kiosk(tmp_path) as k:
            _, signature = await tap_then_write(k)
            assert len(signature) == 5
            assert (k.view().on_screen, k.view().taps, k.display.problem) == (False, (), None)

    asyncio.run(scenario())


def test_a_calibrated_display_inks_under_the_pen_and_taps_after_a_restart(tmp_path):
    async def scenario():
        async with kiosk(tmp_path) as k:
            await calibrate(tmp_path, k)
        async with kiosk(tmp_path) as k:
            ink, signature = await tap_then_write(k)
            await until(lambda: len(k.view().taps) == 2)
            assert k.view().taps[0].landed == pytest.approx(BUTTON, abs=0.001)
            assert k.display.view(for_screen=False).taps == ()
        assert [point.x for point in ink] == pytest.approx([0.2, 0.25, 0.3], abs=0.001)
        assert [point.y for point in ink] == pytest.approx([0.5] * 3, abs=0.001)
        assert signature.x[2] - signature.x[0] == pytest.approx(0.1 * 0.9 * 125, abs=0.05)

    asyncio.run(scenario())


@pytest.mark.parametrize("window", [Window(480, 800, 90), Window(800, 480, 180), Window(1600, 480)])
def test_a_changed_window_is_reported_and_nothing_is_lost_or_pressed(tmp_path, window):
    async def scenario():
        async with kiosk(tmp_path) as k:
            await calibrate(tmp_path, k)
            k.display.set_layout(SIGNING_AREA, window)
            _, signature = await tap_then_write(k)
            assert (len(signature), k.view().taps) == (5, ())
            assert "the screen has changed" in k.display.problem
            k.display.set_layout(SIGNING_AREA, Window(1600, 960))
            assert k.view().on_screen and not k.display.problem

    asyncio.run(scenario())


def test_a_forgotten_or_damaged_placement_is_not_used(tmp_path):
    async def scenario():
        async with kiosk(tmp_path) as k:
            await calibrate(tmp_path, k)
            (tmp_path / PLACEMENT_FILE).write_text("{")
            await until(lambda: not k.view().on_screen)
            assert "penproof calibrate" in k.display.problem
            assert main(["calibrate", "--forget", "--state", str(tmp_path)]) == 0
            await until(lambda: not k.display.problem)

    asyncio.run(scenario())


def test_a_session_comes_first_and_wrong_taps_change_nothing(tmp_path, capsys):
    async def scenario():
        async with kiosk(tmp_path) as k:
            command = asyncio.create_task(
                asyncio.to_thread(main, ["calibrate", "--state", str(tmp_path)])
            )
            await until(lambda: k.view().cross)
            k.busy = True
            assert not k.view().cross
            k.busy = False
            for cross in CROSSES[::-1] * pen_calibration.ROUNDS:
                touch(k.pad, cross)
            assert await command == 2
            assert not k.view().cross and not k.view().on_screen

    asyncio.run(scenario())
    assert "nothing has changed" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_at_the_screen_a_pause_is_long_enough_to_reach_clear(tmp_path):
    async def pause_s():
        with PenReader(PenSettings(device=f"line:{tmp_path}/absent")) as reader:
            pad = PenDisplay(reader, tmp_path, lambda: None, lambda: False).open_pad(60, print)
            pad.cancel()
            await asyncio.gather(pad.signature(), pad.quiet(), return_exceptions=True)
            return pad.pause_s

    assert asyncio.run(pause_s()) == 5


def test_browser_ink_names_the_model_in_the_settings_whatever_it_claims():
    async def device(model):
        pad = BrowserPad(PATIENCE_S, model)
        pad.send(write_inkml(replace(scribble(), device="Wacom STU-540 (056a:00a8)")))
        return (await pad.signature()).device

    assert [asyncio.run(device(model)) for model in (None, "Counter display")] == [
        None,
        "Counter display",
    ]
