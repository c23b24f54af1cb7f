"""An enrolment that takes its references one at a time, and asks again for a poor one."""

from edge.errors import Conflict
from edge.policy.enrolment import EnrolmentRefused, check_references
from edge.verifier import Verifier
from firmware_bridge import Signature

MAX_REFUSALS = 6


class GuidedEnrolment:
    def __init__(self, needed: int) -> None:
        self.needed = needed
        self.references: list[Signature] = []
        self._refusals = 0

    @property
    def missing(self) -> int:
        return max(self.needed - len(self.references), 0)

    def offer(self, verifier: Verifier, signature: Signature) -> None:
        """Add a signature. On EnrolmentRefused the one at fault is gone: maybe an earlier one."""
        offered = [*self.references, signature]
        try:
            check_references(verifier, offered)
        except EnrolmentRefused as refusal:
            del offered[refusal.index]
            self._refusals += 1
            if self._refusals > MAX_REFUSALS:
                raise Conflict(f"gave up after {self._refusals} refusals: {refusal}") from None
            raise
        finally:
            self.references = offered
