"""Erase a customer for good: references, referred ink, evidence, and their name in the audit log.

It prints a signed confirmation, which names any evidence that a legal hold still keeps.
"""

import argparse

from edge.cli import report_done
from edge.commands._customer import add_arguments as add_arguments
from edge.commands._state import operator
from edge.kiosk.kiosk import Kiosk
from edge.kiosk.privacy import ErasureConfirmation, confirm_erasure


def run(args: argparse.Namespace) -> int:
    with Kiosk(args.state) as kiosk:
        kiosk.erase(args.id, actor=operator())
        confirmation = confirm_erasure(kiosk.store, args.id)
    facts = {"erased": args.id, "held": confirmation.held, "receipt": confirmation.receipt}
    text = f"{describe_erasure(confirmation)}\nsigned confirmation: {confirmation.receipt}"
    report_done(args, facts, text)
    return 0


def describe_erasure(confirmation: ErasureConfirmation) -> str:
    held = ", ".join(confirmation.held)
    but = f", but a legal hold keeps the evidence of {held}" if held else ""
    return f"erased {confirmation.customer}{but}"
