"""Time verification and the i-vector beside the peers, on one thread, taking turns."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.peers import CORPORA, channels, dtw_distance, run_bob
from edge import Verifier
from edge.arrays import from_npz
from edge.bundle import STARTER
from edge.features.trajectory import trajectory_of
from edge.scoring.ivector import frames
from edge.scoring.total_variability import TotalVariability
from edge.scoring.ubm import Ubm
from trainer.corpus import load_corpus
from trainer.fitting.total_variability import e_step, m_step

REFERENCES = 10
# A child's peak memory starts at its parent's, so a small parent has to do the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], capture_output=True).returncode
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, status)
"""


def timed(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def verification(verifier, corpus, rounds):
    """Milliseconds for each probe, ours and dtaidistance's, and each probe's writer's length.

    The two take turns probe by probe, so each finds the processor's caches full of the other.
    """
    distance, turns, lengths = dtw_distance(), [], []
    for writer in corpus:
        own = [*writer.genuine, *writer.forgeries]
        template, series = (
            verifier.enroll(own[:REFERENCES]),
            [channels(each) for each in own],
        )
        for probe, theirs in zip(own[REFERENCES:], series[REFERENCES:], strict=True):
            turns.append((template, probe, series[:REFERENCES], theirs))
            lengths.append(np.mean([len(each) for each in own[:REFERENCES]]))

    def peer(references, probe):
        return [distance(probe, each) for each in references]

    seconds = [
        [(timed(verifier.verify, *turn[:2]), timed(peer, *turn[2:])) for turn in turns]
        for _ in range(rounds)
    ]
    return *(1e3 * np.min(seconds, axis=0).T), np.array(lengths)


def ivectors(bundle, signatures, rounds):
    settings = bundle.manifest.settings
    ink = [
        frames(trajectory_of(each, settings.trajectory), settings.ivector) for each in signatures
    ]
    mixture, matrix = from_npz(bundle.files["ubm.npz"]), from_npz(bundle.files["t_matrix.npz"])
    ubm, model = Ubm(**mixture), TotalVariability(**matrix)
    counts, offsets = map(np.stack, zip(*map(ubm.statistics, ink), strict=True))

    def extract():
        return [model.ivector(ubm.statistics(each)) for each in ink]

    def iterate():
        m_step(model, e_step(model, counts, offsets))

    ours, theirs = [], []
    for _ in range(rounds):
        ours.append([timed(extract), timed(iterate)])
        peer = run_bob(ink, **mixture, **matrix)
        theirs.append(peer["seconds"])
    np.testing.assert_allclose(extract(), peer["ivectors"], atol=2e-3)  # the same work was done
    size = "{} x {}".format(*matrix["matrix"].shape[::2])
    ours, theirs = 1e3 * np.min(ours, axis=0), 1e3 * np.min(theirs, axis=0)
    row(f"Statistics and i-vector, {size}", ours[0] / len(ink), theirs[0] / len(ink))
    row(f"T-matrix iteration, {size}, {len(ink)} signatures", ours[1], theirs[1])


def whole_process(folder):
    penproof = Path(sys.executable).with_name("penproof")
    with tempfile.TemporaryDirectory() as state:
        references = [folder / f"U2S{n}.TXT" for n in range(1, 6)]
        enroll = [penproof, "enroll", "c", *references, "--state", state]
        subprocess.run(enroll, check=True, capture_output=True)
        runs = []
        for n in range(6, 16):
            verify = [penproof, "verify", "c", folder / f"U2S{n}.TXT", "--state", state]
            output = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *verify])
            runs.append([float(word) for word in output.split()])
    seconds, kilobytes, statuses = np.array(runs).T
    assert set(statuses) <= {0, 1, 3}, "an attempt was not scored"
    print(f"penproof verify: median {np.median(seconds):.2f} s, {kilobytes.max() / 1e3:.0f} MB")


def row(work, ours, theirs):
    print(f"| {work} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the best of these counts")
    rounds = parser.parse_args().rounds
    verifier, task2 = Verifier.load(), load_corpus(CORPORA / "svc2004/Task2")
    print("| Work | Penproof, ms | Peer, ms | Times as fast |\n|---|---|---|---|")
    ours, theirs, lengths = verification(verifier, task2, rounds)
    row("Verification, mean over Task 2", ours.mean(), theirs.mean())
    shortest, longest = np.percentile(lengths, [10, 90])
    for name, chosen in ("shortest", lengths <= shortest), ("longest", lengths >= longest):
        work = f"Its {name} tenth, references of {lengths[chosen].mean():.0f} points"
        row(work, ours[chosen].mean(), theirs[chosen].mean())
    ivectors(verifier.bundle, [each for w in task2 for each in (*w.genuine, *w.forgeries)], rounds)
    print()
    whole_process(CORPORA / "svc2004/Task2")
    print(f"starter bundle: {sum(file.stat().st_size for file in STARTER.iterdir()) / 1e6:.2f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
