import json
from types import SimpleNamespace

import pytest

import edge.commands
import trainer.commands
from edge.policy.lockout import Moment
from edge.store import uptime
from tests.evidence.support import Bank


@pytest.fixture
def bank(tmp_path, state):
    return Bank(tmp_path, state)


@pytest.fixture
def run(state, tmp_path, capsys, monkeypatch):
    """Runs either program in this process, in the test's folder and on its kiosk."""
    monkeypatch.setenv("PENPROOF_STATE", str(state))
    monkeypatch.chdir(tmp_path)
    programs = {"penproof": edge.commands.main, "penproof-train": trainer.commands.main}

    def run(program, *words):
        capsys.readouterr()
        status = programs[program]([*map(str, words)])
        out, err = capsys.readouterr()
        data = json.loads(out) if out and "--json" in words else None
        return SimpleNamespace(status=status, out=out, err=err, data=data)

    return run


@pytest.fixture
def pass_days(monkeypatch):
    """Lets time pass as the kiosk measures it: by the time since it booted."""
    real, passed = uptime.now, []

    def now():
        boot, seconds = real().boot, real().uptime_s
        return Moment(boot, seconds + 86_400 * sum(passed))

    monkeypatch.setattr(uptime, "now", now)
    return passed.append
