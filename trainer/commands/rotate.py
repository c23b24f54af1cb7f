"""Replace one of head office's keys, and revoke the old one.

A kiosk learns of it with its next update, however many rotations it has missed.
"""

import argparse

from edge.store.roster import HEAD_OFFICE
from trainer.commands._office import add_office_arguments, head_office, report_contents
from trainer.fleet.office import ROLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("key", choices=[*ROLES, HEAD_OFFICE], help="the key to replace")
    add_office_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return report_contents(args, head_office(args).rotate(args.key))
