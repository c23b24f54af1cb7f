"""What a kiosk is asked to do, and how that ends."""

import re

from msgspec import Struct
from msgspec.structs import force_setattr

from edge.errors import BadRequest
from edge.policy.names import checked_name, checked_new_name
from edge.policy.records import Decision, Source
from edge.policy.texts import CONSENT, SUMMARY


class Request(Struct, frozen=True):
    """Who signs, who asked, and for what. Raises BadRequest if any of it is malformed."""

    customer: str
    actor: str
    source: Source
    transaction: str | None = None
    self_service: bool = False  # no teller or other factor vouches for who is signing
    summary: str | None = None  # what the customer is shown while signing
    document: str | None = None  # the SHA-256 of what they sign, in hexadecimal
    consent: str | None = None  # the text that they agreed to before enrolling

    def __post_init__(self) -> None:
        force_setattr(self, "customer", checked_name(self.customer, "a customer ID"))
        if self.transaction is not None:
            reference = checked_new_name(self.transaction, "a transaction reference")
            force_setattr(self, "transaction", reference)
        if self.summary is not None:
            SUMMARY.check(self.summary)
        if self.consent is not None:
            CONSENT.check(self.consent)
        if self.document is not None:
            if not re.fullmatch("[0-9a-fA-F]{64}", self.document):
                raise BadRequest("a document is named by its SHA-256, as 64 hexadecimal digits")
            force_setattr(self, "document", self.document.lower())

    @property
    def may_update_template(self) -> bool:
        # Ink that came over HTTP could be anybody's making.
        return self.source in ("tablet", "file") and not self.self_service


class Outcome(Struct, frozen=True, kw_only=True):
    """How an enrolment, an attempt or a teller's ruling ended."""

    decision: Decision
    score: float | None = None
    reasons: tuple[str, ...] = ()
    wait_s: int = 0  # until the next attempt may be scored
    template_updated: bool = False
    sequence: int  # of the audit entry, and the number of a referral
    receipt: str
