"""The named ways to fit a model."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace
from numpy.random import Generator

from edge.scoring.alignment import AlignmentSettings
from edge.scoring.habits import HabitSettings
from edge.scoring.ivector import IVectorSettings
from edge.scoring.model import FUSION, Model, Settings
from trainer.corpus import Corpus
from trainer.episodes import all_signatures, draw_episodes
from trainer.fitting.fusion import FusionPlan, Trial, fit_fusion
from trainer.fitting.ivector import IVectorPlan, fit_ivector
from trainer.fitting.warping import export_warping
from trainer.progress import progress

FOLDS = 2
# Real writers say more about the weights, but made-up ones cover what a small corpus lacks.
SYNTHETIC_WEIGHT = 0.15


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: Settings  # what a kiosk needs to know
    ivector: IVectorPlan  # what only the trainer needs
    fusion: FusionPlan | None = None

    def fit(self, corpus: Corpus, rng: Generator) -> dict[str, bytes]:
        """The model's files."""
        files = self.fit_scorers(corpus, rng)
        if self.fusion:
            files["fusion.npz"] = fit_fusion(self.rehearse(corpus, self.fusion, rng), self.fusion)
        return files

    def fit_scorers(self, corpus: Corpus, rng: Generator) -> dict[str, bytes]:
        settings = self.settings
        files: dict[str, bytes] = {}
        if settings.ivector:
            files |= fit_ivector(corpus, settings.trace, settings.ivector, self.ivector, rng)
        if settings.alignment:
            files["warping.onnx"] = export_warping()
        return files

    def rehearse(self, corpus: Corpus, plan: FusionPlan, rng: Generator) -> list[Trial]:
        """Evidence for each writer from scorers fitted on others, or it would look too good."""
        trials: list[Trial] = []
        for fold in range(FOLDS):
            others = [writer for index, writer in enumerate(corpus) if index % FOLDS != fold]
            model = Model(replace(self.settings, decided_by=""), self.fit_scorers(others, rng))
            trials += _trials(model, corpus[fold::FOLDS], plan, rng)
        return trials


def _trials(model: Model, corpus: Corpus, plan: FusionPlan, rng: Generator) -> Iterator[Trial]:
    described = [model.describe(each) for each in progress(all_signatures(corpus), "describing")]
    episodes = draw_episodes(corpus, plan.reference_counts, probes=12, strangers=1, rng=rng)
    for episode in progress(episodes, "rehearsing"):
        template = model.enroll([described[index] for index in episode.references])
        weight = SYNTHETIC_WEIGHT if corpus[episode.writer].synthetic else 1.0
        for index, genuine in zip(episode.probes, episode.genuine, strict=True):
            yield Trial(model.compare(template, described[index]), bool(genuine), weight)


I_VECTOR = Recipe("i-vector", Settings("svm", ivector=IVectorSettings()), IVectorPlan())
FUSED = Recipe(
    "fused",
    Settings(
        FUSION, ivector=IVectorSettings(), alignment=AlignmentSettings(), habits=HabitSettings()
    ),
    IVectorPlan(components=128, rank=100, svm_examples=1500),
    FusionPlan(),
)
DEFAULT = FUSED
RECIPES = {recipe.name: recipe for recipe in [FUSED, I_VECTOR]}
