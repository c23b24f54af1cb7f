"""One customer's turn at the kiosk, and how much of it each caller is shown."""

import secrets
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from edge.kiosk.guided import GuidedEnrolment
from edge.kiosk.kiosk import Outcome, Request
from edge.policy.records import Decision, Source
from edge.store.credentials import Credential
from firmware_bridge.capture import InkPoint

Kind = Literal["enroll", "verify"]
State = Literal["waiting", "signing", "checking", "done", "cancelled", "timed-out", "failed"]

OPEN_STATES = ("waiting", "signing", "checking")


class Notice(Struct, frozen=True):
    """Why another signature is needed. The screen has a text for each `code`."""

    code: str
    message: str


class ScreenSession(Struct, frozen=True, kw_only=True, tag_field="view", tag="screen"):
    """All that the signing screen learns."""

    id: str
    kind: Kind
    source: Source
    transaction: str | None
    state: State
    turn: int  # rises whenever the pad is wiped
    signed: int
    needed: int
    notice: str | None
    decision: Decision | None
    wait_s: int


class SessionView(Struct, frozen=True, kw_only=True, tag_field="view", tag="full"):
    """A session, as the integrator that started it and the tellers see it."""

    id: str
    kind: Kind
    source: Source
    customer: str
    transaction: str | None
    started_by: str
    state: State
    turn: int
    signed: int
    needed: int
    notice: Notice | None
    outcome: Outcome | None
    error: str | None


@dataclass(eq=False, repr=False)
class Session:
    request: Request
    self_service: bool = False
    enrolment: GuidedEnrolment | None = None
    replacing: bool = False
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    state: State = "waiting"
    turn: int = 0
    signed: int = 0
    ink: list[InkPoint] = field(default_factory=list)
    notice: Notice | None = None
    outcome: Outcome | None = None
    error: Exception | None = None
    cancelled: bool = False

    @property
    def open(self) -> bool:
        return self.state in OPEN_STATES

    def wipe(self) -> None:
        self.turn += 1
        self.ink = []

    def visible_to(self, caller: Credential) -> bool:
        return caller.role in ("screen", "teller") or caller.actor == self.request.actor

    def view_for(self, caller: Credential) -> SessionView | ScreenSession:
        return self.screen_view() if caller.role == "screen" else self.view()

    def view(self) -> SessionView:
        return SessionView(
            **self._shared(),
            customer=self.request.customer,
            started_by=self.request.actor,
            notice=self.notice,
            outcome=self.outcome,
            error=str(self.error) if self.error else None,
        )

    def screen_view(self) -> ScreenSession:
        return ScreenSession(
            **self._shared(),
            notice=self.notice.code if self.notice else None,
            decision=self.outcome.decision if self.outcome else None,
            wait_s=self.outcome.wait_s if self.outcome else 0,
        )

    def _shared(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": "enroll" if self.enrolment else "verify",
            "source": self.request.source,
            "transaction": self.request.transaction,
            "state": self.state,
            "turn": self.turn,
            "signed": self.signed,
            "needed": self.enrolment.needed if self.enrolment else 1,
        }
