"""The forward path: a signature's trajectory, each scorer's evidence, and one score."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import asdict

from edge.arrays import Array, Arrays
from edge.features.trajectory import TrajectorySettings, trajectory_of
from edge.scoring.alignment import AlignmentSettings
from edge.scoring.fusion import Fusion
from edge.scoring.grip import GripSettings
from edge.scoring.habits import HabitSettings
from edge.scoring.ivector import IVectorSettings
from edge.scoring.personal import PERSONAL, PersonalSettings
from edge.scoring.reasons import reasons
from edge.scoring.scorer import (
    EXTRA_FIRST,
    EXTRA_LAST,
    PENALTY,
    Evidence,
    Files,
    ScorerSettings,
    Share,
)
from edge.scoring.whole import WholeSettings
from firmware_bridge import Signature, UnusableSignature

FUSION = "fusion"
# More references bring forgeries closer too, and the fusion allows for that.
REFERENCE_COUNT = "reference_count"

# By scorer. STROKES holds those strokes of the signature that the scorers were shown.
Descriptions = dict[str, Any]
STROKES = "strokes"


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Each field that holds `ScorerSettings` registers a scorer under its name."""

    decided_by: str  # FUSION, or the name of the one kind of evidence that is the score
    trajectory: TrajectorySettings = TrajectorySettings()
    usual_references: Annotated[int, Meta(ge=1)] = 5  # fewer than these earn no leniency
    # References beyond the usual number are later ones, and the latest say most about the next.
    # The newest counts this much more, and each before it `fading` times as much more.
    newest_weight: Annotated[float, Meta(ge=0, le=10)] = 0
    fading: Share = 0.5
    # Too few references overstate a writer's spread, which forgers gain by. This is for each.
    missing_reference_penalty: Annotated[float, Meta(ge=0)] = 0
    # A second reading, without a false start or a flourish, is a second chance. This pays for it.
    second_reading_penalty: Annotated[float, Meta(ge=0)] = 0.05
    # It takes as long as the first, and outside these scores it hardly ever changes a decision.
    second_reading_scores: tuple[float, float] = (-3, 3.5)
    ivector: IVectorSettings | None = None
    alignment: AlignmentSettings | None = None
    habits: HabitSettings | None = None
    grip: GripSettings | None = None
    whole: WholeSettings | None = None
    personal: PersonalSettings | None = None  # the kind of per-writer model that it takes


class ScoredProbe(NamedTuple):
    score: float
    evidence: Evidence
    strokes: list[slice]  # those of the signature that were scored


class Model:
    """The scorers that the settings switch on, and the rule that makes one score of them."""

    def __init__(self, settings: ModelSettings, files: Files) -> None:
        self.settings = settings
        self.scorers = {
            name: each.scorer(files)
            for name, each in asdict(settings).items()
            if isinstance(each, ScorerSettings)
        }
        self._fusion = Fusion(files["fusion.npz"]) if settings.decided_by == FUSION else None
        self._reason_by_evidence = {
            name: reason
            for scorer in self.scorers.values()
            for reason, names in scorer.evidence_by_reason.items()
            for name in names
        }

    def describe(self, signature: Signature, strokes: list[slice] | None = None) -> Descriptions:
        trajectory = trajectory_of(signature, self.settings.trajectory, strokes)
        return {STROKES: trajectory.strokes} | {
            name: scorer.describe(trajectory)
            for name, scorer in self.scorers.items()
            if not scorer.builds_on
        }

    def enroll(self, references: Sequence[Descriptions]) -> dict[str, Arrays]:
        weights = self._weights(len(references))
        parts = {
            name: scorer.enroll([each[scorer.builds_on or name] for each in references], weights)
            for name, scorer in self.scorers.items()
        }
        return parts | {"references": {"count": np.array(len(references))}}

    def _weights(self, count: int) -> Array:
        weights, settings = np.ones(count, np.float32), self.settings
        ages = np.arange(count - settings.usual_references)[::-1]
        weights[settings.usual_references :] += settings.newest_weight * settings.fading**ages
        return np.asarray(weights / weights.sum())

    def compare(self, template: dict[str, Arrays], probe: Descriptions) -> Evidence:
        count, usual = reference_count(template), self.settings.usual_references
        evidence = {REFERENCE_COUNT: 1 - 1 / max(count, usual)}
        if count < usual and self.settings.missing_reference_penalty:
            evidence[PENALTY] = (usual - count) * self.settings.missing_reference_penalty
        for name, scorer in self.scorers.items():
            found = scorer.compare(template.get(name, {}), probe[scorer.builds_on or name])
            if PENALTY in found:
                found[PENALTY] += evidence.get(PENALTY, 0)
            evidence |= found
        return evidence

    def read(self, template: dict[str, Arrays], ink: Signature, probe: Descriptions) -> ScoredProbe:
        """Score a described signature, and again without the strokes that seem to be extra."""
        evidence = self.compare(template, probe)
        best = ScoredProbe(self.score(evidence), evidence, probe[STROKES])
        hopeless, clear = self.settings.second_reading_scores
        if not hopeless < best.score < clear:
            return best
        if first := int(evidence.get(EXTRA_FIRST, 0)):
            best = self._better(best, template, ink, best.strokes[first:])
        if last := int(evidence.get(EXTRA_LAST, 0)):
            best = self._better(best, template, ink, best.strokes[:-last])
        return best

    def _better(
        self, known: ScoredProbe, template: dict[str, Arrays], ink: Signature, strokes: list[slice]
    ) -> ScoredProbe:
        try:
            evidence = self.compare(template, self.describe(ink, strokes))
        except UnusableSignature:  # too little is left
            return known
        evidence[PENALTY] = evidence.get(PENALTY, 0) + self.settings.second_reading_penalty
        score = self.score(evidence)
        return ScoredProbe(score, evidence, strokes) if score > known.score else known

    def score(self, evidence: Evidence) -> float:
        return self._weigh(evidence) - evidence.get(PENALTY, 0)

    def _weigh(self, evidence: Evidence) -> float:
        if self.settings.personal and PERSONAL in evidence:
            shared = evidence[self.settings.decided_by]
            return evidence[PERSONAL] + self.settings.personal.shared_weight * shared
        if self._fusion is None:
            return evidence[self.settings.decided_by]
        return self._fusion.rule(evidence).score(evidence)

    def explain(self, evidence: Evidence) -> tuple[str, ...]:
        """What lowered the score most, in words."""
        if self._fusion is None:
            return reasons([], self._reason_by_evidence)
        rule = self._fusion.rule(evidence)
        terms = zip(rule.names, rule.contributions(evidence), strict=True)
        return reasons(terms, self._reason_by_evidence)


def reference_count(template: dict[str, Arrays]) -> int:
    return int(template["references"]["count"])
