import numpy as np
import pytest

from edge import Verifier
from tests.training.support import TINY, rows_of, tiny, unseen, write_corpus
from trainer.corpus import Writer, load_corpus
from trainer.evaluation import evaluate
from trainer.evaluation.arrangement import Arrangement
from trainer.fitting import extractor
from trainer.research.reproduction import ivector
from trainer.research.workbench import grid
from trainer.training import fit_files, uncalibrated


@pytest.fixture
def sweep(tmp_path, office_cli, training_folder, unseen_folder):
    def run(*axes, test=unseen_folder):
        sizes = [f"{name}={value}" for name, value in TINY.items() if name != "rank"]
        grid_options = [word for axis in (*sizes, *axes) for word in ("--set", axis)]
        options = ["--work", tmp_path, "--workers", 1, "--strangers", 5, "--json"]
        out = ["--out", tmp_path / "grid.csv"]
        return office_cli("sweep", training_folder, "--test", test, *grid_options, *options, *out)

    return run


def spy(monkeypatch, module, name, interrupt_at=None):
    real, calls = getattr(module, name), []

    def counted(*arguments):
        calls.append(None)
        if len(calls) == interrupt_at:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(module, name, counted)
    return calls


def test_a_sweep_shares_stages_resumes_and_equals_separate_runs(
    sweep, tmp_path, monkeypatch, training_folder, unseen_folder
):
    features = spy(monkeypatch, extractor, "frames")
    ubm_passes = spy(monkeypatch, extractor.ubm, "m_step")
    t_passes = spy(monkeypatch, extractor.total_variability, "m_step")
    cells = spy(monkeypatch, grid, "_measure", interrupt_at=6)
    axes = "recipe=cosine,wccn", "rank=8,12", "references=3,5"
    assert sweep(*axes).status == 130
    results = sweep(*axes).facts["results"]
    assert (len(features), len(ubm_passes), len(t_passes), len(cells)) == (8 * 11, 3, 2 * 2, 8 + 1)
    assert [path.name for path in tmp_path.iterdir()] == ["grid.csv"]
    assert [float(row["skilled_eer"]) for row in rows_of(tmp_path / "grid.csv")] == [
        row["skilled_eer"] for row in results
    ]

    recipe = tiny("wccn", rank=12)
    verifier = Verifier(uncalibrated(recipe, fit_files(load_corpus(training_folder), recipe, 0)))
    alone = evaluate(verifier, load_corpus(unseen_folder), references=5, strangers=5)
    last = [results[-1][name] for name in ("recipe", "rank", "skilled_eer", "random_eer")]
    assert last == ["wccn", "12", alone.skilled_eer, alone.random_eer]


@pytest.mark.parametrize(
    ("axis", "cause"),
    [
        ("recipe=wcn", "no recipe is called wcn"),
        ("references=0", "references must be"),
        ("seed=-1", "whole number"),
        ("rank=10,x", "rank"),
        ("seed=" + ",".join(map(str, range(10_001))), "10001 cells"),
    ],
    ids=range(5),
)
def test_a_wrong_grid_is_refused_before_any_work(sweep, tmp_path, axis, cause):
    ran = sweep(axis)
    assert (ran.status, cause in ran.err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_sweep_will_not_test_on_what_it_fits(sweep, training_folder):
    assert "overlaps" in sweep(test=training_folder).err


def test_drawn_references_never_include_a_probe():
    writer, rng = Writer("w", range(20)), np.random.default_rng(0)
    assert Arrangement(3).arrange(writer, rng).genuine == [*range(20)]
    drawn = Arrangement(3, draws=1, probes=(10, 20)).arrange(writer, rng).genuine
    assert drawn[3:] == [*range(10, 20)]
    assert {0, 1, 2} != set(drawn[:3]) < set(range(10))
    assert sorted(Arrangement(3, draws=1).arrange(writer, rng).genuine) == [*range(20)]


@pytest.mark.system
def test_reproduce_fills_every_table(office_cli, tmp_path, monkeypatch):
    """On synthetic writers and at toy sizes, so only its workings are checked."""
    write_corpus(tmp_path / "svc" / "Task1", unseen())
    write_corpus(tmp_path / "svc" / "task2", unseen()[:2])
    cell = ivector._cell
    monkeypatch.setattr(
        ivector,
        "_cell",
        lambda name, protocol=ivector.FIRST_TEN, **changes: cell(name, protocol, **changes | TINY),
    )
    ran = office_cli("reproduce", tmp_path, "--work", tmp_path, "--workers", 1, "--json")
    tables = {table["title"].split(":")[0]: table for table in ran.facts["i-vector"]}
    assert {*(f"Table {n}" for n in (1, 2, 3, 4, 5, 7, 8)), "Figures 8 and 9"} < tables.keys()
    best = tables["Table 7"]["rows"]["300"][-1]
    assert (best["paper"], best["ours"]) == (5.0, tables["Table 8"]["rows"]["SVM-2"][1]["ours"])
    assert "combined method is left out" in ran.err
    assert "neither" in office_cli("reproduce", tmp_path / "svc" / "Task1").err
