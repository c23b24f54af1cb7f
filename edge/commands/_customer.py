"""The arguments of a command that acts on one customer."""

import argparse

from edge.cli import add_json_option
from edge.commands._state import add_state_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the customer's ID")
    add_state_option(parser)
    add_json_option(parser)
