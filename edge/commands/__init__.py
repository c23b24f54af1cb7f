"""Verify handwritten signatures on this kiosk."""

from collections.abc import Sequence

from edge.cli import dispatch


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch("penproof", __name__, argv)
