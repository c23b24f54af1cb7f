"""The forward path: a signature's trace, each scorer's evidence, and one score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from edge.arrays import Arrays
from edge.features.trace import TraceSettings, trace
from edge.features.whole import global_features
from edge.scoring.alignment import AlignmentScorer, AlignmentSettings
from edge.scoring.fusion import Fusion
from edge.scoring.habits import HabitScorer, HabitSettings
from edge.scoring.ivector import IVectorScorer, IVectorSettings
from edge.scoring.personal import PERSONAL, PersonalScorer, PersonalSettings
from edge.scoring.reasons import reasons
from edge.scoring.scorer import SPREAD_REFERENCES, Evidence, Files, Scorer
from edge.scoring.whole import WholeScorer, WholeSettings
from firmware_bridge import Signature

# Each scorer is switched on by the field of `Settings` that has its name.
SCORERS = {"ivector": IVectorScorer, "alignment": AlignmentScorer, "habits": HabitScorer}
FUSION = "fusion"
# More references bring forgeries closer too, and the fusion allows for that.
# Fewer than the usual number earn no leniency.
REFERENCE_COUNT = "reference_count"

Descriptions = dict[str, Any]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    decided_by: str  # FUSION, or the name of the one kind of evidence that is the score
    trace: TraceSettings = TraceSettings()
    ivector: IVectorSettings | None = None
    alignment: AlignmentSettings | None = None
    habits: HabitSettings | None = None
    whole: WholeSettings | None = None
    personal: PersonalSettings | None = None  # the kind of per-writer model that it takes


class Model:
    def __init__(self, settings: Settings, files: Files) -> None:
        self.settings = settings
        self._scorers: dict[str, Scorer[Any]] = {
            name: scorer(getattr(settings, name), files)
            for name, scorer in SCORERS.items()
            if getattr(settings, name) is not None
        }
        # It stands apart because it needs the ink's size and tilt, which a trace has lost.
        self._whole = settings.whole and WholeScorer(settings.whole, files)
        self._fusion = Fusion(files["fusion.npz"]) if settings.decided_by == FUSION else None
        self.personal = settings.personal and PersonalScorer(settings.personal, files)

    def describe(self, signature: Signature) -> Descriptions:
        path = trace(signature, self.settings.trace)
        described = {name: scorer.describe(path) for name, scorer in self._scorers.items()}
        if self._whole:
            described["whole"] = global_features(signature, path)
        return described

    def enroll(self, references: Sequence[Descriptions]) -> dict[str, Arrays]:
        parts = {
            name: scorer.enroll([reference[name] for reference in references])
            for name, scorer in self._scorers.items()
        }
        if self._whole:
            parts["whole"] = self._whole.enroll([reference["whole"] for reference in references])
        return parts | {"references": {"count": np.array(len(references))}}

    def compare(self, template: dict[str, Arrays], probe: Descriptions) -> Evidence:
        count = max(reference_count(template), SPREAD_REFERENCES)
        evidence = {REFERENCE_COUNT: 1 - 1 / count}
        for name, scorer in self._scorers.items():
            evidence |= scorer.compare(template[name], probe[name])
        if self._whole:
            evidence |= self._whole.compare(template["whole"], probe["whole"])
        return evidence

    def score(self, evidence: Evidence) -> float:
        if PERSONAL in evidence:
            return evidence[PERSONAL]
        if self._fusion is None:
            return evidence[self.settings.decided_by]
        return self._fusion.rule(evidence).score(evidence)

    def explain(self, evidence: Evidence) -> tuple[str, ...]:
        """What lowered the score most, in words."""
        if self._fusion is None:
            return reasons({})
        rule = self._fusion.rule(evidence)
        return reasons(dict(zip(rule.names, rule.contributions(evidence).tolist(), strict=True)))


def reference_count(template: dict[str, Arrays]) -> int:
    return int(template["references"]["count"])
