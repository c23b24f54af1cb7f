"""Whether a set of signatures is fit to be a customer's references."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from edge.features.marks import MarkSettings
from edge.features.trajectory import TrajectorySettings, trajectory_of
from edge.policy import replay
from edge.verifier import MIN_REFERENCES, Prepared, Verifier
from firmware_bridge import Signature, UnusableSignature

# Lengths are in units of the signature's root-mean-square radius. Among the first five
# signatures of the development writers, the least were 2.7 turns and a thickness of 0.11.
MIN_TURNS = 1.6  # a circle has 1
MIN_THICKNESS = 0.05
COARSE_STEP = 0.15  # longer than a tablet's grain or a tremor, which are not complexity

Fault = Literal["unusable", "simple", "duplicate", "inconsistent"]


class EnrolmentRefused(UnusableSignature):
    def __init__(self, kind: Fault, index: int, cause: str) -> None:
        super().__init__(f"reference {index + 1}: {cause}")
        self.kind = kind
        self.index = index  # the reference to sign again


def check_references(verifier: Verifier, references: Sequence[Signature]) -> None:
    """Raise `EnrolmentRefused` for the first reference that should be signed again."""
    prepared = []
    for index, reference in enumerate(references):
        try:
            prepared.append(verifier.prepare(reference))
        except UnusableSignature as error:
            raise EnrolmentRefused("unusable", index, str(error)) from None
        if is_too_simple(reference):
            raise EnrolmentRefused("simple", index, "it is too simple to protect anybody")
        if replay.is_replay(reference, [*map(replay.Trace.of, references[:index])]):
            raise EnrolmentRefused("duplicate", index, "it is a duplicate of an earlier one")
    if len(prepared) >= MIN_REFERENCES:
        _check_agreement(verifier, prepared)


def is_too_simple(signature: Signature) -> bool:
    """A line, a tick, a cross or a ring, which anybody could copy."""
    position = trajectory_of(signature, TrajectorySettings(marks=MarkSettings())).position
    narrow, wide = np.linalg.eigvalsh(np.cov(position.real, position.imag))
    along = np.append(0, np.abs(np.diff(position)).cumsum())
    steps = np.diff(np.interp(np.arange(0, along[-1], COARSE_STEP), along, position))
    turns = np.abs(np.angle(steps[1:] * steps[:-1].conj())).sum() / (2 * np.pi)
    return bool(turns < MIN_TURNS or narrow < MIN_THICKNESS**2 * wide)


def _check_agreement(verifier: Verifier, references: Sequence[Prepared]) -> None:
    least = verifier.bundle.manifest.least_agreement
    scores = verifier.agreement(references)
    worst = int(np.argmin(scores))
    if np.median(scores) < least.median:
        raise EnrolmentRefused("inconsistent", worst, "the references are too unlike each other")
    if scores[worst] < least.each:
        raise EnrolmentRefused("inconsistent", worst, "it is unlike the others; sign it again")
