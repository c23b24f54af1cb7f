"""Small corpora and bundles, made once for each process."""

import csv
from functools import cache

from firmware_bridge import write_signature
from trainer.corpus import synthetic_corpus
from trainer.recipes import RECIPES
from trainer.training import train

TINY = {"components": 8, "rank": 16, "ubm_iterations": 3, "t_iterations": 2, "svm_examples": 400}
TINY_OPTIONS = [word for name, value in TINY.items() for word in ("--set", f"{name}={value}")]


@cache
def training():
    return synthetic_corpus(range(12))


@cache
def unseen():
    return synthetic_corpus(range(50, 56))


def tiny(name, **changes):
    recipe = RECIPES[name]
    return recipe.changed(TINY | changes if recipe.settings.ivector else changes)


@cache
def bundle_of(name):
    return train(training(), tiny(name))[0]


def write_corpus(folder, corpus):
    for writer in corpus:
        for place, signatures in {"": writer.genuine, "forgeries": writer.forgeries}.items():
            (folder / writer.name / place).mkdir(parents=True, exist_ok=True)
            for index, signature in enumerate(signatures):
                write_signature(signature, folder / writer.name / place / f"{index}.csv")
    return folder


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
