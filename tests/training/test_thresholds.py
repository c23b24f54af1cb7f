import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import roc_curve

from edge import Verifier
from edge.bundle import OperatingPoint
from firmware_bridge import write_signature
from trainer.commands import main
from trainer.corpus import synthetic_corpus
from trainer.evaluation.figures import equal_error_rate, summarise
from trainer.evaluation.protocol import WriterScores
from trainer.fitting.fusion import FusionPlan, Trial, fit_rule
from trainer.thresholds import LIMITS, ceiling, fit_operating_point, with_least_odds


@given(st.integers(0, 2**32 - 1))
def test_the_equal_error_rate_lies_on_the_roc_curve(seed):
    rng = np.random.default_rng(seed)
    genuine, forged = rng.normal(1, 1, 40).round(1), rng.normal(0, 1, 55).round(1)  # with ties
    far, accepted, _ = roc_curve([1] * 40 + [0] * 55, [*genuine, *forged])
    expected = 100 * np.interp(0, far - (1 - accepted), far)
    assert equal_error_rate(genuine, forged) == pytest.approx(expected)


def test_figures_use_one_threshold_and_count_tries_by_writer():
    none = np.array([])
    scores = [
        WriterScores("high", np.array([4.0, 5]), np.array([2.0, 3]), none),
        WriterScores("low", np.array([2.5, 1]), np.array([-2.0, 0]), none),
    ]
    figures = summarise(scores, OperatingPoint(reject=-1, accept=2.5, update=9))
    assert (figures.skilled_eer, figures.random_eer) == (25, None)
    assert figures.skilled_eer_interval == (0, 25)
    assert (figures.skilled.accepted, figures.skilled.rejected) == (25, 25)
    assert figures.skilled.accepted_in_five_tries == pytest.approx(50 * (1 - 0.5**5))


@pytest.mark.parametrize("count", [40, 200, 3000])
def test_a_ceiling_keeps_its_rate_nine_times_in_ten(count):
    rng = np.random.default_rng(0)
    rates = np.array([100 * norm.sf(ceiling(rng.normal(size=count), 2)) for _ in range(400)])
    assert np.mean(rates <= 2) >= 0.85
    assert np.median(rates) > 0.1  # and is not absurdly strict


def test_too_few_forgeries_can_tighten_a_threshold_but_not_loosen_it():
    before, rng = OperatingPoint(-1, 2, 3), np.random.default_rng(0)

    def refit(skilled):
        scores = [WriterScores("w", rng.normal(5, 1, 500), skilled, rng.normal(-9, 1, 5000))]
        return fit_operating_point(scores, LIMITS["standard"], before)

    point, [shortfall] = refit(np.array([-5.0]))
    assert (point.accept, point.update) == (2, 3)
    assert shortfall.startswith("1 skilled forgeries are too few to show 2%: 114 needed")
    assert refit(np.array([]))[0].accept == 2
    assert refit(np.array([2.5]))[0].decide(2.5) != "accept"
    assert refit(rng.normal(-3, 1, 2000))[0].accept == pytest.approx(norm.isf(0.02, -3), abs=0.2)


def test_fusion_gives_the_true_likelihood_ratio_and_never_rewards_a_mismatch():
    rng = np.random.default_rng(0)
    trials = [
        Trial(
            {"a": rng.normal(2 * forged), "wrong": rng.normal(-forged), "reference_count": 0.8},
            genuine=not forged,
        )
        for forged in [0, 1, 1, 1] * 2500
    ]
    rule = fit_rule(trials, ["a", "wrong"], FusionPlan())
    for a in (-1, 1, 3):
        score = rule.score({"a": a, "wrong": 5, "reference_count": 0.8})
        assert score == pytest.approx(norm.logpdf(a) - norm.logpdf(a, 2), abs=0.25)
    assert rule.score({"a": -99, "wrong": 0, "reference_count": 0.8}) < 8


def test_calibrate_refits_what_it_can_and_names_what_it_cannot(tmp_path, capsys):
    for writer in synthetic_corpus(range(12)):
        forgeries = tmp_path / "corpus" / writer.name / "forgeries"
        forgeries.mkdir(parents=True)
        for folder, ink in ((forgeries.parent, writer.genuine[:8]), (forgeries, writer.forgeries)):
            for number, signature in enumerate(ink):
                write_signature(signature, folder / f"{number}.csv")
    corpus, out = str(tmp_path / "corpus"), str(tmp_path / "site")
    limits = ["--skilled-accepted", "10", "--random-accepted", "1%", "--workers", "1"]
    assert main(["calibrate", corpus, "--out", out, *limits]) == 0
    messages = capsys.readouterr().err
    assert "standard: 36 genuine signatures are too few to show 1%" in messages
    assert "standard: 120 skilled" not in messages

    site, starter = Verifier.load(out).bundle, Verifier.load().bundle
    assert site.files == starter.files
    assert (site.manifest.calibration.skilled, starter.manifest.calibration) == (120, None)
    assert main(["evaluate", corpus, "--bundle", out, "--strangers", "0", "--json"]) == 0
    assert 4 < json.loads(capsys.readouterr().out)["skilled"]["accepted"] <= 10


@pytest.mark.parametrize(("references", "bar"), [(3, 4), (5, 4), (10, 3)])
def test_the_bar_for_an_update_falls_towards_accept_as_references_grow(references, bar):
    point = OperatingPoint(reject=0, accept=2, update=4)
    assert point.is_confident(bar, references)
    assert not point.is_confident(bar - 0.01, references)


def test_a_lax_threshold_on_a_likelihood_ratio_is_raised():
    lax, strict = OperatingPoint(-1, 1, 2), OperatingPoint(-1, 4, 5)
    raised = with_least_odds(lax, LIMITS["standard"])
    assert (raised.reject, raised.accept, raised.update) == pytest.approx((-1, 3.4, 4.4), abs=0.01)
    assert with_least_odds(strict, LIMITS["standard"]) == strict
