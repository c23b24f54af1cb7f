"""The teller console in a real Chromium, with two tellers at once."""

import json
import re
from datetime import date, timedelta
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from rigs.daemons import UPLOADS, Daemon, on_pad
from rigs.kiosks import always, references, request, signer
from tests.pages.browser import (
    AS_DRAWN,
    DESKTOP,
    button,
    console_of,
    open_customer,
    press,
    rule,
    shows,
)

pytestmark = pytest.mark.system


@pytest.fixture
def teller(daemon, open_page, penproof):
    """Opens a console for a teller of this name."""

    def sign_in(name):
        if name not in daemon.tokens:
            daemon.tokens[name] = penproof("credential", "add", name).out.strip()
        return console_of(daemon, open_page, daemon.tokens[name])

    return sign_in


@pytest.fixture
def north(teller):
    return teller("north")


@pytest.fixture
def south(teller):
    return teller("south")


def refer(daemon, customer, transaction=None, take=0):
    always(daemon.state, "refer")
    return daemon.integrator.verify(customer, signer().forge(take), transaction=transaction)


def open_referral(console, search):
    press(console, re.compile("^Referrals"))
    console.get_by_label("Customer or transaction").fill(search)
    expect(console.locator(".list button")).to_have_count(1)
    console.locator(".list button").click()
    expect(button(console, "Reject")).to_be_visible()


def ask_for_upload(console, customer, transaction):
    open_customer(console, customer)
    console.get_by_label("Source of the ink").select_option("upload")
    console.get_by_label("Transaction reference").fill(transaction)
    press(console, "Verify")


def upload(console, file):
    console.get_by_label("Upload", exact=True).set_input_files(file)


def log(daemon, customer):
    entries = daemon.teller.get(f"/v1/audit?customer={quote(customer)}")
    return [(entry["event"], entry["actor"]) for entry in entries]


def forgets(console, *names):
    """Wait until the page holds none of these, as text or in a field."""
    everything = """(names) => !names.some((name) => document.body.innerHTML.includes(name)
        || [...document.querySelectorAll("input")].some(({ value }) => value.includes(name)))"""
    console.wait_for_function(everything, arg=names)


def test_signing_in(daemon, open_page):
    console = open_page(f"{daemon.address}/console")
    console.get_by_label("Your teller credential").fill(daemon.tokens["screen"])
    press(console, "Sign in")
    shows(console, "not teller", "console-sign-in")
    console.get_by_label("Your teller credential").fill(daemon.tokens["teller"].lower())
    press(console, "Sign in")
    shows(console, "Choose a customer", "console-empty")
    press(console, "Sign out")
    shows(console, "Your teller credential")


def test_nothing_moves_under_the_pointer_and_a_ruling_is_confirmed(daemon, customer, north, south):
    refer(daemon, customer, "TX-STILL")
    open_referral(north, "tx-still")
    place, card = button(north, "Reject").bounding_box(), north.locator(".referral").bounding_box()
    open_customer(south, customer)
    press(south, "Verify")
    shows(north, "by south")
    assert button(north, "Reject").bounding_box() == place
    assert north.locator(".referral").bounding_box() == card
    north.mouse.dblclick(place["x"] + 5, place["y"] + 5)
    shows(north, f"Reject the signature of {customer}?", "console-ruling")
    expect(north.get_by_label("Reason")).to_be_focused()
    press(north, "Reject the signature")  # with no reason
    assert daemon.teller.get(f"/v1/customers/{customer}")["open_referrals"]
    north.get_by_label("Reason").fill("No proof of identity")
    press(north, "Reject the signature")
    shows(north, "The referral was rejected by north")


def test_each_teller_keeps_their_own_result(daemon, customer, north, south, files):
    for number, (console, outcome) in enumerate([(north, "reject"), (south, "accept")]):
        always(daemon.state, outcome)
        ask_for_upload(console, customer, f"TX-{outcome}")
        upload(console, files.later[number])
        expect(console.locator("#mine")).to_contain_text(f"{outcome.title()}ed")
    shows(north, "TX-accept", "console-customer")  # among the customer's latest results
    north.reload()
    own = rf"Rejected {customer}\s*TX-reject · by north · \d+:\d\d"
    expect(north.locator("#mine")).to_contain_text(re.compile(own))
    expect(south.locator("#mine")).to_contain_text("TX-accept · by south")
    expect(south.get_by_label("Transaction reference")).to_have_value("")


def test_stepping_into_a_colleagues_session_names_both(daemon, customer, north, south, files):
    always(daemon.state, "reject")
    ask_for_upload(north, customer, "TX-STEP")
    upload(south, files.later[0])
    shows(south, "Upload to the session of north?", "console-colleague")
    press(south, "Upload the file")
    press(north, "Verify again")
    press(south, "Cancel")
    shows(south, "Cancel the session of north?")
    press(south, "Cancel the session")
    shows(north, "Cancelled by south")
    steps = ("session-cancelled", "verified", "session-uploaded")
    assert log(daemon, customer)[:3] == [(event, "teller:south") for event in steps]


def test_what_a_colleague_settles_or_erases_leaves_the_page(daemon, customer, north, south):
    for take in range(2):
        refer(daemon, customer, f"TX-LEAVES-{take}", take)
    for console in (north, south):
        open_referral(console, "TX-LEAVES-0")
    press(north, "Reject")
    rule(south, "accept")
    shows(north, "The referral was accepted by south", "console-settled")
    expect(north.locator("svg, dialog")).to_have_count(0)

    open_referral(north, "TX-LEAVES-1")
    open_customer(south, customer)
    press(south, "Erase")
    shows(south, "This cannot be undone", "console-erase")
    place = button(south, "Erase for good").bounding_box()
    south.mouse.move(place["x"] + 5, place["y"] + 5)
    south.mouse.down(click_count=2)  # as if the first click had been on Erase
    south.mouse.up(click_count=2)
    press(south, "Erase for good")
    for console in (north, south):
        shows(console, "The customer was erased by south")
        forgets(console, customer, "TX-LEAVES", "<svg")


def test_an_erasure_on_the_command_line_leaves_no_id(
    daemon, customer, north, south, files, penproof
):
    always(daemon.state, "reject")
    ask_for_upload(north, customer, "TX-ERASED")
    upload(north, files.later[0])
    press(north, "References")
    shows(north, "Play as written", "console-references")
    open_customer(south, customer)
    press(south, "History")
    shows(south, "TX-ERASED")
    assert penproof("erase", customer).status == 0
    for console in (north, south):
        shows(console, "The customer was erased by")
        forgets(console, customer, "TX-ERASED", "<svg")
    south.go_back()
    expect(south.get_by_label("Customer ID")).to_be_visible()
    shows(south, "The customer was erased by")
    forgets(south, customer)


def test_verifying_again_after_a_referral_keeps_the_transaction(daemon, customer, north, files):
    always(daemon.state, "refer")
    ask_for_upload(north, customer, "TX-AGAIN")
    upload(north, files.later[0])
    shows(north, "See referral", "console-referred")
    expect(north.get_by_label("Transaction reference")).to_have_value("TX-AGAIN")
    always(daemon.state, "accept")
    press(north, "Review")
    press(north, "Ask to sign again")
    upload(north, files.later[1])
    shows(north, "The customer signed again for north")
    expect(north.locator("#mine")).to_contain_text(re.compile("Accepted.*TX-AGAIN"))
    assert not daemon.teller.get(f"/v1/customers/{customer}")["open_referrals"]


def test_an_earlier_accept_does_not_pass_for_a_refused_request(daemon, customer, north, files):
    always(daemon.state, "accept")
    ask_for_upload(north, customer, "TX-TWICE")
    upload(north, files.later[0])
    expect(north.locator("#mine")).to_contain_text("Accepted")
    expect(north.get_by_label("Transaction reference")).to_have_value("")
    ask_for_upload(north, customer, "TX-TWICE")
    expect(north.locator("#notice")).to_have_class("bad")
    expect(north.locator("#mine")).not_to_contain_text("Accepted")


def test_a_referred_transaction_outlasts_a_restart(kiosk, state, open_page, files):
    always(state, "refer")
    with Daemon(state, UPLOADS) as daemon:
        console = console_of(daemon, open_page)
        ask_for_upload(console, "ada", "TX-LASTS")
        upload(console, files.later[0])
        expect(button(console, "Review")).to_be_visible()
    with Daemon(state, UPLOADS, port=daemon.ports[0]):
        shows(console, "Your result will show here")
        shows(console, "See referral")
        expect(console.get_by_label("Transaction reference")).to_have_value("TX-LASTS")


def test_enter_finds_the_customer_that_is_meant(daemon, customer, north):
    daemon.integrator.enroll(f"{customer}-JOINT")
    search = north.get_by_label("Customer ID")
    for typed, meant in [(f"{customer[3:]}-j", f"{customer}-JOINT"), (customer.lower(), customer)]:
        search.fill(typed)
        search.press("Enter")
        expect(north.get_by_role("heading", name=meant, exact=True)).to_be_visible()
        expect(button(north, "Verify")).to_be_visible()
    expect(north.get_by_text("New customer")).to_have_count(0)
    search.fill(customer[3:])
    search.press("Enter")
    shows(north, "Several customers match")
    open_customer(north, "NOBODY-YET")
    shows(north, "Not enrolled", "console-new")
    expect(north.locator("#notice")).to_be_empty()


def test_re_enrolling_warns_of_open_referrals(daemon, customer, north, south, files):
    refer(daemon, customer, "TX-DROPPED")
    open_referral(south, "TX-DROPPED")
    open_customer(north, customer)
    north.get_by_label("Source of the ink").select_option("upload")
    press(north, "Re-enrol")
    shows(north, "Open referrals that this closes without a ruling: 1", "console-re-enrol")
    press(north.locator("dialog"), "Re-enrol")
    for number, file in enumerate(files.references):
        shows(north, f"{number} of 5 signed", "console-enrolling" if number == 2 else None)
        upload(north, file)
    shows(south, "The referral was closed when north replaced the enrolment")


def test_an_error_goes_with_the_next_success(daemon, customer, north, files, tmp_path):
    always(daemon.state, "accept")
    (tmp_path / "letter.txt").write_text("Dear Sir")
    ask_for_upload(north, customer, "")
    upload(north, tmp_path / "letter.txt")
    expect(north.locator("#notice")).to_have_class("bad")
    shows(north, "is asked to sign", "console-error")
    upload(north, files.later[0])
    expect(north.locator("#mine")).to_contain_text("Accepted")
    expect(north.locator("#notice")).to_be_empty()


def test_the_log_is_searched_and_paged_and_the_place_is_kept(daemon, customer, north):
    refer(daemon, customer, "TX-SOUGHT")
    for _ in range(52):
        daemon.teller.post(f"/v1/customers/{customer}/unlock")
    rows = north.locator("tbody tr")
    open_customer(north, customer)
    press(north, "History")
    expect(rows).to_have_count(50)
    north.get_by_label("Customer").fill("typed but not applied")
    press(north, "Older entries")
    expect(rows).to_have_count(4)
    north.reload()
    expect(rows).to_have_count(4)
    press(north, "Check the chain")
    shows(north, "The chain is intact", "console-log")
    north.go_back()
    expect(rows).to_have_count(50)
    assert customer not in north.url

    north.get_by_label("Customer").fill("")
    north.get_by_label("Transaction").fill("sought")
    for days, found in [(-1, 1), (2, 0)]:
        north.get_by_label("From").fill(str(date.today() + timedelta(days)))
        press(north, "Search")
        expect(rows).to_have_count(found)


def test_markup_stays_text(daemon, north):
    name = "<img src=x onerror=alert(1)>/#?"
    daemon.integrator.enroll(name, transaction=name)
    open_customer(north, name)
    press(north, "History")
    expect(north.get_by_role("cell", name=name)).to_have_count(2)
    expect(north.locator("img")).to_have_count(0)


def test_a_referral_shows_how_near_it_was_and_where_it_differs(kiosk, state, open_page):
    forgery = signer().forge(1)
    verifier = kiosk.verifier.get()
    score = verifier.verify(verifier.enroll(references()), forgery).score
    always(state, "near", thresholds=(score - 0.5, score + 2.5, score + 3))
    kiosk.enroll(request("40718826"), references())
    kiosk.verify(request("40718826", transaction="TX-2027-0413"), forgery)
    with Daemon(state, UPLOADS) as daemon:
        console = console_of(daemon, open_page)
        open_referral(console, "")
        shows(console, "Nearer to a reject than to an accept", "console-referral")
        (found,) = daemon.teller.get("/v1/referrals")
        marks = daemon.teller.get(f"/v1/referrals/{found['number']}")["marks"]
        kinds = [mark["kind"] for mark in marks]
        expect(console.locator(".mark:has(polyline)")).to_have_count(len(marks))
        console.get_by_label(kinds[0].title()).uncheck()
        expect(console.locator(".mark")).to_have_count(len(marks) - kinds.count(kinds[0]))

        press(console, re.compile("Reference 2"))
        small, large = (
            console.locator(picture).get_attribute("viewBox")
            for picture in (".thumbnails [aria-pressed=true] svg", ".pair .enrolled svg")
        )
        assert small == large
        press(console, "Lay over")
        expect(console.locator(".pair .under polyline")).to_have_count(len(references()[1].strokes))
        shows(console, "The reference is the wide, pale line", "console-overlay")
        press(console, "Play as written")


def test_a_long_list_of_referrals_does_not_overprint(daemon, north):
    for number in range(4):
        daemon.integrator.enroll(name := f"LONG-{number}-{'0123456789' * number}")
        for take in range(4):
            refer(daemon, name, f"TX-LONG-{number}-{take}", take)
    press(north, re.compile("^Referrals"))
    shows(north, "TX-LONG-3-3", "console-many")
    rows = north.locator(".list button")
    assert rows.evaluate_all("(rows) => rows.every((r) => r.scrollHeight <= r.clientHeight)")


def test_the_kiosk_tab_follows_a_restart_without_the_tablet(state, pad, open_page):
    settings = on_pad(pad, 'key_file = "store.key"')  # unplugged, it cannot be known for a pty
    with Daemon(state, settings) as daemon:
        console = console_of(daemon, open_page)
        press(console, re.compile("^Kiosk"))
        shows(console, "Healthy", "console-kiosk")
    shows(console, "The kiosk does not answer", "console-offline")
    expect(console.get_by_text("Healthy")).to_have_count(0)
    pad.unplug()
    with Daemon(state, settings, port=daemon.ports[0]):
        shows(console, "Needs attention", "console-unplugged")
        pad.plug()
        shows(console, "Healthy")


def test_a_right_to_left_console_over_tls(kiosk, state, open_page, certificate):
    texts = {"language": "ar_EG", "direction": "rtl", "tab.referrals": "الإحالات"}
    texts |= {"rule.reject.button": "رفض", "daemon.settled": "تمت التسوية"}
    (state / "console.json").write_text(json.dumps(texts))
    service = f"""
        branch_host = "127.0.0.1"
        branch_port = 0
        certificate = "{certificate}"
        private_key = "{certificate}"
        allow = ["127.0.0.1"]
    """
    with Daemon(state, f"{UPLOADS}[console]\ntexts = 'console.json'", service) as daemon:
        address = f"https://127.0.0.1:{daemon.ports[1]}/console#{daemon.tokens['teller']}"
        console = open_page(address, DESKTOP, ignore_https_errors=True)
        press(console, re.compile("الإحالات"))
        refer(daemon, "ada", "حوالة 2027-01-0042")
        row = console.locator(".list button")
        assert "2027-01-0042" in row.locator("small").first.evaluate(AS_DRAWN)
        row.click()
        shows(console, "رفض", "console-arabic")
        rule(console, "accept")
        shows(console, "The referral was accepted")
        press(console, "Audit log")
        shows(console, "تمت التسوية")


def test_another_page_gets_nothing_even_with_a_credential(daemon, open_page, tmp_path):
    attempt = """([address, token]) => fetch(`${address}/v1/me`, {headers: {Authorization: token}})
        .then((reply) => reply.status, () => "blocked")"""
    arguments = [daemon.address, f"Bearer {daemon.tokens['teller']}"]
    assert open_page(daemon.address).evaluate(attempt, arguments) == 200
    (other := tmp_path / "other.html").write_text(f'<iframe src="{daemon.address}/console">')
    page = open_page(other.as_uri())
    assert page.evaluate(attempt, arguments) == "blocked"
    assert "teller console" not in page.frames[1].content()
