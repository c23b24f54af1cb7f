"""What the commands that sign the repository share."""

import argparse
import getpass
import os
import sys
from pathlib import Path

from edge.bundle import STARTER
from edge.cli import add_json_option, report
from edge.errors import FleetError
from edge.fleet.layout import Contents
from edge.fleet.trust import fingerprint
from trainer.fleet.keys import Keys
from trainer.fleet.office import VALID_DAYS, HeadOffice

PASSPHRASE_VARIABLE = "PENPROOF_PASSPHRASE"


def add_office_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo", metavar="REPO", type=Path, help="the repository's folder")
    parser.add_argument(
        "--keys", metavar="DIR", type=Path, required=True, help="the folder of private keys"
    )
    parser.add_argument(
        "--valid-days",
        metavar="N",
        type=int,
        default=VALID_DAYS,
        help="days until kiosks refuse this version as expired (default %(default)s)",
    )
    add_json_option(parser)


def bundle_folder(text: str) -> Path:
    return STARTER if text == "starter" and not Path(text).exists() else Path(text)


def given_keys(args: argparse.Namespace, *, new_passphrase: bool = False) -> Keys:
    return Keys(args.keys, lambda: _passphrase(confirm=new_passphrase))


def head_office(args: argparse.Namespace, *, new_passphrase: bool = False) -> HeadOffice:
    return HeadOffice(args.repo, given_keys(args, new_passphrase=new_passphrase), args.valid_days)


def report_contents(args: argparse.Namespace, contents: Contents) -> int:
    release = contents.release
    facts = {
        "repository_version": contents.version,
        "release": release.number if release else None,
        "bundle_version": release.bundle_version if release else None,
        "members": len(contents.roster.current),
        "expires": f"{contents.expires:%Y-%m-%d}",
        "root_fingerprint": fingerprint(contents.root),
    }
    report(args, facts)
    return 0


def _passphrase(confirm: bool) -> str:
    if given := os.environ.get(PASSPHRASE_VARIABLE):
        return given
    if not sys.stdin.isatty():
        raise FleetError(
            f"the keys need a passphrase: use a terminal, or set {PASSPHRASE_VARIABLE}"
        )
    typed = getpass.getpass("Passphrase for the keys: ")
    if not typed or (confirm and getpass.getpass("Once more: ") != typed):
        raise FleetError("the passphrase is empty, or was not typed the same twice")
    return typed
