"""Training from the starter, calibrating without forgeries, and what `publish` refuses."""

from dataclasses import replace
from functools import cache

import msgspec
import numpy as np
import pytest

from edge import Verifier
from edge.bundle import OperatingPoint
from edge.bundle.manifest import BesideStarter, Calibration, Validation
from edge.scoring.fusion import Weighing
from tests.training.support import tiny, training, unseen, write_corpus
from trainer import reweighing
from trainer.calibration import calibrate
from trainer.corpus import Writer
from trainer.evaluation import evaluate
from trainer.evaluation.protocol import WriterScores
from trainer.export import revise, write_bundle
from trainer.fitting.fusion import Trial
from trainer.release_check import clear_losses
from trainer.thresholds import moved_points
from trainer.training import train

POINTS = {
    "strict": OperatingPoint(-1, 3.5, 5),
    "standard": OperatingPoint(-1, 2.5, 4),
    "lenient": OperatingPoint(-1, 1.5, 4),
}


@cache
def starter():
    return Verifier.load().bundle


def genuine_only(writers=6):
    return [Writer(w.name, [*w.genuine[:6], *w.genuine[-4:]]) for w in training()[:writers]]


def test_a_bank_without_forgeries_gets_a_bundle_as_good_as_the_starter(tmp_path, office_cli):
    corpus = write_corpus(tmp_path / "corpus", genuine_only())
    ran = office_cli("train", corpus, "--out", tmp_path / "out", "--workers", 1, "--json")
    verifier = Verifier.load(tmp_path / "out")
    verifier.self_test()
    manifest = verifier.bundle.manifest
    assert manifest.operating_points == starter().manifest.operating_points
    assert not manifest.calibrated
    assert ran.facts["validation"] == msgspec.to_builtins(manifest.validation)
    assert (manifest.validation.writers, manifest.validation.forgeries) == (6, "made-up")
    assert "without real forgeries" in ran.err

    new, old = (evaluate(each, unseen(), strangers=0) for each in (verifier, Verifier.load()))
    assert new.genuine.accepted >= old.genuine.accepted - 3
    assert new.skilled.accepted <= old.skilled.accepted + 2


def test_weights_that_do_worse_on_held_out_writers_give_way_to_the_starters(monkeypatch):
    def only_the_weakest(contributions, genuine, pull):
        spreads = contributions.std(axis=0)
        return 1.0 * (spreads == spreads[spreads > 1e-3].min())

    monkeypatch.setattr(reweighing, "_factors", only_the_weakest)
    bundle, notes = train(genuine_only())
    assert bundle.files == starter().files
    assert "the starter's are kept" in notes[0]
    assert all(rate.bundle == rate.starter for rate in bundle.manifest.validation.rates.values())


def test_reweighing_trusts_the_telling_evidence_and_holds_the_best_forgeries_down():
    rng, names = np.random.default_rng(0), ["telling", "noise", "constant"]
    rule = Weighing(names, 2.0, -np.ones(3), usual=np.zeros(3), least=np.full(3, -9.0))
    trials = [
        Trial({"telling": rng.normal(3 * forged), "noise": rng.normal(), "constant": 1}, not forged)
        for forged in [0, 1] * 2000
    ]
    new = reweighing._reweigh_rule(rule, trials, pull=0.01)
    assert new.weights[0] < 2 * new.weights[1] < 0
    assert new.weights[2] == -1
    (old_genuine, old_forged), (genuine, forged) = (
        np.reshape([each.score(trial.evidence) for trial in trials], (-1, 2)).T
        for each in (rule, new)
    )
    bar = np.percentile(old_forged, 98)
    assert np.mean(forged >= bar) < 0.02
    assert np.mean(genuine >= bar) > np.mean(old_genuine >= bar) + 0.05
    assert reweighing._reweigh_rule(rule, trials[:20], pull=0.01) is rule


def scores_with(forgeries_around, writers=20, forgeries=20):
    rng = np.random.default_rng(0)
    return [
        WriterScores(
            "w",
            *(rng.normal(m, 1, n) for m, n in ((5, 15), (forgeries_around, forgeries), (-9, 200))),
        )
        for _ in range(writers)
    ]


def test_training_moves_a_threshold_only_as_far_as_real_forgeries_bear_out():
    assert moved_points(POINTS, scores_with(0, forgeries=0)) == POINTS
    assert moved_points(POINTS, scores_with(0.2))["standard"].accept == pytest.approx(2.5, abs=0.1)
    assert moved_points(POINTS, scores_with(-9))["standard"] == OperatingPoint(-1, 1.75, 4)
    assert moved_points(POINTS, scores_with(-9, writers=180))["standard"].accept == 1.15
    strict, standard, lenient = moved_points(POINTS, scores_with(2)).values()
    assert strict.accept > standard.accept > lenient.accept > 3.5
    assert standard.update == pytest.approx(standard.accept + 1.5)


def test_a_model_from_scratch_that_met_no_forger_is_no_more_lenient_than_the_starter():
    bundle, notes = train(genuine_only(), tiny("i-vector"))
    accepted = bundle.manifest.validation.rates["genuine_accepted"]
    assert accepted.bundle <= accepted.starter
    assert "met no real forger" in notes[-1]
    assert len({point.accept for point in bundle.manifest.operating_points.values()}) == 3


def test_calibrating_without_forgeries_sends_no_more_forgers_to_a_teller():
    """One signature is so unlike its writer that a limit on rejections would pull `reject` down."""
    first, *others = genuine_only(4)
    corpus = [replace(first, genuine=[*first.genuine, unseen()[0].genuine[0]]), *others]
    bundle, shortfalls = calibrate(starter(), corpus)
    assert bundle.manifest.operating_points == starter().manifest.operating_points
    assert (bundle.manifest.calibrated, bundle.manifest.calibration) == (False, None)
    assert "standard: 0 skilled forgeries are too few to show 2%: 114 needed" in shortfalls


def test_a_calibration_that_saw_no_forgery_does_not_count():
    assert not revise(starter(), calibration=Calibration(9, 300, 0, 3000)).manifest.calibrated
    assert revise(starter(), calibration=Calibration(9, 300, 120, 3000)).manifest.calibrated


def recorded(version="new", forgeries="real", **rates):
    figures = {name: BesideStarter(*rate) for name, rate in rates.items()}
    validation = Validation(starter().manifest.version, 20, forgeries, figures)
    return revise(starter(), version, validation=validation)


@pytest.mark.parametrize(
    ("new", "current", "losses"),
    [
        ({"genuine_accepted": (60, 84, 4)}, {}, ["genuine signatures accepted: 24.0 points lower"]),
        ({"genuine_accepted": (79, 84, 5)}, {}, []),  # it may be chance
        ({"genuine_accepted": (82, 84, 0)}, {}, []),  # it is small
        ({"skilled_eer": (51, 4, 3)}, {}, ["skilled EER: 47.0 points higher"]),
        ({"skilled_eer": (9, 9, 0)}, {"skilled_eer": (1, 1, 0)}, []),  # only its writers are harder
        (
            {"skilled_eer": (4, 4, 0)},
            {"skilled_eer": (3, 6, 1)},
            ["skilled EER: 3.0 points higher"],
        ),
        ({"skilled_accepted": (1.9, 0.2, 0.1)}, {}, []),  # it is within the limit
        ({"skilled_accepted": (6, 1, 1)}, {}, ["skilled forgeries accepted: 5.0 points higher"]),
        ({"genuine_accepted": (70, 84, 1), "skilled_accepted": (1, 5, 1)}, {}, []),  # it had to
    ],
)
def test_what_counts_as_clearly_worse(new, current, losses):
    assert clear_losses(recorded(**new).manifest, recorded(**current).manifest) == losses


def test_publish_refuses_a_clearly_worse_bundle_unless_told(tmp_path, office, office_cli):
    def publish(bundle, *options):
        write_bundle(bundle, tmp_path / "bundle", overwrite=True)
        place = [office.repo, "--keys", tmp_path / "keys", "--json"]
        return office_cli("publish", tmp_path / "bundle", *place, *options)

    poor, good = recorded("poor", skilled_eer=(51, 4, 3)), recorded("good", skilled_eer=(2, 5, 1))
    assert "poor is clearly worse than the starter (skilled EER" in publish(poor).err
    assert publish(good).facts["release"] == 1
    for worse in (poor, starter()):
        refused = publish(worse)
        assert (refused.status, "current release, good" in refused.err) == (2, True)
    assert publish(poor, "--allow-worse").facts["release"] == 2
    assert publish(revise(starter(), "no-figures")).facts["release"] == 3
