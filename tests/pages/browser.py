"""What a person does with the pages, and what must hold of every state that they see.

With PENPROOF_SCREENSHOTS set to a folder, each state is saved there at three sizes.
"""

import os
import re
from functools import cache
from pathlib import Path

import numpy as np
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from rigs.daemons import heard

SIZES = [(800, 480), (1280, 800), (1920, 1080)]
DESKTOP = SIZES[1]

INKED = """() => {
    const pad = document.getElementById("pad");
    return pad.getContext("2d").getImageData(0, 0, pad.width, pad.height).data.some(Boolean);
}"""
# On the screen: whatever is off it, cut off, too small for a finger, or on top of something else.
MISPLACED = """() => {
    const parts = [...document.querySelectorAll(".shown :is(button, input, h1, p, label)")];
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    return parts.filter((part) => {
        const box = part.getBoundingClientRect();
        const frame = part.closest("[data-fit]") ?? part;
        return box.left < 0 || box.top < 0 || box.right > innerWidth || box.bottom > innerHeight
            || frame.scrollWidth > frame.clientWidth || frame.scrollHeight > frame.clientHeight + 1
            || (part.matches("button") && Math.min(box.width, box.height) < 56)
            || parts.some((other) => other !== part && overlap(box, other.getBoundingClientRect()));
    }).map((part) => part.outerHTML);
}"""
SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => [id, nodes.map((node) => node.html)])"""
# The characters of an element, from left to right as they are drawn.
AS_DRAWN = """(element) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), found = [];
    for (let node; (node = walker.nextNode()); ) {
        for (let at = 0; at < node.length; at++) {
            const range = new Range();
            range.setStart(node, at);
            range.setEnd(node, at + 1);
            found.push([range.getBoundingClientRect().left, node.data[at]]);
        }
    }
    return found.sort(([a], [b]) => a - b).map(([, character]) => character).join("");
}"""
NEXT_FRAME = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def shows(page, text, state=None):
    """Wait for a text. A named `state` is also checked for its layout and its accessibility."""
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()
    if state:
        assert not (misplaced := page.evaluate(MISPLACED)), misplaced
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("PENPROOF_SCREENSHOTS"):
            _save_pictures(page, Path(folder), state)
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE_SCRIPT)
        assert not (faults := page.evaluate(SERIOUS)), faults


def _save_pictures(page, folder, state):
    own = page.viewport_size
    for width, height in SIZES if own["width"] >= 800 else [own.values()]:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate(NEXT_FRAME)
        page.screenshot(path=folder / f"{width}-{state}.png")
    page.set_viewport_size(own)
    page.evaluate(NEXT_FRAME)


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def press(page, name):
    button(page, name).click()


def screen_of(daemon, open_page, **options):
    return open_page(f"{daemon.address}/#{daemon.tokens['screen']}", **options)


def console_of(daemon, open_page, token=None, **options):
    address = f"{daemon.address}/console#{token or daemon.tokens['teller']}"
    return open_page(address, DESKTOP, **options)


def open_customer(console, customer):
    press(console, "Customers")
    console.get_by_label("Customer ID").fill(customer)
    console.keyboard.press("Enter")
    expect(console.get_by_role("heading", name=customer, exact=True)).to_be_visible()


def rule(console, decision, reason="Photo ID checked"):
    """Accept or reject the referral that is open in the console."""
    press(console, "Identity checked: accept" if decision == "accept" else "Reject")
    console.get_by_label("Reason").fill(reason)
    press(console, f"{decision.title()} the signature")


def type_id(screen, customer):
    screen.get_by_label("Enter your customer number").fill(customer)
    screen.keyboard.press("Enter")


def write(screen, pad, signature):
    """Write on a simulated tablet, once the screen asks for it."""
    shows(screen, re.compile("Sign on the tablet|Once more|sign again"))
    pad.sign(signature, paced=False)
    heard(pad)
    expect(button(screen, "Done")).to_be_enabled()


@cache
def devtools(page):
    return page.context.new_cdp_session(page)


def touch(page, phase, *places, time=None):
    """Start, move or end a contact with the glass."""
    event = {"type": f"touch{phase}", "touchPoints": [{"x": x, "y": y} for x, y in places]}
    devtools(page).send("Input.dispatchTouchEvent", event | ({"timestamp": time} if time else {}))


def draw(page, signature, *, by="pen", every=4):
    """Write on the browser's pad with a pen or a finger, at the signature's own times."""
    canvas = page.locator("#pad")
    expect(canvas).to_have_class("drawable")
    page.evaluate(NEXT_FRAME)  # until it is painted, a finger would scroll the page
    box = canvas.bounding_box()
    scale = 0.65 * min(box["width"] / np.ptp(signature.x), box["height"] / np.ptp(signature.y))
    x = (
        box["x"]
        + box["width"] / 2
        + scale * (signature.x - signature.x.min() - np.ptp(signature.x) / 2)
    )
    y = box["y"] + 0.1 * box["height"] + scale * (signature.y.max() - signature.y)
    # The events are dated in the past, and a page gives any from before it opened the time 0.
    page.wait_for_function("(age) => performance.now() > age", arg=1000 * (signature.t[-1] + 0.5))
    now = page.evaluate("performance.timeOrigin + performance.now()") / 1000
    times = now - signature.t[-1] + signature.t
    for stroke in signature.strokes:
        first, *rest = indices = range(len(signature))[stroke]
        for phase, n in [(0, first), *((1, n) for n in rest[every - 1 :: every]), (2, indices[-1])]:
            if by == "finger":
                places = [(x[n], y[n])] if phase < 2 else []
                touch(page, ("Start", "Move", "End")[phase], *places, time=times[n])
                continue
            kind = ("mousePressed", "mouseMoved", "mouseReleased")[phase]
            event = {"type": kind, "x": x[n], "y": y[n], "timestamp": times[n], "clickCount": 1}
            pen = {"pointerType": "pen", "button": "left", "force": signature.pressure[n]}
            devtools(page).send("Input.dispatchMouseEvent", event | pen | {"buttons": 1})
