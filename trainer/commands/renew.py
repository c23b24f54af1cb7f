"""Sign the repository again with a later expiry, leaving its release as it is."""

import argparse

from trainer.commands._office import add_office_arguments, head_office, report_contents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_office_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return report_contents(args, head_office(args).renew())
