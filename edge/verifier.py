"""Enrol and verify with one bundle."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from edge.bundle import STARTER, Bundle, BundleError, read_bundle, self_test
from edge.bundle.manifest import Decision
from edge.features.trajectory import trajectory_of
from edge.scoring.alignment import AlignmentScorer
from edge.scoring.differences import Differences, differences
from edge.scoring.model import Descriptions, Model, ScoredProbe, reference_count
from edge.scoring.personal import PERSONAL, unpack
from edge.scoring.scorer import Evidence
from edge.template import Template, TemplateError
from firmware_bridge import Signature, UnusableSignature

MIN_REFERENCES = 3
MAX_REFERENCES = 12


@dataclass(frozen=True)
class Result:
    score: float  # higher is more likely genuine, on one scale for all writers
    decision: Decision
    reasons: tuple[str, ...] = ()  # for a teller: what kept it from being accepted
    confident: bool = False  # sure enough to join the references
    evidence: Evidence = field(default_factory=dict, repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Prepared:
    """A signature with the work done that is the same for every template."""

    bundle: str
    descriptions: Descriptions
    signature: Signature


class Verifier:
    """Makes templates and scores signatures against them, with one bundle.

    It keeps no state and applies no enrolment policy, so threads may share one.
    """

    reference_counts = range(MIN_REFERENCES, MAX_REFERENCES + 1)

    def __init__(self, bundle: Bundle, operating_point: str | None = None) -> None:
        manifest = bundle.manifest
        name = operating_point or manifest.default_operating_point
        if name not in manifest.operating_points:
            raise BundleError(
                f"bundle {manifest.version} has no operating point {name!r}, "
                f"only {', '.join(manifest.operating_points)}"
            )
        self.bundle = bundle
        self.operating_point = name
        self.thresholds = manifest.operating_points[name]
        try:
            self._model = Model(manifest.settings, bundle.files)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise BundleError(f"bundle {manifest.version} is damaged: {error!r}") from error

    def __reduce__(self) -> tuple[type, tuple[Bundle, str]]:
        # onnxruntime's sessions cannot be pickled, so another process opens its own.
        return type(self), (self.bundle, self.operating_point)

    @classmethod
    def load(
        cls, path: str | PathLike[str] | None = None, operating_point: str | None = None
    ) -> "Verifier":
        """Return a verifier for the bundle in the folder `path`, or for the starter bundle.

        Raises `BundleError` if it is missing, damaged or too new, or lacks the operating point.
        """
        return cls(read_bundle(STARTER if path is None else Path(path)), operating_point)

    def self_test(self) -> None:
        """Check that this machine gives the scores that head office recorded in the bundle.

        Raises `BundleError` if it does not.
        """
        try:
            self_test.check(self._model, self.bundle.files[self_test.SELF_TEST])
        except Exception as error:
            version = self.bundle.manifest.version
            raise BundleError(f"bundle {version} fails its self-test: {error}") from error

    def prepare(self, signature: Signature) -> Prepared:
        """Describe a signature once, for use with many templates. Raises `UnusableSignature`."""
        return Prepared(self.bundle.digest, self._model.describe(signature), signature)

    def enroll(
        self, references: Iterable[Signature | Prepared], personal: bytes | None = None
    ) -> Template:
        """Make a template from a customer's references.

        `personal` is a per-writer model, which head office fitted for this bundle. Raises
        `UnusableSignature` for unusable ink or a wrong count, and `TemplateError` for a bad model.
        """
        references, counts = list(references), self.reference_counts
        if len(references) not in counts:
            raise UnusableSignature(
                f"enrolment takes {counts[0]} to {counts[-1]} references, not {len(references)}"
            )
        described = [self._describe(reference) for reference in references]
        template = Template(self.bundle.digest, self._model.enroll(described))
        if personal is None:
            return template
        if PERSONAL not in template.parts:
            raise TemplateError(f"bundle {self.bundle.manifest.version} takes no per-writer model")
        try:
            template.parts[PERSONAL] |= unpack(self.bundle.digest, personal)
            # Fail now, and not when the customer signs.
            self._model.compare(template.parts, described[0])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise TemplateError(f"the per-writer model is unusable: {error}") from None
        return template

    def verify(self, template: Template, signature: Signature | Prepared) -> Result:
        """Score a signature against a template. Raises `UnusableSignature` or `TemplateError`."""
        score, evidence, _ = self._read(template, signature)
        if not math.isfinite(score):
            raise UnusableSignature("the signature cannot be scored")
        decision = self.thresholds.decide(score)
        reasons = () if decision == "accept" else self._model.explain(evidence)
        confident = self.thresholds.is_confident(score, reference_count(template.parts))
        return Result(score, decision, reasons, confident, evidence)

    def differences(self, template: Template, signature: Signature) -> Differences | None:
        """Say where along its own samples a signature differs from the references.

        It gives None for a bundle that aligns nothing, such as recipe `i-vector`'s, and raises
        what `verify` raises.
        """
        strokes, scorer = (
            self._read(template, signature).strokes,
            self._model.scorers.get("alignment"),
        )
        if not isinstance(scorer, AlignmentScorer):
            return None
        trajectory = trajectory_of(signature, self._model.settings.trajectory, strokes)
        return differences(scorer, template.parts["alignment"], trajectory)

    def nearest(self, references: Iterable[Signature | Prepared], signature: Signature) -> int:
        """Return the index of the reference that a signature is most like.

        Raises `UnusableSignature`.
        """
        model, probe = self._model, self._describe(signature)
        alone = (model.enroll([self._describe(each)] * MIN_REFERENCES) for each in references)
        scores = [model.score(model.compare(template, probe)) for template in alone]
        return scores.index(max(scores))

    def agreement(self, references: Iterable[Signature | Prepared]) -> list[float]:
        """Score each of three or more references against the others.

        Raises `UnusableSignature`.
        """
        model, described = self._model, [self._describe(each) for each in references]
        return [
            model.score(model.compare(model.enroll(described[:at] + described[at + 1 :]), each))
            for at, each in enumerate(described)
        ]

    def _read(self, template: Template, signature: Signature | Prepared) -> ScoredProbe:
        if template.bundle != self.bundle.digest:
            raise TemplateError("another bundle made this template; enrol its references anew")
        ink = signature if isinstance(signature, Signature) else signature.signature
        return self._model.read(template.parts, ink, self._describe(signature))

    def _describe(self, signature: Signature | Prepared) -> Descriptions:
        if isinstance(signature, Signature):
            return self._model.describe(signature)
        if signature.bundle != self.bundle.digest:
            raise TemplateError("another bundle prepared this signature")
        return signature.descriptions
