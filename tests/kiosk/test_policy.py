import threading
import time
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import Conflict, NotFound
from edge.kiosk.guided import MAX_REFUSALS, GuidedEnrolment
from edge.kiosk.kiosk import Kiosk
from edge.policy.enrolment import EnrolmentRefused
from edge.policy.ink import Ink
from edge.policy.lockout import Lockout, Moment
from edge.store import uptime
from edge.verifier import MAX_REFERENCES
from firmware_bridge import Signature, UnusableSignature
from rigs.bundles import small_bundle
from rigs.copies import DISGUISES
from rigs.kiosks import always, later, references, request

DOT = Signature(np.arange(20) / 100, np.zeros(20), np.zeros(20), np.array([0]))


def attempt(kiosk, number, **how):
    return kiosk.verify(request(**how), later(number))


def updates(kiosk):
    return tuple(update.ink for update in kiosk.record("ada").enrolments[0].updates)


def test_the_wait_doubles_from_the_fifth_failure_up_to_an_hour():
    now = Moment("boot", 100.0)
    waits = [Lockout(failures, now).wait_s(now) for failures in (4, 5, 6, 7, 11, 12, 10**6)]
    assert waits == [0, 30, 60, 120, 1920, 3600, 3600]


@given(st.floats(0, 1e6), st.floats(0, 1e4), st.floats(0, 1e4), st.sampled_from(["a", "b"]))
def test_a_restart_never_shortens_a_wait(failed_at, before_restart, uptime_s, boot):
    lockout = Lockout(12, Moment("a", failed_at))
    truly_left = max(3600 - before_restart - uptime_s, 0)
    assert lockout.wait_s(Moment(boot, uptime_s)) >= truly_left - 1e-6


def test_a_lockout_ignores_the_wall_clock_and_ends_with_time(kiosk, state, monkeypatch):
    always(state, "refer")
    monkeypatch.setattr(uptime, "now", lambda: Moment("boot", 1000.0))
    assert [attempt(kiosk, number).wait_s for number in range(5)] == [0, 0, 0, 0, 30]
    monkeypatch.setattr(time, "time", lambda: 4e9)
    with Kiosk(state) as restarted:
        locked = attempt(restarted, 5)
    assert (locked.decision, locked.score, locked.wait_s) == ("locked", None, 30)
    monkeypatch.setattr(uptime, "now", lambda: Moment("boot", 1030.0))
    assert attempt(kiosk, 5).wait_s == 60
    monkeypatch.setattr(uptime, "now", lambda: Moment("boot", 1090.0))
    always(state, "accept")
    assert attempt(kiosk, 6).decision == "accept"
    assert kiosk.lockout("ada").failures == 0


def test_parallel_attempts_get_five_tries_in_all(kiosk, state):
    always(state, "reject")
    decisions = []

    def try_once(signature):
        with Kiosk(state) as own:
            decisions.append(own.verify(request(), signature).decision)

    threads = [threading.Thread(target=try_once, args=[later(number)]) for number in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert Counter(decisions) == {"reject": 5, "locked": 3}


def test_an_unknown_id_can_fail_and_lock_as_a_mismatch_does(kiosk, state):
    always(state, "reject")

    def seen(customer):
        with pytest.raises(UnusableSignature, match="single dot"):
            kiosk.verify(request(customer), DOT, conceal_unknown=True)
        outcomes = [
            kiosk.verify(request(customer), later(n), conceal_unknown=True) for n in range(6)
        ]
        return [(outcome.decision, bool(outcome.wait_s)) for outcome in outcomes]

    assert seen("nobody") == seen("ada")
    always(state, "accept")
    assert kiosk.verify(request("nemo"), later(0), conceal_unknown=True).decision == "reject"


def test_copies_of_references_and_of_attempts_are_refused(kiosk, state):
    always(state, "confident")
    assert attempt(kiosk, 0).decision == "accept"
    for original in (references()[2], later(0)):
        outcome = kiosk.verify(
            request(), DISGUISES["cut, added to and re-timed"](original, np.random.default_rng(1))
        )
        assert (outcome.decision, "replay" in outcome.reasons[0]) == ("reject", True)
    assert (kiosk.lockout("ada").failures, len(updates(kiosk))) == (2, 1)


def test_updates_are_bounded_keep_the_enrolment_and_can_be_undone(kiosk, state):
    always(state, "confident")
    assert all(attempt(kiosk, number).template_updated for number in range(10))
    customer = kiosk.record("ada").enrolments[0]
    assert customer.references == tuple(map(Ink.of, references()))
    assert Ink.of(later(9)) in updates(kiosk)
    assert len(customer.signatures()) <= MAX_REFERENCES

    verifier = kiosk.verifier.get()
    adapted = verifier.verify(verifier.enroll(customer.signatures()), later(10))
    assert attempt(kiosk, 10).score == pytest.approx(adapted.score)
    kiosk.undo_updates("ada", actor="test")
    plain = verifier.verify(verifier.enroll(references()), later(11))
    assert attempt(kiosk, 11).score == pytest.approx(plain.score)


@pytest.mark.parametrize(
    ("outcome", "source", "settings"),
    [
        ("accept", "tablet", ""),
        ("confident", "browser", ""),
        ("confident", "upload", ""),
        ("confident", "tablet", "[policy]\nupdate_templates = false"),
    ],
)
def test_other_accepts_leave_the_template_alone(kiosk, state, outcome, source, settings):
    always(state, outcome)
    (state / "penproof.toml").write_text(settings)
    with Kiosk(state) as configured:
        assert attempt(configured, 0, source=source).decision == "accept"
    assert updates(kiosk) == ()


@pytest.mark.parametrize(
    ("source", "genuine", "joins"),
    [("tablet", True, True), ("tablet", False, False), ("browser", True, False)],
)
def test_a_teller_settles_a_referral_once(kiosk, state, source, genuine, joins):
    always(state, "refer")
    number = attempt(kiosk, 0, source=source).sequence
    ruling = kiosk.settle(number, genuine=genuine, actor="teller:counter2")
    assert ruling.decision == ("accept" if genuine else "reject")
    assert updates(kiosk) == ((Ink.of(later(0)),) if joins else ())
    assert kiosk.lockout("ada").failures == (0 if genuine else 1)
    assert kiosk.store.audit.entry(ruling.sequence).actor == "teller:counter2"
    with pytest.raises(NotFound):
        kiosk.settle(number, genuine=True, actor="teller:counter2")


def test_an_accept_closes_the_referrals_of_its_own_transaction(kiosk, state):
    always(state, "refer")
    attempt(kiosk, 0, transaction="T1")
    other = attempt(kiosk, 1, transaction="T2").sequence
    always(state, "accept")
    attempt(kiosk, 2, transaction="T1")
    assert kiosk.referrals.numbers() == [other]


def test_a_new_bundle_remakes_the_template(kiosk, state):
    always(state, "accept", small_bundle())
    verifier = kiosk.verifier.get()
    expected = verifier.verify(verifier.enroll(references()), later(0))
    assert attempt(kiosk, 0).score == pytest.approx(expected.score)


def test_a_guided_enrolment_drops_a_poor_signature_and_gives_up_in_the_end(kiosk):
    enrolment, verifier = GuidedEnrolment(3), kiosk.verifier.get()
    enrolment.offer(verifier, references()[0])
    for _ in range(MAX_REFUSALS):
        with pytest.raises(EnrolmentRefused):
            enrolment.offer(verifier, DOT)
    assert (enrolment.references, enrolment.missing) == ([references()[0]], 2)
    with pytest.raises(Conflict, match="gave up"):
        enrolment.offer(verifier, DOT)
