import json
from types import SimpleNamespace

import pytest

import edge.commands
from edge.kiosk.kiosk import Kiosk
from firmware_bridge import write_signature
from firmware_bridge.simulation import SimulatedPad
from tests.kiosk.support import later, references, request


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def kiosk(state):
    """With "ada" enrolled."""
    with Kiosk(state, create=True) as kiosk:
        kiosk.enroll(request(), references())
        yield kiosk


@pytest.fixture
def pad():
    with SimulatedPad("line") as pad:
        yield pad


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The references and eight later signatures, as files."""
    folder = tmp_path_factory.mktemp("ink")
    paths = [folder / f"{number}.csv" for number in range(13)]
    for path, signature in zip(paths, [*references(), *map(later, range(8))], strict=True):
        write_signature(signature, path)
    return SimpleNamespace(references=paths[:5], later=paths[5:])


@pytest.fixture
def penproof(state, capsys, monkeypatch):
    """Runs a command in this process, on the test's state folder."""
    monkeypatch.setenv("PENPROOF_STATE", str(state))

    def run(*words):
        status = edge.commands.main([*map(str, words)])
        out, err = capsys.readouterr()
        data = json.loads(out) if out and "--json" in words else None
        return SimpleNamespace(status=status, out=out, err=err, data=data)

    return run
