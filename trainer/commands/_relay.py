"""What the commands that open head office's own copy of the customers share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.commands._state import operator
from edge.errors import FleetError
from edge.fleet.layout import read_contents
from edge.fleet.local_member import LocalMember
from edge.store.database import BUSY_TIMEOUT_S
from edge.store.files import make_private_folder
from edge.store.folder import has_had_store, holding
from edge.store.store import Store
from trainer.commands._office import given_keys
from trainer.fleet.office import HeadOffice
from trainer.fleet.relay import Relay


def add_store_arguments(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "--keys", metavar="DIR", type=Path, required=required, help="the folder of private keys"
    )
    parser.add_argument(
        "--office",
        metavar="DIR",
        type=Path,
        help="head office's customers, reports and backups (default: `office` in the keys' folder)",
    )


def add_relay_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo", metavar="REPO", type=Path, help="the repository's folder")
    add_store_arguments(parser)


def office_store(args: argparse.Namespace) -> Store:
    """Open head office's store, to read it. Raises FleetError if there is none."""
    if not Store.exists(folder := _folder(args)):
        raise FleetError(f"{folder} holds no customers: they come with `penproof-train sync`")
    return Store.open(folder, key=given_keys(args).store_key(create=False))


@contextmanager
def open_relay(args: argparse.Namespace) -> Iterator[Relay]:
    """Open head office's store, and make it the first time."""
    keys, folder = given_keys(args), _folder(args)
    if folder.resolve().is_relative_to(args.repo.resolve()):
        raise FleetError("--office must be outside the repository, which is public")
    (identity, *earlier), roster = HeadOffice(args.repo, keys).receiving_keys()
    make_private_folder(folder)
    with holding(folder, "key", "another command is making the store's key", BUSY_TIMEOUT_S):
        key = keys.store_key(create=not Store.exists(folder))
    if has_had_store(folder) and not Store.exists(folder):
        raise FleetError(f"{folder} has lost its store: move the folder away, and sync refills it")
    with Store.open(folder, create=True, key=key) as store:
        office = LocalMember(store, identity, roster)
        yield Relay(office, earlier, read_contents(args.repo).version, operator())


def _folder(args: argparse.Namespace) -> Path:
    return Path(args.office or args.keys / "office")
