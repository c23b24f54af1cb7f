"""The forward path: a signature's trajectory, each scorer's evidence, and one score."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import asdict

from edge.arrays import Arrays
from edge.features.trajectory import TrajectorySettings, trajectory_of
from edge.scoring.alignment import AlignmentSettings
from edge.scoring.fusion import Fusion
from edge.scoring.habits import HabitSettings
from edge.scoring.ivector import IVectorSettings
from edge.scoring.personal import PERSONAL, PersonalSettings
from edge.scoring.reasons import reasons
from edge.scoring.scorer import Evidence, Files, ScorerSettings
from edge.scoring.whole import WholeSettings
from firmware_bridge import Signature

FUSION = "fusion"
# More references bring forgeries closer too, and the fusion allows for that.
REFERENCE_COUNT = "reference_count"

Descriptions = dict[str, Any]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """Each field that holds `ScorerSettings` registers a scorer under its name."""

    decided_by: str  # FUSION, or the name of the one kind of evidence that is the score
    trajectory: TrajectorySettings = TrajectorySettings()
    usual_references: Annotated[int, Meta(ge=1)] = 5  # fewer than these earn no leniency
    ivector: IVectorSettings | None = None
    alignment: AlignmentSettings | None = None
    habits: HabitSettings | None = None
    whole: WholeSettings | None = None
    personal: PersonalSettings | None = None  # the kind of per-writer model that it takes


class Model:
    """The scorers that the settings switch on, and the rule that makes one score of them."""

    def __init__(self, settings: Settings, files: Files) -> None:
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

    def describe(self, signature: Signature) -> Descriptions:
        trajectory = trajectory_of(signature, self.settings.trajectory)
        return {
            name: scorer.describe(trajectory)
            for name, scorer in self.scorers.items()
            if not scorer.builds_on
        }

    def enroll(self, references: Sequence[Descriptions]) -> dict[str, Arrays]:
        parts = {
            name: scorer.enroll([reference[scorer.builds_on or name] for reference in references])
            for name, scorer in self.scorers.items()
        }
        return parts | {"references": {"count": np.array(len(references))}}

    def compare(self, template: dict[str, Arrays], probe: Descriptions) -> Evidence:
        count = max(reference_count(template), self.settings.usual_references)
        evidence = {REFERENCE_COUNT: 1 - 1 / count}
        for name, scorer in self.scorers.items():
            evidence |= scorer.compare(template.get(name, {}), probe[scorer.builds_on or name])
        return evidence

    def score(self, evidence: Evidence) -> float:
        if self.settings.personal and PERSONAL in evidence:
            shared = evidence[self.settings.decided_by]
            return evidence[PERSONAL] + self.settings.personal.shared_weight * shared
        if self._fusion is None:
            return evidence[self.settings.decided_by]
        return self._fusion.rule(evidence).score(evidence)

    def explain(self, evidence: Evidence) -> tuple[str, ...]:
        """What lowered the score most, in words."""
        contributions = {}
        if self._fusion:
            rule = self._fusion.rule(evidence)
            contributions = dict(zip(rule.names, rule.contributions(evidence), strict=True))
        return reasons(contributions, self._reason_by_evidence)


def reference_count(template: dict[str, Arrays]) -> int:
    return int(template["references"]["count"])
