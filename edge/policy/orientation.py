"""Tell a mismatch from a file that was read upside down, because screens count y downwards."""

from edge.verifier import Result
from firmware_bridge import UnusableSignature

ADVICE = "say which way y grows in such files with --y-grows down or --y-grows up"


def orientation_reasons(as_read: Result, turned_over: Result) -> tuple[str, ...]:
    """Return what to add to the reasons of a probe that was not accepted as it was read.

    Raises UnusableSignature, in place of a reject, if it would be accepted when turned over. That
    error is not counted as a failure, so a near miss must not get it: a forger could then try for
    nothing. As it is, he learns only what an accept would have told him.
    """
    if as_read.decision == "reject" and turned_over.decision == "accept":
        raise UnusableSignature(f"the signature fits only upside down; {ADVICE}")
    if turned_over.decision != "reject" and turned_over.score > as_read.score:
        return (f"it fits better upside down; {ADVICE}",)
    return ()
