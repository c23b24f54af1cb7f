"""The arguments of a command that acts on one customer."""

import argparse
from collections.abc import Mapping

from edge.cli import add_json_option
from edge.commands._state import add_state_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the customer's ID")
    add_state_option(parser)
    add_json_option(parser)


def named_lines(named: Mapping[str, list[str]]) -> list[str]:
    """Return a line for each customer whom an import or a restore has changed."""
    words = {"withdrawn": "enrolled again elsewhere, and missing until a pack brings that"}
    return [f"{words.get(what, what)}: {name}" for what, names in named.items() for name in names]
