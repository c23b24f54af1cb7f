"""The signing screen, the console and the demo in a real Chromium.

With PENPROOF_SCREENSHOTS set to a folder, each state is also saved there as a picture.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from firmware_bridge.pen import Sample
from firmware_bridge.simulation import SimulatedPad
from tests.kiosk.running import PATIENCE_S, UPLOADS, Daemon, heard, on_pad
from tests.kiosk.support import PENPROOF, always, later, references, signer
from tests.prerequisites import require_program

pytestmark = pytest.mark.system
expect.set_options(timeout=PATIENCE_S * 1000)

INKED = "() => pad.getContext('2d').getImageData(0, 0, pad.width, pad.height).data.some(Boolean)"
ENROLLED_OR_ASKING = """() => {
    const screen = document.querySelector("iframe").contentDocument;
    const has = (selector) => screen.querySelector(selector);
    const asking = has(".shown #pad.drawable") && has("#done:disabled");
    return Boolean(asking || document.querySelector("#verify:enabled"));
}"""
CLIPPED_OR_SMALL = """() => [...document.querySelectorAll(".shown :is(button, input, h1, p)")]
    .filter((element) => element.offsetParent)
    .filter((element) => {
        const { left, top, right, bottom, width, height } = element.getBoundingClientRect();
        const small = element.matches("button") && Math.min(width, height) < 56;
        return small || left < 0 || top < 0 || right > innerWidth || bottom > innerHeight;
    })
    .map((element) => element.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    path = require_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Opens pages that must raise no script error and ask for nothing beyond loopback."""
    faults, contexts = [], []

    def open_at(address, size="800x480"):
        width, height = map(int, size.split("x"))
        contexts.append(browser.new_context(viewport={"width": width, "height": height}))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("pageerror", faults.append)
        if address.startswith("http"):
            page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        local = ("http://127.0.0.1:", "http://localhost:", "file:")
        page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
        page.goto(address)
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert not faults


def shows(page, text, picture=None):
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()
    assert not page.evaluate(CLIPPED_OR_SMALL)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if picture and (folder := os.environ.get("PENPROOF_SCREENSHOTS")):
        page.screenshot(path=Path(folder) / f"{page.viewport_size['width']}-{picture}.png")


def press(page, name):
    page.get_by_role("button", name=name, exact=isinstance(name, str)).click()


def write(screen, pad, signature):
    shows(screen, re.compile("Sign on the tablet|Once more|sign again"))
    pad.sign(signature, paced=False)
    heard(pad)
    expect(screen.get_by_role("button", name="Done")).to_be_enabled()


def type_id(screen, customer):
    screen.get_by_label("Enter your customer number").fill(customer)
    screen.keyboard.press("Enter")


def draw(page, canvas, signature):
    """Write with a pen on the browser's pad, at the signature's own times."""
    expect(canvas).to_have_class("drawable")
    box, devtools = canvas.bounding_box(), page.context.new_cdp_session(page)
    scale = 0.8 * min(box["width"] / np.ptp(signature.x), box["height"] / np.ptp(signature.y))
    x = box["x"] + 0.1 * box["width"] + scale * (signature.x - signature.x.min())
    y = box["y"] + 0.1 * box["height"] + scale * (signature.y.max() - signature.y)
    start = page.evaluate("Date.now() / 1000") - signature.t[-1]
    for stroke in signature.strokes:
        first, *rest = indices = range(len(signature))[stroke]
        steps = [("Pressed", first), *(("Moved", n) for n in rest[1::2]), ("Released", indices[-1])]
        for kind, n in steps:
            event = {
                "type": f"mouse{kind}",
                "x": x[n],
                "y": y[n],
                "timestamp": start + signature.t[n],
            }
            pen = {"pointerType": "pen", "button": "left", "force": signature.pressure[n]}
            devtools.send("Input.dispatchMouseEvent", event | pen | {"buttons": 1, "clickCount": 1})


@pytest.mark.parametrize("size", ["800x480", "1920x1080"])
def test_a_day_at_the_branch(state, pad, open_page, size):
    always(state, "confident")
    with Daemon(state, on_pad(pad)) as daemon:
        screen = open_page((daemon.runtime / "screen.html").as_uri(), size)
        console = open_page(f"{daemon.address}/console", size)
        shows(screen, "Welcome", "welcome")
        assert screen.url == f"{daemon.address}/"

        console.get_by_label("Your teller credential").fill(daemon.tokens["screen"])
        press(console, "Sign in")
        shows(console, "not teller", "console-sign-in")
        console.get_by_label("Your teller credential").fill(daemon.tokens["teller"].lower())
        press(console, "Sign in")

        # Enrolment, with one signature cleared.
        console.get_by_label("Customer ID").fill("4071")
        press(console, re.compile("New customer"))
        shows(console, "Not enrolled", "console-new")
        press(console, "Enrol")
        write(screen, pad, signer().forge())
        screen.wait_for_function(INKED)
        screen.keyboard.press("Backspace")
        expect(screen.get_by_role("button", name="Done")).to_be_disabled()
        assert not screen.evaluate(INKED)
        for number, signature in enumerate(references(), 1):
            shows(screen, f"Signature {number} of 5")
            write(screen, pad, signature)
            shows(screen, f"Signature {number} of 5", "enrolling" if number == 3 else None)
            shows(
                console, f"{number - 1} of 5 signed", "console-enrolling" if number == 3 else None
            )
            press(screen, "Done")
        shows(screen, "You are enrolled", "enrolled")
        assert not screen.evaluate(INKED)

        # An accept, for the bank's application.
        daemon.integrator.start("verify", "4071", transaction="TX-2027-0412")
        write(screen, pad, later(0))
        shows(screen, "TX-2027-0412", "signing")
        screen.keyboard.press("Enter")
        shows(screen, "Your signature is accepted", "accept")

        # A refer, which the teller settles.
        always(state, "refer")
        console.get_by_label("Transaction reference").fill("TX-2027-0413")
        press(console, "Verify")
        write(screen, pad, signer().forge(1))
        press(screen, "Done")
        shows(screen, "We could not be sure", "refer")
        press(screen, "Finish")
        press(console, "Review")
        shows(console, "Added later", "console-referral")
        expect(console.get_by_role("img")).to_have_count(7)
        press(console, "Play as written")
        press(console, "Identity checked: accept")
        shows(console, "is accepted. It joins the references")

        # Rejects by self-service, up to the lockout.
        always(state, "reject")
        shows(screen, "Welcome")
        for digit in "40719":
            press(screen, digit)
        press(screen, "Delete")
        press(screen, "ABC")
        shows(screen, "Welcome", "letters")
        press(screen, "Continue")
        for number in range(1, 6):
            write(screen, pad, later(number))
            press(screen, "Done")
            if number < 5:
                shows(screen, "Not recognised", "reject" if number == 1 else None)
                press(screen, "Sign again")
        shows(screen, "try again in 30 seconds")
        press(screen, "Finish")
        type_id(screen, "4071")
        shows(screen, "Too many tries", "locked")
        press(screen, "Finish")

        press(console, "Dismiss")
        press(console, "Customers")
        press(console, "4071")
        press(console, "Show references")
        shows(console, "Added later", "console-customer")
        press(console, "Unlock")
        shows(console, "Unlocked")

        # The tablet goes away in mid-signature.
        type_id(screen, "4071")
        write(screen, pad, later(6))
        pad.unplug()
        shows(screen, "Tablet unplugged", "unplugged")
        press(console, re.compile("^Kiosk"))
        shows(console, "Needs attention", "console-kiosk")
        pad.plug()
        shows(screen, "The signature was interrupted", "interrupted")
        screen.keyboard.press("Escape")
        shows(screen, "Welcome")

        # Erasure.
        press(console, "Customers")
        press(console, "4071")
        press(console, "Erase")
        shows(console, "This cannot be undone", "console-erase")
        press(console, "Erase for good")
        shows(console, "Nobody is enrolled yet")
        press(console, "Audit log")
        press(console, "Check the chain")
        shows(console, "The chain is intact")
        shows(console, "erased #1", "console-audit")
        expect(console.locator("body")).not_to_contain_text(
            re.compile("4071|TX-"), use_inner_text=True
        )

        daemon.stop()
        shows(screen, "Out of service", "offline")


@pytest.mark.parametrize("size", ["800x480", "1920x1080"])
def test_a_translated_screen_with_no_self_service(kiosk, state, open_page, size):
    (state / "de.json").write_text(json.dumps({"language": "de", "welcome.title": "Willkommen"}))
    settings = f"{UPLOADS}[screen]\nself_service = false\ntexts = 'de.json'\ntimeout_s = 1"
    with Daemon(state, settings) as daemon:
        screen = open_page(daemon.address, size)
        shows(screen, "This screen is not set up", "connect")
        screen.get_by_label("Screen credential").fill(daemon.tokens["screen"])
        press(screen, "Connect")
        shows(screen, "Willkommen", "idle")
        daemon.integrator.start("verify", "ada")
        shows(screen, "Time ran out", "timed-out")


def test_markup_in_an_id_stays_text_and_a_teller_can_upload(state, open_page, files):
    name = "<img src=x onerror=alert(1)>/#?"
    always(state, "accept")
    with Daemon(state, UPLOADS) as daemon:
        daemon.integrator.enroll(name, transaction=name)
        console = open_page(f"{daemon.address}/console#{daemon.tokens['teller']}")
        press(console, name)
        console.get_by_label("Source of the ink").select_option("File")
        press(console, "Verify")
        console.get_by_label("Signature file").set_input_files(files.later[0])
        shows(console, f"{name}: accept.")
        press(console, "History")
        expect(console.get_by_role("cell", name=name)).to_have_count(3)
        expect(console.locator("img")).to_have_count(0)


def test_another_page_gets_nothing_even_with_a_credential(state, open_page):
    attempt = """([address, token]) => fetch(`${address}/v1/me`, {headers: {Authorization: token}})
        .then((reply) => reply.status, () => "blocked")"""
    with Daemon(state, UPLOADS) as daemon:
        arguments = [daemon.address, f"Bearer {daemon.tokens['teller']}"]
        assert open_page(daemon.address).evaluate(attempt, arguments) == 200
        (other := state.parent / "other.html").write_text(
            f'<iframe src="{daemon.address}/console">'
        )
        page = open_page(other.as_uri())
        assert page.evaluate(attempt, arguments) == "blocked"
        assert "Teller console" not in page.frames[1].content()


def test_a_newcomer_enrols_and_forges_in_the_demo(open_page):
    with subprocess.Popen([PENPROOF, "demo", "--serve"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            page = open_page(
                next(line for line in demo.stdout if "http" in line).strip(), "1280x720"
            )
            screen = page.frame_locator("iframe")

            def sign(signature):
                draw(page, screen.locator("#pad"), signature)
                shows(page, "Penproof demo", "demo-signing")
                press(screen, "Done")

            def score():
                shows(page, "Score")
                return float(re.search(r"Score (\S+)\.", page.locator("#verdict").inner_text())[1])

            press(page, "1. Enrol yourself")
            expect(screen.get_by_text("Signature 1 of 3")).to_be_visible()
            # Like a person, sign for as long as the screen asks: it may want one again.
            spare = [signer().sign(take=take) for take in range(50, 53)]
            for signature in [*references()[:3], *spare]:
                sign(signature)
                page.wait_for_function(ENROLLED_OR_ASKING)
                if page.locator("#verify").is_enabled():
                    break
            press(page, "2. Sign again")
            sign(references()[3])
            genuine = score()
            press(page, "3. Try to forge it")
            expect(page.get_by_role("img", name="The signature to forge")).to_be_visible()
            sign(signer().forge())
            assert score() < genuine
            shows(page, "Score", "demo-forged")
        finally:
            demo.terminate()
    assert demo.returncode == 0


def test_on_a_pen_display_ink_lies_under_the_pen_and_buttons_take_none(kiosk, state, open_page):
    pixel = """([x, y]) => {
        const box = pad.getBoundingClientRect();
        const place = [x * innerWidth - box.left, y * innerHeight - box.top];
        return pad.getContext("2d").getImageData(...place, 1, 1).data[3] > 0;
    }"""

    def stroke(y):
        for step in range(21):
            sample = Sample(0.0, 0.7 + step / 100, y, step < 20, 0.5 * (step < 20))
            pad.send(pad.firmware.packet(sample))
        heard(pad)

    with SimulatedPad("isdv4") as pad, Daemon(state, on_pad(pad)) as daemon:
        screen = open_page("about:blank")
        with screen.expect_response("**/v1/screen/area"):
            screen.goto(f"{daemon.address}/#{daemon.tokens['screen']}")
        daemon.integrator.start("verify", "ada")
        shows(screen, "Sign in the box")
        stroke(0.9)  # across Done
        stroke(0.5)
        screen.wait_for_function(pixel, arg=[0.8, 0.5])
        points = next(data for name, data in daemon.events("screen") if name == "ink")
        assert {round(y, 1) for _, y, *_ in points} == {0.5}
