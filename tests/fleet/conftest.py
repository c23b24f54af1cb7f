import json
from types import SimpleNamespace

import pytest

import edge.commands
import trainer.commands
from edge.fleet import updating
from edge.fleet.sources import Source
from rigs.bundles import small_bundle, write_copy
from tests.fleet.bank import Bank
from tests.fleet.branches import Branch
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    """Small bundles whose versions are their names."""
    folder = tmp_path_factory.mktemp("bundles")
    names = ("one", "two", "three")
    return {name: write_copy(folder / name, small_bundle(), version=name) for name in names}


@pytest.fixture
def office(tmp_path):
    office = HeadOffice(tmp_path / "repo", Keys(tmp_path / "keys"))
    office.init()
    return office


@pytest.fixture
def state(tmp_path, office, bundles):
    """A kiosk that trusts `office` and serves bundle one."""
    state = tmp_path / "state"
    updating.trust(state, office.repo / "root.json")
    office.publish(bundles["one"])
    updating.update(state, Source(office.repo))
    return state


def _runner(main, capsys):
    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        facts = json.loads(out) if "--json" in words and out else None
        return SimpleNamespace(status=status, out=out, err=err, facts=facts)

    return run


@pytest.fixture
def kiosk_cli(capsys):
    return _runner(edge.commands.main, capsys)


@pytest.fixture
def office_cli(capsys):
    return _runner(trainer.commands.main, capsys)


@pytest.fixture
def branches(tmp_path, office, kiosk_cli):
    branches = [Branch(tmp_path / name, kiosk_cli) for name in ("north", "south", "east")]
    for branch in branches:
        office.add_member(branch.state.name, branch.identity)
    for branch in branches:
        updating.trust(branch.state, office.repo / "root.json")
        updating.update(branch.state, Source(office.repo))
    return branches


@pytest.fixture
def bank(tmp_path, office, office_cli, branches):
    return Bank(tmp_path, office, office_cli, branches)
