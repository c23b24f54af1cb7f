"""The named ways to fit a model."""

from dataclasses import dataclass

from numpy.random import Generator

from edge.scoring.ivector import IVectorSettings
from edge.scoring.model import Settings
from trainer.corpus import Corpus
from trainer.fitting.ivector import IVectorPlan, fit_ivector


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: Settings  # what a kiosk needs to know
    ivector: IVectorPlan  # what only the trainer needs

    def fit(self, corpus: Corpus, rng: Generator) -> dict[str, bytes]:
        """The model's files."""
        files: dict[str, bytes] = {}
        if self.settings.ivector:
            files |= fit_ivector(
                corpus, self.settings.trace, self.settings.ivector, self.ivector, rng
            )
        return files


I_VECTOR = Recipe("i-vector", Settings("svm", ivector=IVectorSettings()), IVectorPlan())
DEFAULT = I_VECTOR
RECIPES = {recipe.name: recipe for recipe in [I_VECTOR]}
