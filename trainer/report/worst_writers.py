"""Find the writers who account for most errors, and say why each of them fails."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from edge import Signature, Verifier
from edge.verifier import MIN_REFERENCES, Prepared, Result
from trainer.corpus import Corpus, Writer
from trainer.evaluation.protocol import KINDS, Scores, WriterTrial, cases_of, pooled

WORST_WRITERS = 10
MOST_REASONS = 3
# Sittings differ if the share that is accepted falls by this much from one to another.
SITTING_GAP = 0.4
STRANGER_PERCENTILE = 99  # a genuine signature that scores below this may be somebody else's


@dataclass(frozen=True)
class ScoredFile:
    kind: str  # one of KINDS
    file: str
    sitting: int  # of a genuine signature, from 1; otherwise, or where it is unknown, 0
    result: Result

    @property
    def is_error(self) -> bool:
        return (self.result.decision == "accept") != (self.kind == "genuine")


@dataclass(frozen=True)
class FailingWriter:
    name: str
    references: list[str]  # their files
    attempts: list[ScoredFile]
    causes: list[str]  # whole sentences

    def errors(self, kind: str | None = None) -> list[ScoredFile]:
        return [each for each in self.attempts if each.is_error and kind in (None, each.kind)]

    def count(self, kind: str) -> int:
        return sum(each.kind == kind for each in self.attempts)


def worst_writers(
    verifier: Verifier,
    corpus: Corpus,
    files: Mapping[Signature, str],
    scores: Scores,
    references: int,
    strangers: int,
) -> list[FailingWriter]:
    """Return the worst writers first, each scored again against their first references."""
    names = _most_errors(scores, verifier.thresholds.accept)
    writers = {writer.name: writer for writer in corpus}
    random = pooled(scores, "random")
    like_a_stranger = np.percentile(random, STRANGER_PERCENTILE) if len(random) else -np.inf
    found = []
    for case in cases_of(verifier, corpus, references, strangers, names):
        writer = writers[case.name]
        attempts = [*_score_files(verifier, case, writer, files)]
        own, skilled, others = ([a for a in attempts if a.kind == kind] for kind in KINDS)
        causes = [
            *_odd_references(verifier, case.references, files),
            *_genuine_causes(own, set(writer.sittings[:references]), float(like_a_stranger)),
            *_forgery_causes(own, skilled, others),
        ] or ["Every error came after a template update."]
        enrolled = [files[reference.signature] for reference in case.references]
        found.append(FailingWriter(case.name, enrolled, attempts, causes))
    return sorted(found, key=lambda writer: names.index(writer.name))


def _most_errors(scores: Scores, accept: float) -> list[str]:
    """Each kind of error weighs the same, so the rare accepted forgeries are not crowded out."""
    errors = np.array(
        [[((getattr(w, k) >= accept) != (k == "genuine")).sum() for k in KINDS] for w in scores]
    )
    harm = (errors / errors.sum(axis=0).clip(1)).sum(axis=1)
    return [scores[at].name for at in np.argsort(-harm, kind="stable")[:WORST_WRITERS] if harm[at]]


def _score_files(
    verifier: Verifier, case: WriterTrial, writer: Writer, files: Mapping[Signature, str]
) -> Iterator[ScoredFile]:
    template = verifier.enroll(case.references, case.personal)
    for kind in KINDS:
        sittings = writer.sittings[len(case.references) :] if kind == "genuine" else ()
        for probe, sitting in zip(getattr(case, kind), chain(sittings, repeat(0)), strict=False):
            result = verifier.verify(template, probe)
            yield ScoredFile(kind, files[probe.signature], sitting, result)


def _odd_references(
    verifier: Verifier, references: Sequence[Prepared], files: Mapping[Signature, str]
) -> Iterator[str]:
    if len(references) < MIN_REFERENCES:
        return
    for reference, score in zip(references, verifier.agreement(references), strict=True):
        if score < verifier.thresholds.reject:
            yield (
                f"The reference {files[reference.signature]} does not match the other references: "
                f"it scores {score:.1f} against them."
            )


def _genuine_causes(
    own: Sequence[ScoredFile], enrolled_in: set[int], like_a_stranger: float
) -> Iterator[str]:
    failed = [each for each in own if each.is_error]
    if not failed:
        return
    same = [each for each in own if each.sitting in enrolled_in]
    later = [each for each in own if each.sitting not in enrolled_in]
    if same and later and _error_share(later) - _error_share(same) >= SITTING_GAP:
        yield (
            f"The signature changed between sittings. Its median score is {_median(same):.1f} in "
            f"the sitting of the references, and {_median(later):.1f} afterwards."
        )
    elif len(failed) > len(own) / 2:
        yield f"Most signatures differ from the references: the median score is {_median(own):.1f}."
    else:
        yield f"Most signatures match, with a median score of {_median(own):.1f}, but some stray."
    reasons = Counter(reason for each in failed for reason in each.result.reasons)
    counted = [f"{reason} ({count})" for reason, count in reasons.most_common(MOST_REASONS)]
    yield f"The commonest reasons are: {'; '.join(counted)}."
    if strays := [each.file for each in failed if each.result.score < like_a_stranger]:
        yield f"Check {_files(strays)} for a wrong label or damaged ink: strangers score as well."


def _forgery_causes(
    own: Sequence[ScoredFile], skilled: Sequence[ScoredFile], random: Sequence[ScoredFile]
) -> Iterator[str]:
    if passed := [each for each in skilled if each.is_error]:
        best = max(each.result.score for each in passed)
        yield (
            f"The best forgery scores {best:.1f}, where the writer's median is {_median(own):.1f}. "
            + (
                "The signature is easy to copy, or a genuine file is labelled as forged."
                if best >= _median(own)
                else "A stricter operating point would stop it before most genuine signatures."
            )
        )
    if passed := [each for each in random if each.is_error]:
        yield (
            f"Another writer is accepted, in {_files([each.file for each in passed])}. "
            "One person may be in the corpus twice, or the signature is too simple."
        )


def _error_share(attempts: Sequence[ScoredFile]) -> float:
    return float(np.mean([each.is_error for each in attempts]))


def _median(attempts: Sequence[ScoredFile]) -> float:
    return float(np.median([each.result.score for each in attempts]))


def _files(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
