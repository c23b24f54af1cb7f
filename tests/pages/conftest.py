import itertools

import pytest
from playwright.sync_api import expect, sync_playwright

from rigs.daemons import PATIENCE_S, SELF_SERVICE, UPLOADS, Daemon
from tests.kiosk.conftest import certificate, files, pad, penproof
from tests.prerequisites import require_program

__all__ = ["certificate", "files", "pad", "penproof"]

expect.set_options(timeout=PATIENCE_S * 1000)

LOCAL = ("http://127.0.0.1:", "https://127.0.0.1:", "blob:", "data:", "file:")
NUMBERS = itertools.count(40_710)


@pytest.fixture(scope="module")  # While Playwright runs, no other test can start an event loop.
def browser():
    path = require_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Opens pages that must raise no script error and ask for nothing beyond loopback."""
    faults, contexts = [], []

    def open_at(address, size=(800, 480), **options):
        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(viewport=viewport, locale="en-GB", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("pageerror", faults.append)
        if address.startswith("http"):
            page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on("request", lambda sent: sent.url.startswith(LOCAL) or faults.append(sent.url))
        page.goto(address)
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def shared_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("pages") / "state", UPLOADS + SELF_SERVICE) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log


@pytest.fixture
def daemon(shared_daemon, monkeypatch, penproof):
    """A kiosk with no tablet that a module's tests share. `penproof` works on its state."""
    monkeypatch.setenv("PENPROOF_STATE", str(shared_daemon.state))
    yield shared_daemon
    if session := next(shared_daemon.events("teller"))[1]["session"]:
        shared_daemon.teller.call("POST", f"/v1/sessions/{session['id']}/cancel")
    shared_daemon.hang_up()


@pytest.fixture
def customer(daemon):
    name = f"AB-{next(NUMBERS)}"
    daemon.integrator.enroll(name)
    return name
