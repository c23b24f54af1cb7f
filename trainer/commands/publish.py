"""Sign a bundle as the repository's next release.

To roll a fleet back, publish the old bundle again.
"""

import argparse

from trainer.commands._office import (
    add_office_arguments,
    bundle_folder,
    head_office,
    report_contents,
)
from trainer.release_check import check_not_worse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bundle", metavar="BUNDLE", type=bundle_folder, help="a bundle's folder, or `starter`"
    )
    parser.add_argument(
        "--allow-worse",
        action="store_true",
        help="even if its recorded figures are clearly worse than the current release's",
    )
    add_office_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if not args.allow_worse:
        check_not_worse(args.bundle, args.repo)
    return report_contents(args, head_office(args).publish(args.bundle))
