"""The integrator's worked path, run as docs/api.md prints it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from rigs.daemons import PATIENCE_S, Daemon, heard, on_pad, until
from rigs.kiosks import PENPROOF, always, later, references
from tests.prerequisites import require_program

MANUAL = (Path(__file__).parents[2] / "docs/api.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def sign_when_asked(daemon, pad, signature):
    """Play the screen and the customer."""
    for name, kiosk in daemon.events("screen"):
        if name == "state" and kiosk["busy"]:
            session = f"/v1/sessions/{kiosk['session']['id']}"
            if kiosk["session"]["state"] == "signing":
                break
            if question := daemon.teller.get(session)["question"]:
                daemon.screen.post(f"{session}/confirm", {"question": question})
    pad.sign(signature, paced=False)
    heard(pad)
    daemon.screen.post(f"{session}/done")
    daemon.hang_up()


@pytest.mark.system
def test_from_an_enrolment_to_a_checked_receipt(state, pad, tmp_path):
    for program in ("curl", "jq"):
        require_program(program)
    always(state, "accept")
    path = f"{Path(PENPROOF).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PENPROOF_STATE": str(state), "PATH": path, "no_proxy": "*"}
    with Daemon(state, on_pad(pad)) as daemon, (tmp_path / "said").open("w") as said:
        until(lambda: daemon.teller.get("/v1/health")["tablet"]["state"] == "ready")
        script = "".join(blocks("sh")).replace("http://127.0.0.1:8470", daemon.address)
        assert daemon.address in script
        command = ["bash", "-euo", "pipefail", "-c", script]
        shell = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=said)
        try:
            for signature in (*references(), later(0)):
                sign_when_asked(daemon, pad, signature)
            assert shell.wait(3 * PATIENCE_S) == 0
        finally:
            shell.kill()

    enrolled, _, rest = (tmp_path / "said").read_text().partition("\n")
    verified, end = json.JSONDecoder().raw_decode(rest)
    (example,) = map(json.loads, blocks("json"))
    assert enrolled == "enrolled"
    assert (verified["state"], verified["outcome"]["decision"]) == ("done", "accept")
    assert verified["outcome"].keys() == example["outcome"].keys()
    assert "TX-12" in rest[end:]  # among the claims of the checked receipt
