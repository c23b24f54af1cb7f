"""Whether a set of signatures is fit to be a customer's references."""

from collections.abc import Sequence

from edge.verifier import Verifier
from firmware_bridge import Signature, UnusableSignature


class EnrolmentRefused(UnusableSignature):
    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.index = index  # the reference to sign again, or None if no single one is at fault


def check_references(verifier: Verifier, references: Sequence[Signature]) -> None:
    for index, reference in enumerate(references):
        try:
            verifier.prepare(reference)
        except UnusableSignature as error:
            raise EnrolmentRefused(f"reference {index + 1}: {error}", index) from None
