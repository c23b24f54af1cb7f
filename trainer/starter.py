"""The starter bundle, whose weights come from synthetic writers alone."""

from edge.bundle import Bundle, OperatingPoint
from edge.bundle.manifest import Agreement
from trainer.corpus import synthetic_corpus
from trainer.export import make_bundle
from trainer.recipes import DEFAULT
from trainer.training import fit_files

SEEDS = range(1000, 1300)

# Synthetic forgers say little about where real ones score, so these few numbers were chosen on
# the development corpora: SVC2004 Task 1, its sample and SUSIG Visual, and SVC2004 Task 2, whose
# forgers are the best and so set `accept`. Choose them again when the model changes.
OPERATING_POINTS = {
    "strict": OperatingPoint(reject=-1.2, accept=2.75, update=4.5),
    "standard": OperatingPoint(reject=-1.2, accept=1.65, update=3.5),
    "lenient": OperatingPoint(reject=-1.2, accept=1.0, update=3.5),
}
LEAST_AGREEMENT = Agreement(each=-3.2, median=-0.5)


def build_starter() -> Bundle:
    files = fit_files(synthetic_corpus(SEEDS), DEFAULT, seed=0)
    return make_bundle(DEFAULT.name, DEFAULT.settings, files, OPERATING_POINTS, LEAST_AGREEMENT)
