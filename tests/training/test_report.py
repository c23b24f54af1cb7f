import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from edge import Verifier
from edge.bundle import OperatingPoint
from rigs.bundles import write_copy
from tests.prerequisites import require_program
from tests.training.support import bundle_of, rows_of, unseen, write_corpus
from trainer.corpus import Writer
from trainer.episodes import all_signatures
from trainer.evaluation import score_corpus, summarise
from trainer.evaluation.figures import cllr
from trainer.evaluation.protocol import WriterScores
from trainer.export import write_bundle
from trainer.report import tradeoff
from trainer.report.worst_writers import worst_writers

HOSTILE = "=1+1 <img src=x onerror=alert(1)>"


def test_the_tradeoff_agrees_with_the_summary_and_holds_its_rates():
    rng = np.random.default_rng(0)
    scores = [
        WriterScores(str(n), rng.normal(2, 1, 15), rng.normal(0, 1, 20), rng.normal(-9, 1, 50))
        for n in range(20)
    ]
    figures = summarise(scores, OperatingPoint(0, 1, 2))
    [(_, errors)] = tradeoff.errors_at([scores], np.array([1.0]))
    assert errors["skilled"] == pytest.approx(
        (figures.skilled.accepted, *figures.skilled.accepted_interval)
    )
    assert errors["genuine"].value == pytest.approx(100 - figures.genuine.accepted)
    assert errors["random"] == (0, 0, 0.3)  # none in 1,000 does not mean never
    fixed = tradeoff.at_fixed_rates([scores], "skilled")
    rates = [choice and choice.errors["skilled"].value for choice in fixed.values()]
    assert rates == [None, None, 1, 2, 5, 10]


def test_true_likelihood_ratios_are_shown_as_calibrated():
    genuine = np.random.default_rng(0).normal(2, 2, 50_000)  # variance twice the mean
    scores, shares = tradeoff.reliability(genuine, -genuine[:20_000])
    assert shares == pytest.approx(1 / (1 + np.exp(-scores)), abs=0.02)
    assert cllr(np.zeros(3), np.zeros(5)) == pytest.approx(1)


@pytest.fixture
def report(tmp_path, office_cli):
    def run(corpus, *options):
        outputs = ["--report", tmp_path / "r.html", "--scores", tmp_path / "s.csv", "--json"]
        ran = office_cli("evaluate", write_corpus(tmp_path / "corpus", corpus), *outputs, *options)
        assert ran.status == 0, ran.err
        return ran.facts, tmp_path / "r.html", rows_of(tmp_path / "s.csv")

    return run


def mislabelled():
    """The first writer's "forgeries" are genuine, so they head the worst writers."""
    first, *others = (
        replace(w, genuine=w.genuine[:9], forgeries=w.forgeries[:4]) for w in unseen()[:3]
    )
    return [Writer(HOSTILE, first.genuine, first.genuine[:4]), *others]


def test_the_report_stands_alone_and_names_stay_text(report):
    facts, page, rows = report(mislabelled())
    html = page.read_text(encoding="utf-8")
    assert html.count("data:image/svg+xml") == 6
    assert all(address.startswith("data:") for address in re.findall('(?:src|href)="(.*?)"', html))
    assert HOSTILE not in html
    assert str(page.parent / "corpus") in html
    assert rows[0]["writer"] == f"'{HOSTILE}"
    accepted = [row["decision"] == "accept" for row in rows if row["kind"] == "skilled"]
    assert (len(accepted), 100 * np.mean(accepted)) == pytest.approx(
        (facts["skilled"]["attempts"], facts["skilled"]["accepted"])
    )


def test_the_worst_writers_are_explained_by_file_score_reason_and_sitting():
    ada, bob, eve, *_ = unseen()
    own = [*ada.genuine[:7]]
    slowed = [replace(each, t=3 * each.t) for each in ada.genuine[7:10]]
    corpus = [
        Writer("changed", own + slowed, sittings=[1] * 7 + [2] * 3),
        Writer(
            "odd reference", [*bob.genuine[:4], eve.genuine[0], bob.genuine[4]], bob.genuine[:1]
        ),
    ]
    files = {each: f"file{at}" for at, each in enumerate(all_signatures(corpus))}
    verifier = Verifier.load()
    scores = score_corpus(verifier, corpus)
    found = {each.name: each for each in worst_writers(verifier, corpus, files, scores, 5, 200)}

    errors = found["changed"].errors()
    assert [(each.file, each.sitting) for each in errors] == [(f"file{n}", 2) for n in (7, 8, 9)]
    assert [each.result.score for each in errors] == scores[0].genuine[2:].tolist()
    assert found["changed"].references == [f"file{n}" for n in range(5)]
    sittings, reasons, *_ = found["changed"].causes
    assert sittings.startswith("The signature changed between sittings")
    assert "slower than usual in places (3)" in reasons
    assert "reference file14 does not match" in " ".join(found["odd reference"].causes)
    assert "labelled as forged" in found["odd reference"].causes[-1]


def test_a_comparison_shows_each_rate_under_both_bundles(tmp_path, office_cli):
    never = write_copy(tmp_path / "never", version="never", thresholds=(0, 99, 99))
    always = write_copy(tmp_path / "always", version="always", thresholds=(-99, -99, 99))
    corpus = write_corpus(tmp_path / "corpus", mislabelled())
    (corpus / "synthetic-51" / "0a.csv").write_text("prose")
    options = ["--report", tmp_path / "r.html", "--skip-unreadable", "--json"]
    changes = office_cli("compare", always, never, corpus, *options).facts["changes"]
    assert changes["genuine_accepted"] == {
        "old": 100,
        "new": 0,
        "interval": [-100, -100],
        "error": 0,
    }
    assert changes["skilled_eer"]["interval"] == [0, 0]
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    verdicts = re.findall(">(better|worse|no clear change)</small>", html)
    assert verdicts == ["no clear change", "no clear change", "worse", "better", "better"]
    assert "<code>synthetic-51/8.csv</code>" in html
    assert "4 &rarr; 0 of 4" in html
    assert HOSTILE not in html


def test_a_report_without_skilled_forgeries_warns_of_it(report, tmp_path):
    write_bundle(bundle_of("combined"), tmp_path / "combined")
    corpus = [Writer(writer.name, writer.genuine[:7]) for writer in unseen()[:3]]
    _, page, rows = report(corpus, "--bundle", tmp_path / "combined", "--adapt")
    assert "no skilled forgeries" in page.read_text(encoding="utf-8")
    assert {row["run"] for row in rows} == set("01234")


@pytest.mark.system
def test_the_slider_shows_what_the_scores_say_and_nothing_overflows_a_phone(report):
    _, path, rows = report(mislabelled())
    genuine = np.array([float(row["score"]) for row in rows if row["kind"] == "genuine"])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require_program("chromium")).new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(path.as_uri())
        page.locator("#slider").press("End")
        threshold, shown = (float(page.inner_text(name)) for name in ("#threshold", "#genuine b"))
        assert shown == pytest.approx(1000 * np.mean(genuine < threshold), abs=1)
        assert page.inner_text("#worst .name") == HOSTILE
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert not faults

        page.set_viewport_size({"width": 320, "height": 640})
        page.click("#worst summary")
        too_wide = "all => all.filter(each => each.getBoundingClientRect().right > 320).length"
        assert page.locator("body *").evaluate_all(too_wide) == 0
