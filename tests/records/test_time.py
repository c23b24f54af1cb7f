"""A kiosk's clock may be wrong, and that must cost nothing but a mark on its entries."""

import os
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.kiosk.cases import gather_case
from edge.policy.lockout import Moment
from edge.policy.timekeeping import DAY_S, ClockReading, Timeline, advance, confirm
from edge.store import clock, uptime
from edge.store.store import Store
from rigs.daemons import UPLOADS, Daemon
from rigs.kiosks import PENPROOF, always, later, references, request
from tests.prerequisites import require_program

NOON = 1_800_000_000.0
START = Timeline(ClockReading(Moment("first", 0), 0, trusted=False, elapsed_s=0))
CONFIRMED = confirm(START, Moment("first", 100), system_time=0, true_time=NOON)


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr(clock, "SYNCHRONISED", tmp_path / "synchronized")


def read(timeline, boot, uptime_s, system_time, rtc=False):
    return advance(timeline, Moment(boot, uptime_s), system_time, synchronised=False, rtc=rtc)


@given(st.lists(st.tuples(st.booleans(), st.floats(0, DAY_S), st.floats(0, 4e9)), max_size=20))
def test_an_unconfirmed_clock_adds_nothing_to_the_time_that_has_passed(steps):
    timeline, boot, uptime_s, run_s = CONFIRMED, "first", 100, 100
    for number, (reboot, wait_s, system_time) in enumerate(steps):
        boot, uptime_s = (str(number), wait_s) if reboot else (boot, uptime_s + wait_s)
        run_s += wait_s
        timeline = read(timeline, boot, uptime_s, system_time)
        assert timeline.latest.elapsed_s == pytest.approx(run_s)
        assert timeline.latest.trusted == (boot == "first")
        assert boot != "first" or timeline.latest.time == pytest.approx(NOON + run_s - 100)


@pytest.mark.parametrize(
    ("off_s", "trusted", "counted_s"),
    [(DAY_S, True, DAY_S), (400 * DAY_S, True, 0), (-DAY_S, False, 0)],
)
def test_a_battery_clock_is_believed_unless_it_went_back(off_s, trusted, counted_s):
    reading = read(CONFIRMED, "second", 50, system_time=off_s + 50, rtc=True).latest
    assert (reading.trusted, reading.elapsed_s) == (trusted, 150 + counted_s)


def test_a_mistyped_day_adds_nothing_to_the_time_that_has_passed():
    mistyped = confirm(CONFIRMED, Moment("second", 50), system_time=0, true_time=NOON + 3 * DAY_S)
    assert read(mistyped, "second", 60, system_time=10).latest.elapsed_s == 160


def test_a_machine_that_has_run_for_a_year_expires_nothing_in_a_store_that_comes_to_it(
    kiosk, state, monkeypatch
):
    always(state, "refer")
    number = kiosk.verify(request(transaction="TX-1"), later(0)).sequence
    monkeypatch.setattr(uptime, "now", lambda: Moment("another machine", 500 * DAY_S))
    kiosk.keep_house()
    assert kiosk.referrals.numbers() == [number]
    assert number in gather_case(kiosk.store, "ada", "TX-1").attempts


@pytest.mark.parametrize(("behind_s", "trusted"), [(0, True), (DAY_S, False), (None, False)])
def test_a_flat_or_missing_battery_clock_is_not_believed(
    kiosk, state, monkeypatch, tmp_path, behind_s, trusted
):
    kiosk.store.clock.confirm(time.time())
    (state / "penproof.toml").write_text("[clock]\nrtc = true")
    monkeypatch.setattr(uptime, "now", lambda: Moment("the next boot", 1))
    monkeypatch.setattr(clock, "BATTERY_CLOCK", tmp_path / "since_epoch")
    if behind_s is not None:
        clock.BATTERY_CLOCK.write_text(f"{time.time() - behind_s:.0f}\n")
    with Store.open(state) as store:
        assert store.clock.trusted() == trusted


@pytest.mark.parametrize("wrong_time", [0.0, 4e9])
def test_a_wrong_clock_deletes_no_referral(kiosk, state, penproof, monkeypatch, wrong_time):
    always(state, "refer")
    kiosk.enroll(request("bob"), references())
    number = kiosk.verify(request(), later(0)).sequence
    monkeypatch.setattr(time, "time", lambda: wrong_time)
    kiosk.verify(request("bob"), later(1))
    assert penproof("clock", "2098-01-01 09:00").status == 0  # and a teller mistypes the year
    kiosk.keep_house()
    assert kiosk.referrals.get(number).customer == "ada"


@pytest.mark.system
@pytest.mark.parametrize("when", ["1970-01-02", "2090-01-01"])
def test_a_command_under_a_wrong_clock_deletes_no_referral(kiosk, state, files, when):
    always(state, "refer")
    number = kiosk.verify(request(), later(0)).sequence
    command = [require_program("faketime"), when, PENPROOF, "verify", "ada", files.later[1]]
    assert subprocess.run(command, env=os.environ | {"PENPROOF_STATE": str(state)}).returncode == 3
    assert number in kiosk.referrals.numbers()


def test_a_correction_is_logged_and_believed_until_the_next_boot(kiosk, penproof, monkeypatch):
    assert "cannot be 1999" in penproof("clock", "1999-01-01 09:00").err
    assert penproof("clock", "2031-05-06T07:08Z", "--json").data["time_trusted"]
    kiosk.verify(request(), later(0))
    monkeypatch.setattr(uptime, "now", lambda: Moment("another boot", 30))
    kiosk.verify(request(), later(1))
    logged = [
        (e.event, e.time.startswith("2031"), e.time_trusted) for e in kiosk.store.audit.entries()
    ]
    assert logged == [
        ("enrolled", False, False),
        ("clock-set", True, True),
        ("verified", True, True),
        ("verified", True, False),
    ]


def test_a_teller_corrects_the_time_over_http(kiosk, state):
    with Daemon(state, UPLOADS) as daemon:
        body = {"time": "2031-05-06T09:08:00+02:00"}
        assert daemon.integrator.call("PUT", "/v1/clock", body).status == 403
        daemon.teller.ok("PUT", "/v1/clock", body)
    entry = next(e for e in kiosk.store.audit.entries() if e.event == "clock-set")
    assert (entry.actor, entry.detail[-20:]) == ("teller", "2031-05-06T07:08:00Z")
