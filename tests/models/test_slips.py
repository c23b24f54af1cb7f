"""Ink as customers leave it: dots, underlines and false starts."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng

from edge import Signature, Verifier
from edge.policy.enrolment import is_too_simple
from firmware_bridge.synthetic import SyntheticWriter
from firmware_bridge.synthetic.slips import with_dot, with_false_start, with_tick, with_underline

verifier = Verifier.load()
writer = SyntheticWriter(3)
references = [writer.sign(take=take) for take in range(5)]
template = verifier.enroll(references)
genuine, forgery = writer.sign(take=20), writer.forge()
seeds = st.integers(0, 2**32 - 1).map(default_rng)


def score(signature, against=template):
    return verifier.verify(against, signature).score


@given(seeds, st.booleans())
def test_dots_before_and_after_change_nothing(rng, forged):
    ink = forgery if forged else genuine
    dotted = with_dot(with_dot(with_dot(ink, rng), rng, before=0), rng)
    assert score(dotted) == pytest.approx(score(ink), abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_an_i_may_be_dotted_at_any_time(seed):
    rng = default_rng(seed)
    dotted_last = verifier.enroll(with_dot(each, rng) for each in references)
    assert verifier.verify(dotted_last, with_dot(genuine, rng, before=1)).decision == "accept"
    assert score(with_dot(forgery, rng, before=1), dotted_last) < score(forgery) + 0.1


@pytest.mark.parametrize("seed", range(4))
def test_an_underline_may_be_added_or_left_out(seed):
    rng = default_rng(seed)
    underlined = verifier.enroll(with_underline(each, rng) for each in references)
    assert score(genuine, underlined) == pytest.approx(score(genuine), abs=0.01)
    assert score(with_underline(genuine, rng)) == pytest.approx(score(genuine), abs=0.01)


@pytest.mark.parametrize("slip", [with_false_start, with_tick, partial(with_tick, before=0)])
@pytest.mark.parametrize("seed", range(4))
def test_a_slip_at_either_end_costs_no_acceptance_and_gains_a_forger_nothing(slip, seed):
    # So slow a signature is only just accepted, and a slip that counted would have it referred.
    slowed = (replace(genuine, t=genuine.t * factor) for factor in np.arange(1, 3, 0.02))
    close = next(each for each in slowed if score(each) < verifier.thresholds.accept + 0.5)
    assert score(slip(close, default_rng(seed))) > score(close) - 0.1
    assert verifier.verify(template, slip(forgery, default_rng(seed))).decision == "reject"


def test_a_forgery_with_a_genuine_ending_is_not_read_as_genuine():
    half = len(genuine) // 2
    x, y = genuine.x.copy(), genuine.y.copy()
    x[:half], y[:half] = x[:half][::-1], y[:half][::-1]
    starts = np.union1d(genuine.stroke_starts, half)
    assert verifier.verify(template, replace(genuine, x=x, y=y, stroke_starts=starts)).reasons


def test_dots_do_not_make_a_line_fit_to_enrol():
    along, rng = np.linspace(0, 1, 100), default_rng(0)
    line = Signature(along, 40 * along, 30 * along, [0], "mm")
    for _ in range(8):
        line = with_dot(line, rng)
    assert is_too_simple(line)
