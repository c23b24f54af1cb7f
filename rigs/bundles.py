"""Small real bundles, trained once for each process."""

from dataclasses import replace
from functools import cache

from edge.bundle import STARTER, OperatingPoint, read_bundle
from trainer.corpus import synthetic_corpus
from trainer.export import revise, write_bundle
from trainer.recipes import I_VECTOR
from trainer.training import train

SMALL = replace(
    I_VECTOR, ivector=replace(I_VECTOR.ivector, components=16, rank=20, ubm_iterations=4)
)


@cache
def small_bundle():
    """Of another recipe and size than the starter."""
    return train(synthetic_corpus(range(100, 110)), SMALL)[0]


def write_copy(folder, bundle=None, version=None, thresholds=None, files=None):
    """Write `bundle` (by default the starter) with another version, thresholds or files.

    `thresholds` is (reject, accept, update). The hashes fit the files; no figures are recorded.
    """
    bundle = bundle or read_bundle(STARTER)
    manifest = bundle.manifest
    points = {"standard": OperatingPoint(*thresholds)} if thresholds else manifest.operating_points
    bundle = replace(bundle, files=bundle.files | (files or {}))
    write_bundle(revise(bundle, version, operating_points=points, validation=None), folder)
    return folder
