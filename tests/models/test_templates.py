"""Evidence from one tablet model, templates that grow, and where a signature differs."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.random import default_rng

from edge import Template, Verifier
from edge.scoring.differences import NOTABLE
from firmware_bridge.synthetic import SyntheticWriter
from firmware_bridge.synthetic.slips import with_dot, with_false_start
from rigs.bundles import small_bundle

verifier = Verifier.load()
writer = SyntheticWriter(3, grip=True)
*references, genuine = (replace(writer.sign(take=take), device="Pad A") for take in range(6))
template = Template.from_bytes(verifier.enroll(references).to_bytes())
softer, turned = {"pressure": genuine.pressure / 3}, {"tilt": genuine.tilt - 30}


def score(signature, against=template, **changes):
    return verifier.verify(against, replace(signature, **changes)).score


@pytest.mark.parametrize(("change", "reason"), [(softer, "presses"), (turned, "holds the pen")])
def test_force_and_tilt_count_on_the_same_model(change, reason):
    assert score(genuine, **change) < score(genuine) - 2
    strict = Verifier.load()
    strict.thresholds = type(strict.thresholds)(0, 99, 99)
    assert strict.verify(template, replace(genuine, **change)).reasons[0].startswith(reason)


@pytest.mark.parametrize(
    ("enrolled", "probe"), [("A", "B"), ("A", None), (None, "A"), (None, None)]
)
def test_force_and_tilt_do_not_count_across_models_or_on_unknown_ones(enrolled, probe):
    against = verifier.enroll(replace(each, device=enrolled) for each in references)
    changed = score(genuine, against, device=probe, **softer, **turned)
    assert changed == pytest.approx(score(genuine, against, device=probe), abs=0.01)


@pytest.mark.parametrize(
    ("wrong", "left_out"),
    [
        (softer, {"pressure": None}),
        (softer, {"pressure": np.ones(len(genuine))}),
        (turned, {"tilt": None}),
        (turned, {"tilt": 0 * genuine.tilt}),
    ],
)
def test_leaving_a_channel_out_is_worse_than_getting_it_wrong(wrong, left_out):
    assert score(genuine, **left_out) < score(genuine, **wrong)


def test_hiding_the_tablet_gains_nothing_over_references_that_name_none():
    unnamed = verifier.enroll(replace(each, device=None) for each in references)
    assert score(genuine, device=None) < score(genuine, unnamed, device=None)


def test_each_tablet_model_keeps_its_own_usual_force():
    later = [writer.sign(take=take) for take in (7, 8)]
    later = [replace(each, device="Pad B", pressure=each.pressure / 3) for each in later]
    grown = verifier.enroll(references + later)
    assert score(genuine, grown) > score(genuine, grown, **softer) + 1
    assert score(genuine, grown, device="Pad B", **softer) > score(genuine, grown, device="Pad B")


def test_a_later_reference_without_pressure_does_not_switch_pressure_off():
    bare = replace(writer.sign(take=7), pressure=None)
    with_it, without = (
        verifier.verify(each, genuine).evidence["best_pressure"]
        for each in (verifier.enroll([*references, bare]), template)
    )
    assert with_it == pytest.approx(without, abs=0.2)


def test_the_newest_reference_counts_most():
    gains = []
    for hand in map(SyntheticWriter, range(8)):
        *old, new, probe = (
            *(hand.sign(0, take) for take in range(10)),
            hand.sign(1),
            hand.sign(1, 1),
        )
        orders = [*old, new], [*old[:5], new, *old[5:]], old[:5]
        newest, older, absent = (score(probe, verifier.enroll(each)) for each in orders)
        gains.append((newest - older, newest - absent))
    assert (np.median(gains, axis=0) > 0.3).all()


def worst(kind, signature):
    stretches = verifier.differences(template, signature).stretches
    return max(stretches, key=lambda stretch: getattr(stretch, kind))


@pytest.mark.parametrize("before", [0, 1])
def test_differences_lie_where_the_ink_was_changed(before):
    stroke = max(genuine.strokes[1:], key=lambda each: each.stop - each.start)
    middle = (stroke.start + stroke.stop) // 2
    bump = np.exp(-(((np.arange(len(genuine)) - middle) / 6) ** 2))
    for kind, change in {
        "shape": {"x": genuine.x + 6 * bump * np.sin(np.arange(len(genuine)))},
        "pressure": {"pressure": genuine.pressure * (1 - 0.9 * bump)},
    }.items():
        dotted = with_dot(replace(genuine, **change), default_rng(0), before)
        found = worst(kind, dotted)
        assert found.start - 10 <= middle + len(dotted) - len(genuine) < found.stop + 10
        assert getattr(found, kind) > NOTABLE


def test_stretches_cover_the_scored_ink_and_curves_every_sample():
    restarted = with_false_start(replace(genuine, pressure=None), default_rng(0))
    found = verifier.differences(template, restarted)
    covered = [at for each in found.stretches for at in range(each.start, each.stop)]
    added = restarted.stroke_starts[1]
    assert covered[:200] == list(range(added, added + 200))
    assert found.pressure is found.stretches[0].pressure is None
    signed, usual = np.array([found.speed.signed, found.speed.usual])[:, covered]
    assert np.corrcoef(signed, usual)[0, 1] > 0.85


def test_a_bundle_that_aligns_nothing_has_no_differences():
    other = Verifier(small_bundle())
    assert other.differences(other.enroll(references), genuine) is None


def test_the_nearest_reference_is_found():
    assert [verifier.nearest(references, references[at]) for at in (0, 3)] == [0, 3]
