"""How a command reports an attempt, a ruling or an enrolment."""

import argparse

import msgspec

from edge.cli import report_done
from edge.kiosk.kiosk import Outcome

EXIT_STATUS = {"enrolled": 0, "accept": 0, "reject": 1, "refer": 3, "locked": 4}


def add_transaction_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--transaction", metavar="REF", help="a reference to bind the receipt to")


def describe(outcome: Outcome) -> str:
    score = "" if outcome.score is None else f" (score {outcome.score:.2f})"
    notes = list(outcome.reasons)
    if outcome.decision == "refer":
        notes.append(f"sign again, or have a teller settle referral {outcome.sequence}")
    if outcome.wait_s:
        notes.append(f"wait {outcome.wait_s} s or see a teller")
    if outcome.template_updated:
        notes.append("the signature joined the references")
    return f"{outcome.decision}{score}" + (f": {'; '.join(notes)}" if notes else "")


def report_outcome(args: argparse.Namespace, outcome: Outcome, text: str | None = None) -> None:
    report_done(args, msgspec.to_builtins(outcome), text or describe(outcome))
