"""What a kiosk is asked to do, and how that ends."""

from msgspec import Struct
from msgspec.structs import force_setattr

from edge.policy.names import checked_name, checked_new_name
from edge.policy.records import Decision, Source


class Request(Struct, frozen=True):
    """Who signs, who asked, and for what. Raises BadRequest for a name that cannot be one."""

    customer: str
    actor: str
    source: Source
    transaction: str | None = None
    self_service: bool = False  # no teller or other factor vouches for who is signing

    def __post_init__(self) -> None:
        force_setattr(self, "customer", checked_name(self.customer, "a customer ID"))
        if self.transaction is not None:
            reference = checked_new_name(self.transaction, "a transaction reference")
            force_setattr(self, "transaction", reference)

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
