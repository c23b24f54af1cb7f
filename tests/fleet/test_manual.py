"""The head-office engineer's worked path, run as docs/branches.md prints it."""

import re
import shlex
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/branches.md"


def test_from_nothing_to_a_first_round_trip(tmp_path, monkeypatch, kiosk_cli, office_cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PENPROOF_STATE", str(tmp_path / "state"))
    (tmp_path / "stick").mkdir()
    commands = re.search(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    said = ""
    for line in commands.replace("/media/PENPROOF", "stick").splitlines():
        program, *words = shlex.split(line, comments=True)
        run = {"penproof": kiosk_cli, "penproof-train": office_cli}[program]
        ran = run(*words[:-2]) if ">" in words else run(*words)
        assert ran.status == 0, ran.err
        if ">" in words:
            Path(words[-1]).write_text(ran.out)
        said += ran.out
    assert "updated to bundle" in said
    assert "north: 0 changes in, 0 out; report; backup" in said
    assert "outstanding: north" in said
    assert said.endswith("nothing needs attention\n")
    assert "north" in Path("fleet.html").read_text()
