from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import Signature, Template, UnusableSignature, Verifier
from edge.bundle import BundleError
from edge.template import TemplateError
from firmware_bridge.simulation import Timing, through_evdev
from firmware_bridge.synthetic import SyntheticWriter
from rigs.bundles import small_bundle

verifier = Verifier.load()
writer = SyntheticWriter(3)
references = [writer.sign(take=take) for take in range(12)]
template = verifier.enroll(references[:5])
genuine = writer.sign(take=20)


def score(signature, against=template):
    return verifier.verify(against, signature).score


@pytest.mark.parametrize("count", [3, 5, 12])
@pytest.mark.parametrize("pressure", ["both", "references", "probe", "neither"])
def test_the_signer_is_accepted_and_a_stranger_rejected(count, pressure):
    def on(side, signature):
        return signature if pressure in ("both", side) else replace(signature, pressure=None)

    enrolled = verifier.enroll(on("references", each) for each in references[:count])
    own = verifier.verify(enrolled, on("probe", genuine))
    stranger = verifier.verify(enrolled, on("probe", SyntheticWriter(4).sign()))
    assert (own.decision, own.reasons) == ("accept", ())
    assert (stranger.decision, stranger.confident) == ("reject", False)
    assert ("best_pressure" in own.evidence) == (pressure == "both")


@given(st.floats(0.3, 500), st.floats(-1e4, 1e4), st.floats(0.05, 1), st.floats(0, 1e5))
def test_size_place_pressure_range_and_clock_origin_do_not_count(scale, shift, force, start):
    moved = replace(
        genuine,
        t=genuine.t + start,
        x=genuine.x * scale + shift,
        y=genuine.y * scale - shift,
        pressure=genuine.pressure * force,
    )
    assert score(moved) == pytest.approx(score(genuine), abs=0.2)


@pytest.mark.parametrize("rate_hz", [133, 200])
def test_another_tablet_gives_nearly_the_same_score(rate_hz):
    assert score(through_evdev(genuine, Timing(rate_hz))) == pytest.approx(score(genuine), abs=1)


def test_a_dead_pressure_channel_counts_as_none():
    dead = replace(genuine, pressure=np.zeros(len(genuine)))
    assert score(dead) == score(replace(genuine, pressure=None))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"t": genuine.t * 3}, "slower than usual in places"),
        ({"pressure": genuine.pressure[::-1] ** 3}, "different pressure"),
        ({"x": genuine.y, "y": genuine.x}, "different shape"),
    ],
)
def test_reasons_name_what_was_changed(change, reason):
    strict = Verifier.load()
    strict.thresholds = type(strict.thresholds)(0, 99, 99)
    assert reason in strict.verify(template, replace(genuine, **change)).reasons


def test_operating_points_are_chosen_by_name():
    accepts = [Verifier.load(None, n).thresholds.accept for n in ("lenient", "standard", "strict")]
    assert accepts[0] < accepts[1] == verifier.thresholds.accept < accepts[2]
    with pytest.raises(BundleError, match=r"no operating point 'lax', only .*standard"):
        Verifier.load(operating_point="lax")


def test_later_references_do_not_loosen_the_spread():
    strangers = [SyntheticWriter(seed).sign() for seed in range(10, 13)]
    loosened = verifier.enroll(references[:5] + strangers).parts["ivector"]["spread"]
    assert loosened.tolist() == template.parts["ivector"]["spread"].tolist()


@pytest.mark.parametrize("count", [0, 2, 13])
def test_the_number_of_references_is_bounded(count):
    with pytest.raises(UnusableSignature, match=f"3 to 12 references, not {count}"):
        verifier.enroll([genuine] * count)


def scribble(seconds, samples, size=20.0):
    t = np.linspace(0, seconds, samples)
    return Signature(t, size * np.sin(9 * t), size * np.cos(5 * t), [0], "mm")


@pytest.mark.parametrize(
    ("signature", "cause"),
    [
        (scribble(0, 1), "single dot"),
        (scribble(2, 200, size=0), "single dot"),
        (scribble(2, 200, size=0.2), "single dot"),
        (scribble(0.05, 6), "too short"),
        (scribble(3600, 360_000), "too much ink: 3600 s"),
    ],
)
def test_unusable_ink_is_refused_with_its_cause(signature, cause):
    with pytest.raises(UnusableSignature, match=cause):
        verifier.verify(template, signature)


def test_very_slow_ink_is_scored():
    assert verifier.verify(template, replace(genuine, t=genuine.t * 19)).decision == "reject"
    assert verifier.verify(template, scribble(110, 11_000)).decision == "reject"


@given(st.integers(0, 2**32 - 1), st.integers(8, 300), st.floats(0, 0.9), st.floats(0, 0.99))
def test_odd_ink_is_refused_or_scored_but_never_accepted(seed, samples, lifts, rests):
    rng = np.random.default_rng(seed)
    x, y = (rng.normal(size=(2, samples)) * (rng.random(samples) > rests)).cumsum(axis=1)
    t = rng.choice([0, 0.001, 0.01, 0.5], samples).cumsum()
    starts = np.union1d(0, np.flatnonzero(rng.random(samples) < lifts))
    try:
        with np.errstate(divide="raise", invalid="raise"):
            result = verifier.verify(
                template, Signature(t, x, y, starts, "mm", rng.random(samples))
            )
    except UnusableSignature:
        return
    assert result.decision != "accept"


def test_a_template_survives_storage_and_belongs_to_one_bundle():
    assert score(genuine, Template.from_bytes(template.to_bytes())) == score(genuine)
    with pytest.raises(TemplateError, match="damaged"):
        Template.from_bytes(template.to_bytes()[:-9])
    with pytest.raises(TemplateError, match="another bundle"):
        Verifier(small_bundle()).verify(template, genuine)
