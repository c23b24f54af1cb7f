"""One customer's turn at the kiosk, and how much of it each caller is shown."""

import secrets
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from edge.kiosk.guided import GuidedEnrolment
from edge.kiosk.kiosk import Outcome, Request
from edge.policy.names import plain_form
from edge.policy.records import Decision, Source
from edge.store.clock import iso_time
from edge.store.credentials import Credential
from firmware_bridge.capture import InkPoint

SessionKind = Literal["enroll", "verify"]
SessionState = Literal["waiting", "signing", "checking", "done", "cancelled", "timed-out", "failed"]
# What the screen must confirm before any ink is taken: that the right customer stands at it,
# that they consent to an enrolment, and that it has drawn the summary.
Question = Literal["turn", "consent", "summary"]

OPEN_STATES = ("waiting", "signing", "checking")
# Enough for a customer to know their own ID, and never more than half of it.
ID_ENDING_CHARACTERS = 4


class Notice(Struct, frozen=True):
    """Why another signature is needed. The screen has a text for each `code`."""

    code: str
    message: str


class _Progress(Struct, frozen=True, kw_only=True, tag_field="view"):
    id: str
    kind: SessionKind
    source: Source
    transaction: str | None
    summary: str | None
    state: SessionState
    question: Question | None
    turn: int  # rises whenever the pad is wiped
    signed: int
    needed: int


class ScreenSession(_Progress, frozen=True, kw_only=True, tag="screen"):
    """All that the signing screen learns. `expires_at` and `ended_at` are on its `clock_s`."""

    id_ending: str
    self_service: bool
    consent: str | None
    notice: str | None
    decision: Decision | None
    wait_s: int
    pause_s: float | None  # on a tablet, a pause this long ends the signature
    expires_at: float
    ended_at: float | None


class SessionView(_Progress, frozen=True, kw_only=True, tag="full"):
    """A session, as the integrator that started it and the tellers see it."""

    customer: str
    document: str | None
    started: str
    started_by: str
    cancelled_by: str | None
    notice: Notice | None
    outcome: Outcome | None
    error: str | None


@dataclass(eq=False, repr=False)
class Session:
    request: Request
    enrolment: GuidedEnrolment | None = None
    replacing: bool = False
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    started: float = 0.0  # by the kiosk's clock
    pseudonym: int | None = None  # of the customer's record, once there is one
    state: SessionState = "waiting"
    questions: list[Question] = field(default_factory=list)
    turn: int = 0
    signed: int = 0
    ink: list[InkPoint] = field(default_factory=list)
    pause_s: float | None = None
    expires_at: float = 0.0
    ended_at: float | None = None
    notice: Notice | None = None
    outcome: Outcome | None = None
    error: Exception | None = None
    uploaded_by: str | None = None
    cancelled_by: str | None = None

    @property
    def open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def question(self) -> Question | None:
        return self.questions[0] if self.open and self.questions else None

    def wipe(self) -> None:
        self.turn += 1
        self.ink = []

    def visible_to(self, caller: Credential) -> bool:
        return caller.role in ("screen", "teller") or caller.actor == self.request.actor

    def view_for(self, caller: Credential) -> SessionView | ScreenSession:
        return self.screen_view() if caller.role == "screen" else self.view()

    def view(self) -> SessionView:
        return SessionView(
            **self._progress(),
            customer=self.request.customer,
            document=self.request.document,
            started=iso_time(self.started),
            started_by=self.request.actor,
            cancelled_by=self.cancelled_by if self.state == "cancelled" else None,
            notice=self.notice,
            outcome=self.outcome,
            error=str(self.error) if self.error else None,
        )

    def screen_view(self) -> ScreenSession:
        customer = plain_form(self.request.customer)  # or it would tell which form is enrolled
        shown = min(ID_ENDING_CHARACTERS, len(customer) // 2)
        return ScreenSession(
            **self._progress(),
            id_ending=customer[len(customer) - shown :],
            self_service=self.request.self_service,
            consent=self.request.consent,
            notice=self.notice.code if self.notice else None,
            decision=self.outcome.decision if self.outcome else None,
            wait_s=self.outcome.wait_s if self.outcome else 0,
            pause_s=self.pause_s,
            expires_at=self.expires_at,
            ended_at=self.ended_at,
        )

    def _progress(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": "enroll" if self.enrolment else "verify",
            "source": self.request.source,
            "transaction": self.request.transaction,
            "summary": self.request.summary,
            "state": self.state,
            "question": self.question,
            "turn": self.turn,
            "signed": self.signed,
            "needed": self.enrolment.needed if self.enrolment else 1,
        }
