"""Which later signatures stay among a customer's references."""

from collections.abc import Sequence
from typing import TypeVar

from edge.verifier import MAX_REFERENCES

Item = TypeVar("Item")


def with_update(enrolled: Sequence[Item], updates: Sequence[Item], new: Item) -> list[Item]:
    """The updates once `new` has joined. The oldest makes room; enrolled ones always stay."""
    return newest_that_fit(enrolled, [*updates, new])


def newest_that_fit(enrolled: Sequence[object], updates: Sequence[Item]) -> list[Item]:
    """Return the updates that stay, of those given oldest first.

    Merging relies on this keeping the last few by one fixed order, whatever else is among them.
    """
    room = MAX_REFERENCES - len(enrolled)
    return list(updates[-room:]) if room > 0 else []
