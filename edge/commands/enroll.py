"""Enrol a customer from signature files or from the tablet, or every writer of a corpus.

With --corpus, the exit status is 2 if anybody was refused; all the others are enrolled.
"""

import argparse

from msgspec.structs import replace

from edge.cli import add_json_option, say
from edge.commands._consent import consent_given
from edge.commands._corpus import add_corpus_options, enroll_corpus
from edge.commands._outcome import add_transaction_option, report_outcome
from edge.commands._pen import add_pen_options, signatures
from edge.commands._state import add_state_option, operator
from edge.kiosk.guided import GuidedEnrolment
from edge.kiosk.kiosk import Kiosk, Request
from edge.policy.enrolment import EnrolmentRefused
from firmware_bridge import PenproofError, Signature, UnusableSignature


def add_arguments(parser: argparse.ArgumentParser) -> None:
    customer = parser.add_argument("id", metavar="ID", help="the customer's ID")
    files = parser.add_argument("files", nargs="+", metavar="FILE", help="3 to 12; 5 is usual")
    # With nargs="*", argparse would allow no option between ID and FILE.
    customer.required = files.required = False
    add_corpus_options(parser)
    parser.add_argument("--replace", action="store_true", help="replace an existing enrolment")
    parser.add_argument(
        "--consented", action="store_true", help="log that they agreed to the text privacy.consent"
    )
    add_transaction_option(parser)
    add_pen_options(parser)
    add_state_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    if args.corpus is not None:
        return enroll_corpus(args)
    if args.id is None or args.references is not None:
        raise PenproofError("give an ID, or else --corpus; --references goes with --corpus")
    from_tablet = args.device is not None and not args.files
    request = Request(args.id, operator(), "tablet" if from_tablet else "file", args.transaction)
    references = [] if from_tablet else list(signatures(args, args.files or [], 0))
    with Kiosk(args.state, create=True) as kiosk:
        request = replace(request, consent=consent_given(args, kiosk))
        if not args.replace:
            kiosk.require_new(args.id)
        references = references or _from_tablet(args, kiosk)
        try:
            outcome = kiosk.enroll(request, references, replacing=args.replace)
        except EnrolmentRefused as refusal:
            if from_tablet:
                raise
            raise UnusableSignature(f"{args.files[refusal.index]}: {refusal}") from None
    report_outcome(args, outcome, f"enrolled {args.id} with {len(references)} references")
    return 0


def _from_tablet(args: argparse.Namespace, kiosk: Kiosk) -> list[Signature]:
    verifier = kiosk.verifier.get()
    enrolment = GuidedEnrolment(kiosk.settings.policy.references)
    while enrolment.missing:
        for signature in signatures(args, [], enrolment.missing, kiosk.settings.pen):
            try:
                enrolment.offer(verifier, signature)
            except EnrolmentRefused as refusal:
                say(f"One more will be needed: {refusal}")
    return enrolment.references
