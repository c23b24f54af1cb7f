"""The rule for a customer whom both a pack and the kiosk know. It never asks a clock.

The record that has seen more erasures wins, and then the one that has seen more enrolments. If two
different enrolments are level, each kiosk keeps its own and reports a conflict.
"""

from typing import Literal

from edge.policy.records import Customer, Erasure, Stamp

Verdict = Literal["added", "replaced", "given_model", "unchanged", "conflict", "barred"]


def erases(erasure: Erasure, enrolment: Stamp) -> bool:
    return enrolment.erasures < erasure.stamp.erasures


def judge(
    offered: Customer, held: Customer | None, erasure: Erasure | None, bundle: str
) -> Verdict:
    """What to do with `offered` on a kiosk that serves the bundle with the digest `bundle`."""
    if erasure and erases(erasure, offered.stamp):
        return "barred"
    if held is None:
        return "added"
    if _rank(offered) > _rank(held):
        return "replaced"
    if offered.references == held.references:
        return "given_model" if _use(offered, bundle) > _use(held, bundle) else "unchanged"
    return "conflict" if _rank(offered) == _rank(held) else "unchanged"


def _rank(customer: Customer) -> tuple[int, int]:
    return customer.stamp.erasures, customer.stamp.generation


def _use(customer: Customer, bundle: str) -> int:
    """A model for the bundle now served is worth more than another's, and that more than none."""
    return 1 + (customer.personal.bundle == bundle) if customer.personal else 0
