import os
import shutil
import stat
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from edge import Verifier
from edge.arrays import from_npz
from edge.bundle import read_bundle
from tests.training.support import TINY_OPTIONS, tiny, training, unseen
from trainer.corpus import Writer
from trainer.evaluation import protocol
from trainer.fitting import extractor, ivector
from trainer.scale import shards
from trainer.training import fit_files


@pytest.fixture
def train(tmp_path, office_cli, training_folder):
    def run(*options, corpus=training_folder, out="bundle"):
        words = [corpus, "--recipe", "i-vector", *TINY_OPTIONS, "--workers", 1, *options]
        return office_cli("train", *words, "--out", tmp_path / out)

    return run


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_SIGNATURES", 20)


def files(folder):
    return read_bundle(folder).files


def test_passes_over_shards_equal_passes_over_the_whole(monkeypatch):
    def models(shard_signatures):
        monkeypatch.setattr(shards, "SHARD_SIGNATURES", shard_signatures)
        fitted = fit_files(training()[:6], tiny("wccn"), seed=0)
        return from_npz(fitted["ubm.npz"]) | from_npz(fitted["t_matrix.npz"])

    # The seeding sample is drawn by shard, so both runs get one start.
    start = extractor.ubm.initial(np.random.default_rng(0).normal(size=(99, 12)), 8, 0)
    monkeypatch.setattr(extractor.ubm, "initial", lambda *_: start)
    whole, cut = models(10_000), models(30)
    for name, array in whole.items():
        assert cut[name] == pytest.approx(array, abs=2e-3)


def test_memory_does_not_grow_with_the_corpus(monkeypatch, small_shards):
    monkeypatch.setattr(ivector, "BACK_END_SHARDS", 3)
    monkeypatch.setattr(extractor, "SEEDING_FRAMES", 2000)

    def peak(copies):
        corpus = [Writer(f"{w.name}-{n}", w.genuine) for n in range(copies) for w in unseen()[:3]]
        tracemalloc.start()
        fit_files(corpus, tiny("wccn", ubm_iterations=1, t_iterations=1), seed=0)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(10) < 1.3 * peak(1)


def test_the_number_of_workers_changes_nothing(train, tmp_path, small_shards):
    assert train(out="one").status == train("--workers", 2, out="two").status == 0
    assert files(tmp_path / "one") == files(tmp_path / "two")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one", "two"]


@pytest.mark.system
def test_a_dask_cluster_gives_the_same_bytes(train, tmp_path, small_shards):
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        ran = train("--scheduler", cluster.scheduler_address, out="dask")
        with Client(cluster) as client:
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert ran.status == train(out="local").status == 0, ran.err
    assert len(done) == 2
    assert min(done.values()) > 0
    assert files(tmp_path / "dask") == files(tmp_path / "local")


@pytest.mark.system
def test_separate_runs_give_the_same_bundle(tmp_path, training_folder):
    program = Path(sys.executable).with_name("penproof-train")
    for seed in "01":  # these two order skl2onnx's sets differently
        words = ["train", training_folder, *TINY_OPTIONS, "--out", tmp_path / seed]
        subprocess.run([program, *words], env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    assert len({read_bundle(folder).digest for folder in tmp_path.iterdir()}) == 1


def test_an_interrupted_run_resumes_from_private_checkpoints(train, tmp_path, monkeypatch):
    assert train(out="straight").status == 0
    m_step, passes = extractor.total_variability.m_step, []

    def interrupted_once(*arguments):
        passes.append(None)
        if len(passes) == 2:
            raise KeyboardInterrupt
        return m_step(*arguments)

    monkeypatch.setattr(extractor.total_variability, "m_step", interrupted_once)
    stopped = train()
    [work] = tmp_path.glob(".penproof-work-*")
    assert (stopped.status, str(work) in stopped.err) == (130, True)
    assert {stat.S_IMODE(path.stat().st_mode) for path in work.iterdir()} == {0o600}
    assert stat.S_IMODE(work.stat().st_mode) == 0o700

    monkeypatch.setattr(extractor, "frames", None)
    monkeypatch.setattr(extractor.ubm, "e_step", None)
    assert train().status == 0
    assert len(passes) == 3
    assert files(tmp_path / "bundle") == files(tmp_path / "straight")
    assert not work.exists()


def test_a_file_that_changed_since_the_interruption_is_read_again(
    train, tmp_path, training_folder, monkeypatch
):
    corpus = shutil.copytree(training_folder, tmp_path / "corpus")
    with monkeypatch.context() as patch:
        patch.setattr(extractor.total_variability, "m_step", None)
        assert train(corpus=corpus).status == 2
    for writer in corpus.iterdir():
        shutil.copy(writer / "1.csv", writer / "0.csv")
    assert "resuming" in train(corpus=corpus).err
    assert train(corpus=corpus, out="fresh").status == 0
    assert files(tmp_path / "bundle") == files(tmp_path / "fresh")


def test_every_unreadable_file_is_named_and_skipped_only_on_request(
    train, tmp_path, training_folder
):
    corpus = shutil.copytree(training_folder, tmp_path / "corpus")
    bad = [
        corpus / "synthetic-1/x.csv",
        corpus / "synthetic-7/forgeries/x.csv",
        corpus / "z/1.csv",
    ]
    for path, text in zip(bad, ("", "prose", "t_s,x,y\n0,1,1\n"), strict=True):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    refused, skipped = train(corpus=corpus), train("--skip-unreadable", corpus=corpus, out="rest")
    assert (refused.status, skipped.status) == (2, 0)
    assert all(str(path) in ran.err for path in bad for ran in (refused, skipped))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus", "rest"]
    assert train(out="clean").status == 0
    assert files(tmp_path / "rest") == files(tmp_path / "clean")


def test_scoring_in_blocks_keeps_every_writer_and_score(monkeypatch):
    verifier = Verifier.load()
    whole = protocol.score_corpus(verifier, unseen(), strangers=3)
    monkeypatch.setattr(protocol, "BLOCK_WRITERS", 4)
    cut = protocol.score_corpus(verifier, unseen(), strangers=3)
    assert [(w.name, *w.skilled, len(w.random)) for w in cut] == [
        (w.name, *w.skilled, 3) for w in whole
    ]
