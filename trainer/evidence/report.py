"""One printable page about a checked transaction, for somebody who knows nothing of scoring."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from edge.kiosk.receipts import Receipt
from edge.kiosk.wording import DECIDED, when, who
from edge.policy.texts import lines_of
from firmware_bridge import Signature
from trainer.evidence import pictures
from trainer.evidence.check import CheckedAttempt, CheckedCase


@dataclass(frozen=True)
class Circumstances:
    """What the checker knew besides the file."""

    file_name: str
    file_sha256: str
    kiosk: str | None  # its name in the roster, if its key was found there
    revoked: bool
    document_name: str | None  # of the copy that was compared
    summary_compared: bool
    receipt_compared: bool


def render(checked: CheckedCase, circumstances: Circumstances) -> str:
    """Return the report as HTML that needs no other file, and runs no script."""
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"lines": lines_of, "when": when, "who": who}
    templates.tests["on_screen"] = _on_screen
    last = checked.receipts[-1]
    ruled_on = [each for each in checked.receipts[:-1] if each.ink_sha256 == last.ink_sha256]
    attempts = {attempt.receipt.sequence: _describe(attempt) for attempt in checked.attempts}
    decisive = ruled_on[0] if ruled_on and last.event == "settled" else last
    return templates.get_template("report.html").render(
        checked=checked,
        case=checked.exported.case,
        circumstances=circumstances,
        decided=DECIDED,
        last=last,
        decisive=decisive,
        numbers=checked.attempt_numbers,
        attempts=attempts,
    )


def _describe(attempt: CheckedAttempt) -> dict[str, object]:
    signature, references, verifier = attempt.signature, attempt.references, attempt.verifier
    marked = pictures.notable_places(signature, attempt.differences)
    numbered = pictures.strongest(marked)
    # Sizes compare only in millimetres.
    to_scale = all(each.unit == "mm" for each in (signature, *references))

    def frame(drawn: Signature) -> tuple[float, float]:
        return pictures.extent([signature, *references] if to_scale else [drawn])

    seconds = signature.t - signature.t[0]
    alone = [verifier.verify(verifier.enroll([each] * 3), signature).score for each in references]
    nearest = alone.index(max(alone))
    return {
        **vars(attempt),
        "to_scale": to_scale,
        "ink": pictures.ink(signature, frame(signature), marked, numbered),
        "plain_ink": pictures.ink(signature, pictures.extent([signature])),
        "reference_inks": [pictures.ink(each, frame(each)) for each in references],
        "nearest": nearest,
        "places": [(seconds[at.start], seconds[at.stop - 1], at.multiples) for at in numbered],
        "unnumbered": len(marked) - len(numbered),
        "measures": list(_measures(signature, references, to_scale)),
        "over_time": pictures.over_time(signature, attempt.differences, numbered),
        "scale": pictures.score_scale(attempt.kept.score, verifier.thresholds),
        "overruled": verifier.thresholds.decide(attempt.kept.score) != attempt.receipt.decision,
    }


def _measures(
    signature: Signature, references: list[Signature], to_scale: bool
) -> Iterator[tuple[str, str, str]]:
    """Each is a name, the signature's value, and the range of the references."""
    measures: dict[str, Callable[[Signature], float]] = {
        "Seconds taken": lambda each: round(each.duration_s, 1),
        "Pen lifts": lambda each: len(each.stroke_starts) - 1,
    }
    if to_scale:
        measures["Width in mm"] = lambda each: round(float(np.ptp(each.x)))
        measures["Height in mm"] = lambda each: round(float(np.ptp(each.y)))
    for name, measure in measures.items():
        low, *_, high = sorted(map(measure, references))
        yield name, str(measure(signature)), f"{low} to {high}" if low < high else str(low)


def _on_screen(receipt: Receipt) -> bool:
    """Whether the kiosk's own screen showed the summary. A command or an upload goes around it."""
    role = receipt.actor.partition(":")[0]
    return receipt.source in ("tablet", "browser") and role in ("integrator", "teller")
