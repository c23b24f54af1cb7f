"""The named ways to fit a model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from msgspec.structs import replace
from numpy.random import Generator

from edge.features.marks import MarkSettings
from edge.features.trajectory import TrajectorySettings
from edge.scoring.alignment import AlignmentSettings
from edge.scoring.grip import GripSettings
from edge.scoring.habits import HabitSettings
from edge.scoring.ivector import IVectorSettings
from edge.scoring.model import FUSION, Model, ModelSettings
from edge.scoring.personal import PersonalSettings
from edge.scoring.whole import CLOSENESS, WHOLE, WholeSettings
from firmware_bridge import PenproofError
from trainer.corpus import Corpus
from trainer.episodes import all_signatures, draw_episodes
from trainer.fitting.dtw import export_dtw
from trainer.fitting.fusion import FusionPlan, Trial, fit_fusion
from trainer.fitting.ivector import IVectorPlan, fit_ivector
from trainer.fitting.whole import fit_whole
from trainer.progress import progress
from trainer.scale.checkpoints import Checkpoints, given_or_temporary
from trainer.scale.shards import sample

Group = TypeVar("Group")

# What `--set` may change. Whether there is an SVM is a matter of the recipe.
SETTINGS = [
    name
    for group in (TrajectorySettings(), IVectorSettings(), IVectorPlan())
    for name in msgspec.to_builtins(group)
    if name not in ("svm", "marks", "slack_s")
]
FOLDS = 2
REHEARSED_SIGNATURES = 12_000  # ample for the fusion's few dozen weights
# Real writers say more about the weights, but made-up ones cover what a small corpus lacks.
SYNTHETIC_WEIGHT = 0.15


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: ModelSettings  # what a kiosk needs to know
    ivector: IVectorPlan  # what only the trainer needs
    fusion: FusionPlan | None = None

    def fit(
        self, corpus: Corpus, rng: Generator, checkpoints: Checkpoints | None = None
    ) -> dict[str, bytes]:
        """The model's files."""
        files = self.fit_scorers(corpus, rng, checkpoints)
        if self.fusion:
            trials = self.rehearse(corpus, self.fusion, rng, checkpoints)
            files["fusion.npz"] = fit_fusion(trials, self.fusion)
        return files

    def fit_scorers(
        self, corpus: Corpus, rng: Generator, checkpoints: Checkpoints | None = None
    ) -> dict[str, bytes]:
        settings = self.settings
        files: dict[str, bytes] = {}
        if settings.ivector:
            with given_or_temporary(checkpoints) as kept:
                files |= fit_ivector(corpus, settings, self.ivector, rng, kept)
        if settings.alignment:
            files[settings.alignment.graph] = export_dtw()
        if settings.whole:
            files[WHOLE] = fit_whole(corpus, settings.trajectory, rng)
        return files

    def rehearse(
        self,
        corpus: Corpus,
        plan: FusionPlan,
        rng: Generator,
        checkpoints: Checkpoints | None = None,
    ) -> list[Trial]:
        """Evidence for each writer from scorers fitted on others, or it would look too good."""
        chosen = sample(corpus, REHEARSED_SIGNATURES)
        settings = replace(self.settings, decided_by="")
        trials: list[Trial] = []
        for fold in range(FOLDS):
            others = [writer for index, writer in enumerate(chosen) if index % FOLDS != fold]
            model = Model(settings, self.fit_scorers(others, rng, checkpoints))
            trials += _trials(model, chosen[fold::FOLDS], plan, rng)
        return trials

    def changed(self, changes: Mapping[str, object]) -> "Recipe":
        """With other values, which may be given as text, for some of `SETTINGS`."""
        tracing, style = self.settings.trajectory, self.settings.ivector
        known = SETTINGS if style else tracing.__struct_fields__
        if unknown := [name for name in changes if name not in known]:
            raise PenproofError(
                f"recipe {self.name} has no setting {unknown[0]}, only {', '.join(known)}"
            )
        style, plan = style and _with(style, changes), _with(self.ivector, changes)
        if style and style.transform == "nap" and style.nap_directions >= plan.rank:
            raise PenproofError("nap_directions must be fewer than the rank")
        settings = replace(self.settings, trajectory=_with(tracing, changes), ivector=style)
        return Recipe(self.name, settings, plan, self.fusion)


def _with(group: Group, changes: Mapping[str, object]) -> Group:
    values = {name: changes.get(name, old) for name, old in msgspec.to_builtins(group).items()}
    try:
        return msgspec.convert(values, type(group), strict=False)
    except msgspec.ValidationError as error:
        raise PenproofError(f"a setting is wrong: {error}") from None


def _trials(model: Model, corpus: Corpus, plan: FusionPlan, rng: Generator) -> Iterator[Trial]:
    described = [model.describe(each) for each in progress(all_signatures(corpus), "describing")]
    episodes = draw_episodes(corpus, plan.reference_counts, probes=12, strangers=1, rng=rng)
    for episode in progress(episodes, "rehearsing"):
        template = model.enroll([described[index] for index in episode.references])
        weight = SYNTHETIC_WEIGHT if corpus[episode.writer].synthetic else 1.0
        for index, genuine in zip(episode.probes, episode.genuine, strict=True):
            yield Trial(model.compare(template, described[index]), bool(genuine), weight)


I_VECTOR = Recipe("i-vector", ModelSettings("svm", ivector=IVectorSettings()), IVectorPlan())
FUSED = Recipe(
    "fused",
    ModelSettings(
        FUSION,
        TrajectorySettings(max_lift_s=0.08, upright=True, marks=MarkSettings()),
        newest_weight=1,
        missing_reference_penalty=0.12,
        ivector=IVectorSettings(features="motion", frame_step=3, quick=True),
        alignment=AlignmentSettings(),
        habits=HabitSettings(),
        grip=GripSettings(),
    ),
    # Four times this size was slower, and no more accurate beside the alignment.
    IVectorPlan(components=32, rank=32, svm_examples=200),
    FusionPlan(),
)
SVM_2 = Recipe("svm-2", replace(I_VECTOR.settings, personal=PersonalSettings("svm")), IVectorPlan())
_BEFORE_COSINE = {
    "cosine": IVectorSettings(svm=False, transform="none"),
    "lda": IVectorSettings(svm=False, transform="lda"),
    "nap": IVectorSettings(svm=False, transform="nap"),
    "nap-2": IVectorSettings(svm=False, transform="nap", per_writer=True),
    "wccn": IVectorSettings(svm=False, transform="wccn"),
    "wccn-2": IVectorSettings(svm=False, transform="wccn", per_writer=True),
}
COSINES = [
    Recipe(name, ModelSettings("cosine", ivector=style), IVectorPlan())
    for name, style in _BEFORE_COSINE.items()
]
COMBINED = Recipe(
    "combined",
    # A network that has met few strangers lets one in four through. Closeness keeps them out.
    ModelSettings(
        CLOSENESS, whole=WholeSettings(), personal=PersonalSettings("network", shared_weight=8)
    ),
    IVectorPlan(),
)
DEFAULT = FUSED
RECIPES = {recipe.name: recipe for recipe in [FUSED, I_VECTOR, SVM_2, *COSINES, COMBINED]}
