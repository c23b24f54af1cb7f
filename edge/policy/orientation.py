"""Tell a mismatch from a file that was read upside down, because screens count y downwards."""

from dataclasses import replace

from edge.template import Template
from edge.verifier import Result, Verifier
from firmware_bridge import Signature, UnusableSignature

ADVICE = "say which way y grows in such files with --y-grows down or --y-grows up"


def check_orientation(
    verifier: Verifier, template: Template, probe: Signature, result: Result
) -> Result:
    """Return the probe's `result`, or raise UnusableSignature if it is a match only upside down.

    The error is not counted as a failure, so it is kept for a probe that would be accepted when
    turned over: a forger learns nothing from it that an accept would not have told him. A near
    miss stays a counted reject and only gains a reason. Call this after the replay check.
    """
    if not probe.may_be_upside_down or result.decision == "accept":
        return result
    turned = verifier.verify(template, probe.upside_down())
    if turned.decision == "accept" and result.decision == "reject":
        raise UnusableSignature(f"the signature fits only upside down; {ADVICE}")
    if turned.decision != "reject" and turned.score > result.score:
        return replace(result, reasons=(f"it fits better upside down; {ADVICE}", *result.reasons))
    return result
