"""The signing screen in a real Chromium, as hurried customers use it."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect

from edge.service.site import PAGES
from firmware_bridge import parse_signature
from rigs.daemons import SELF_SERVICE, UPLOADS, Daemon, on_pad, until
from rigs.kiosks import always, as_csv, later, references
from tests.pages.browser import (
    AS_DRAWN,
    INKED,
    button,
    draw,
    press,
    screen_of,
    shows,
    touch,
    type_id,
    write,
)

pytestmark = pytest.mark.system

# Holds back the daemon's events while `held` is set, as a busy machine may.
SLOW_EVENTS = """{
    const fetchNow = fetch;
    window.fetch = async (path, options) => {
        const response = await fetchNow(path, options);
        if (path !== "/v1/events") return response;
        const transform = async (chunk, out) => out.enqueue((await window.held, chunk));
        return new Response(response.body.pipeThrough(new TransformStream({ transform })));
    };
}"""

CLEAR_AFTER_TWO_SECONDS = """() => /Checking in 0:0[1-3]/.test(document.body.innerText)
    && !document.getElementById("clear").click()"""


@pytest.fixture
def screen(daemon, open_page):
    """At the keypad."""
    page = screen_of(daemon, open_page, has_touch=True)
    expect(page.locator(".shown")).to_be_visible()
    if session := next(daemon.events("screen"))[1]["session"]:
        page.evaluate("(id) => sessionStorage.setItem('dismissed outcome', id)", session["id"])
    expect(button(page, "Continue")).to_be_visible()
    return page


def sent_ink(screen):
    """Press Done, and get the signature that the page sends."""
    screen.evaluate("""() => {
        const fetchNow = fetch;
        window.fetch = (path, options) => {
            if (path.endsWith("/ink")) window.sent = options.body.text();
            return fetchNow(path, options);
        };
    }""")
    press(screen, "Done")
    return parse_signature(screen.evaluate("window.sent").encode())


def start(daemon, screen, customer, **more):
    session = daemon.integrator.start("verify", customer, **more)
    if daemon.integrator.get(session)["question"] == "turn":  # an earlier test has typed
        press(screen, "That is me")
    return session


def translated(state, texts):
    state.mkdir(mode=0o700, exist_ok=True)
    (state / "texts.json").write_text(json.dumps(texts))
    return f"{UPLOADS}{SELF_SERVICE}texts = 'texts.json'\n"


def test_abandoned_ink_is_wiped_and_cannot_be_sent(daemon, screen, customer):
    session = start(daemon, screen, customer)
    draw(screen, later(0), by="finger")
    shows(screen, "Press Done, or this is wiped in", "wiping")
    expect(button(screen, "Done")).to_be_disabled()
    screen.keyboard.press("Enter")
    assert not screen.evaluate(INKED)
    assert daemon.integrator.get(session)["state"] == "signing"


def test_after_a_reject_nothing_is_left_of_the_id(daemon, screen, customer):
    always(daemon.state, "reject")
    shows(screen, "Welcome", "keypad")
    type_id(screen, customer)
    draw(screen, later(0))
    press(screen, "Done")
    shows(screen, "check your customer number", "reject")
    press(screen, "Sign again")
    expect(screen.get_by_label("Enter your customer number")).to_have_value("")
    screen.reload()
    # The first view counts: a dismissed outcome that came back would also leave by itself.
    assert screen.locator(".shown").get_attribute("id") == "welcome"
    assert not next(daemon.events("teller"))[1]["busy"]
    assert daemon.teller.get(f"/v1/customers/{customer}")["failures"] == 1


def test_a_tellers_session_asks_a_walk_up_whose_turn_it_is(daemon, screen, customer):
    with screen.expect_response("**/v1/screen/typing"):
        press(screen, "9")
    session = daemon.teller.start("verify", customer)
    shows(screen, f"The teller has called customer •••{customer[-4:]}", "turn")
    screen.keyboard.press("Enter")  # meant for Continue
    assert daemon.screen.call("POST", f"{session}/ink", as_csv(later(0))).status == 409
    press(screen, "That is me")
    shows(screen, "Sign in the box")
    shows(screen, f"Customer •••{customer[-4:]}")
    assert customer not in screen.content()


def test_the_second_tap_on_continue_is_no_ink(daemon, screen, customer):
    screen.get_by_label("Enter your customer number").fill(customer)
    box = button(screen, "Continue").bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    screen.touchscreen.tap(*place)
    expect(screen.locator("#pad")).to_have_class("drawable")
    assert screen.evaluate("([x, y]) => document.elementFromPoint(x, y).id", place) == "pad"
    screen.touchscreen.tap(*place)
    expect(button(screen, "Done")).to_be_disabled()
    draw(screen, later(0), by="finger")
    assert len(sent_ink(screen).strokes) == len(later(0).strokes)


def test_a_pen_writes_beside_a_resting_palm(daemon, screen, customer):
    start(daemon, screen, customer)
    expect(screen.locator("#pad")).to_have_class("drawable")
    touch(screen, "Start", (650, 250))
    touch(screen, "Move", (690, 270))
    draw(screen, later(0))
    touch(screen, "End")
    touch(screen, "Start", (650, 250))
    touch(screen, "End")
    ink = sent_ink(screen)
    assert len(ink.strokes) == len(later(0).strokes)
    assert ink.pressure is not None
    assert ink.t[-1] == pytest.approx(later(0).t[-1], abs=0.05)  # the pen's times, not the page's


def test_a_reply_that_overtakes_the_events_leaves_the_pad_closed(daemon, screen):
    """Otherwise the late event wipes the start of the next signature."""
    screen.add_init_script(SLOW_EVENTS)
    screen.reload()
    daemon.integrator.start("enroll", "overtaken")
    draw(screen, references()[0])
    screen.evaluate("() => { window.held = new Promise((go) => (window.release = go)); }")
    with screen.expect_response("**/ink") as reply:
        press(screen, "Done")
    assert reply.value.json()["signed"] == 1
    shows(screen, "One moment")
    expect(screen.locator("#pad")).not_to_have_class("drawable")
    screen.evaluate("release()")
    shows(screen, "Signature 2 of 5")
    expect(screen.locator("#pad")).to_have_class("drawable")


def test_the_keypad_types_at_its_caret(screen):
    field = screen.get_by_label("Enter your customer number")
    for key in "4091":
        button(screen, key).tap()
    screen.keyboard.press("ArrowLeft")
    for key in ("Delete", "7", "ABC", "-"):
        button(screen, key).tap()
    expect(field).to_have_value("407-1")
    shows(screen, "Welcome", "letters")


def test_a_wait_counts_down(daemon, screen, customer):
    always(daemon.state, "reject")
    for number in range(5):
        daemon.integrator.verify(customer, later(number))
    type_id(screen, customer)
    shows(screen, "Too many tries")
    first = screen.locator("#advice").inner_text()
    expect(screen.locator("#advice")).not_to_have_text(first)
    shows(screen, re.compile(r"try again in \d+ seconds"), "locked")


def test_an_erasure_on_the_command_line_ends_the_turn(daemon, screen, customer, penproof):
    start(daemon, screen, customer, transaction="TX-GONE")
    shows(screen, "TX-GONE")
    assert penproof("erase", customer).status == 0
    expect(button(screen, "Continue")).to_be_visible()
    assert "TX-GONE" not in screen.content()


def test_time_is_given_to_whoever_writes_or_asks_and_its_end_is_announced(kiosk, state, open_page):
    always(state, "accept")
    with Daemon(state, f"{UPLOADS}[screen]\ntimeout_s = 19") as daemon:
        screen = screen_of(daemon, open_page)
        shows(screen, "A teller will tell you", "idle")
        session = daemon.integrator.start("verify", "ada")

        def limit():
            return next(daemon.events("screen"))[1]["session"]["expires_at"]

        shows(screen, "Time runs out in", "expiring")
        for ask_for_time in (lambda: press(screen, "More time"), lambda: draw(screen, later(0))):
            before = limit()
            ask_for_time()
            until(lambda before=before: limit() > before)
        daemon.integrator.post(f"{session}/cancel")

    with Daemon(state, f"{UPLOADS}[screen]\ntimeout_s = 4") as daemon:
        screen = screen_of(daemon, open_page)
        shows(screen, "A teller will tell you")
        session = daemon.integrator.start("enroll", "eve")
        assert daemon.screen.post(f"{session}/ink", as_csv(references()[0]))["signed"] == 1
        shows(screen, "It was not finished, and nothing was kept", "timed-out")


def test_a_day_with_a_tablet(state, pad, open_page):
    always(state, "accept")
    with Daemon(state, on_pad(pad)) as daemon:
        screen = open_page((daemon.runtime / "screen.html").as_uri())
        shows(screen, "Welcome")
        assert screen.url == f"{daemon.address}/"
        daemon.integrator.start("enroll", "4071")
        for number, signature in enumerate(references(), 1):
            shows(screen, f"Signature {number} of 5")
            write(screen, pad, signature)
            shows(screen, f"Signature {number} of 5", "enrolling" if number == 3 else None)
            press(screen, "Done")
        shows(screen, "You are enrolled", "enrolled")
        assert not screen.evaluate(INKED)

        daemon.integrator.start("verify", "4071", transaction="TX-2027-0412")
        write(screen, pad, later(0))
        shows(screen, "TX-2027-0412", "signing")
        screen.keyboard.press("Enter")
        shows(screen, "Your signature is accepted", "accept")

        always(state, "refer")
        daemon.integrator.start("verify", "4071", transaction="0123456789ABCDEF" * 8)
        write(screen, pad, later(1))
        shows(screen, "0123456789ABCDEF" * 8, "long-reference")
        pad.unplug()
        shows(screen, "Tablet unplugged", "unplugged")
        pad.plug()
        shows(screen, "The signature was interrupted", "interrupted")
        write(screen, pad, later(2))
        press(screen, "Done")
        shows(screen, "We could not be sure", "refer")


def test_a_bad_start_on_a_tablet_can_be_cleared(kiosk, state, pad, open_page):
    with Daemon(state, f'[pen]\ndevice = "{pad.device}"') as daemon:
        screen = screen_of(daemon, open_page)
        session = daemon.integrator.start("verify", "ada")
        write(screen, pad, later(0))
        # By now the first release had judged it.
        screen.wait_for_function(CLEAR_AFTER_TWO_SECONDS)
        shows(screen, "Sign on the tablet")
        assert not screen.evaluate(INKED)
        assert daemon.integrator.get(session)["state"] == "signing"
        assert daemon.teller.get("/v1/customers/ada")["failures"] == 0


ARABIC = {
    "language": "ar_EG",
    "direction": "rtl",
    "welcome.title": "أهلاً وسهلاً",
    "welcome.label": "أدخل رقم العميل",
    "welcome.continue": "متابعة",
    "keys.digits": "١٢٣٤٥٦٧٨٩٠",
    "verify.title": "يرجى التوقيع",
    "hint.screen": "وقّع في المربع كما تفعل عادةً.",
    "customer": "العميل",
    "transaction": "المرجع",
    "button.cancel": "إلغاء",
    "button.clear": "مسح",
    "button.done": "تم",
    "locked.title": "محاولات كثيرة",
    "wait.text": "يرجى المحاولة {when}.",
}


@pytest.mark.parametrize("language", ["ar_EG", "ps"])
def test_a_right_to_left_screen_with_its_own_digits(state, open_page, language):
    always(state, "reject")
    with Daemon(state, translated(state, ARABIC | {"language": language})) as daemon:
        daemon.integrator.enroll("4071")
        screen = screen_of(daemon, open_page)
        daemon.integrator.start("verify", "4071", transaction="2027-01-0042")
        shows(screen, "يرجى التوقيع", "arabic-signing")
        assert screen.locator("#transaction").evaluate(AS_DRAWN) == "2027-01-0042"
        press(screen, "إلغاء")
        shows(screen, "أدخل رقم العميل", "arabic-keypad")
        for number in range(5):
            daemon.integrator.verify("4071", later(number))
        for key in (*"٤٠٧١", "متابعة"):
            press(screen, key)
        shows(screen, "محاولات كثيرة", f"arabic-locked-{language}")  # so it is the same customer
        assert re.fullmatch(r"[^a-z0-9]*\d[^a-z0-9]*", screen.locator("#advice").inner_text())


def test_long_translations_and_a_large_alphabet_fit(kiosk, state, open_page):
    english = json.loads((PAGES / "texts.json").read_text())
    alphabet = "".join(map(chr, range(0x410, 0x450)))
    texts = {name: f"{text} Unterschriftenprüfung {text}" for name, text in english.items()}
    texts |= {"language": "de", "direction": "ltr", "keys.digits": "1234567890"}
    texts |= {"keys.letters": alphabet, "keys.to_letters": "Buchstaben", "keys.more": "Weitere"}
    always(state, "refer")
    with Daemon(state, translated(state, texts)) as daemon:
        screen = screen_of(daemon, open_page)
        daemon.integrator.start("enroll", "eve", transaction="TX-2027-0412")
        shows(screen, "Signature 1 of 5", "long-enrolling")
        screen.keyboard.press("Escape")
        shows(screen, "Enter your customer number", "long-keypad")
        for key in ("Buchstaben", alphabet[0], "Weitere", "Weitere", alphabet[-1]):
            press(screen, key)
        expect(screen.locator("#customer")).to_have_value(alphabet[0] + alphabet[-1])
        shows(screen, "Enter your customer number", "long-letters")
        type_id(screen, "ada")
        draw(screen, later(0))
        screen.keyboard.press("Enter")
        shows(screen, "We could not be sure", "long-refer")


def test_the_screen_follows_new_texts_and_says_when_the_daemon_hangs(state, open_page):
    with Daemon(state, UPLOADS) as daemon:
        screen = open_page(daemon.address)
        shows(screen, "This screen is not set up", "connect")
        screen.get_by_label("Screen credential").fill(daemon.tokens["screen"])
        press(screen, "Connect")
        shows(screen, "Welcome")
    shows(screen, "Out of service", "offline")
    settings = translated(state, {"language": "de", "welcome.title": "Willkommen"})
    with Daemon(state, settings, port=daemon.ports[0]) as daemon:
        shows(screen, "Willkommen")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            shows(screen, "Out of service")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        shows(screen, "Willkommen")
