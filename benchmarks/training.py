"""Does training make things worse? The tables of docs/training.md.

`halves` trains on 20 writers of each development corpus, and measures on the others.
`combined` fits that recipe on SVC2004 Task 1. `blind` measures it on a test set, so run it rarely.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.peers import CORPORA
from edge import Verifier
from trainer.calibration import calibrate
from trainer.corpus import load_corpus
from trainer.evaluation import evaluate
from trainer.progress import quietly
from trainer.recipes import COMBINED
from trainer.tables import aligned
from trainer.training import train

DEVELOPMENT = {
    "Task 1": "svc2004/Task1",
    "Visual": "susig/VisualSubCorpus",
    "Task 2": "svc2004/Task2",
}
TRAINING_WRITERS = 20
STRANGERS = 25


def without_forgeries(writers):
    return [replace(writer, forgeries=()) for writer in writers]


def rates(bundle, writers):
    figures = evaluate(Verifier(bundle), writers, strangers=STRANGERS)
    accepted = (kind.accepted for kind in (figures.genuine, figures.skilled, figures.random))
    return figures.skilled_eer, *accepted, figures.skilled.rejected


def halves(args):
    starter = Verifier.load().bundle
    ways = {
        "the starter": lambda writers: starter,
        "train, no forgeries": lambda writers: train(without_forgeries(writers))[0],
    }
    more_ways = {
        "train, real forgeries": lambda writers: train(writers)[0],
        "calibrate, no forgeries": lambda own: calibrate(starter, without_forgeries(own))[0],
    }
    rows = []
    for name, folder in DEVELOPMENT.items():
        corpus, splits = load_corpus(CORPORA / folder), []
        for turn in range(args.splits):
            # Each shuffle serves twice, once from either end, so that every writer is measured.
            order = np.random.default_rng(turn // 2).permutation(len(corpus))[:: (-1) ** turn]
            writers = [corpus[index] for index in order]
            splits.append((writers[:TRAINING_WRITERS], writers[TRAINING_WRITERS:]))
        for way, make in (ways | more_ways if args.all else ways).items():
            means = np.mean([rates(make(own), others) for own, others in splits], axis=0)
            rows.append([name, way, *(f"{mean:.2f}" for mean in means)])
    header = ["skilled EER", "genuine accepted", "skilled accepted", "random accepted"]
    print(aligned(["corpus", "bundle", *header, "skilled rejected"], rows))


def combined(args, folder=DEVELOPMENT["Visual"]):
    bundle, _ = train(load_corpus(CORPORA / DEVELOPMENT["Task 1"]), COMBINED)
    figures = evaluate(Verifier(bundle), load_corpus(CORPORA / folder))
    low, high = figures.skilled_eer_interval
    print(
        f"combined, fitted on Task 1, on {folder}: skilled EER {figures.skilled_eer:.2f} "
        f"({low:.1f} to {high:.1f}), random EER {figures.random_eer:.2f}; accepted: genuine "
        f"{figures.genuine.accepted:.1f}, skilled {figures.skilled.accepted:.2f}, "
        f"random {figures.random.accepted:.2f}"
    )


def blind(args):
    combined(args, "susig/BlindSubCorpus")


if __name__ == "__main__":
    tables = {each.__name__: each for each in (halves, combined, blind)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables, default="halves")
    parser.add_argument("--splits", type=int, default=2, help="of each corpus, for `halves`")
    parser.add_argument("--all", action="store_true", help="also real forgeries, and calibrate")
    arguments = parser.parse_args()
    with quietly():
        tables[arguments.table](arguments)
