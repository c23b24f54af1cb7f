"""Which later signatures stay among a customer's references."""

from collections.abc import Sequence
from typing import TypeVar

from edge.verifier import MAX_REFERENCES

Item = TypeVar("Item")


def with_update(enrolled: Sequence[Item], updates: Sequence[Item], new: Item) -> list[Item]:
    """The updates once `new` has joined. The oldest makes room; enrolled ones always stay."""
    room = MAX_REFERENCES - len(enrolled)
    return [*updates, new][-room:] if room > 0 else []
