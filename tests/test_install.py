"""The plain install, as a user gets it, far from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.system
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_enrols_and_verifies(tmp_path, shared, source):
    def run(*command, check=True):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)  # by way of the sdist
        [target] = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", "env")
    programs = tmp_path / "env" / "bin"
    run(programs / "pip", "install", "--no-compile", target)
    installed = {
        each["name"] for each in json.loads(run(programs / "pip", "list", "--format=json").stdout)
    }
    assert not installed & {"scikit-learn", "matplotlib", "scipy"}
    refusal = run(programs / "penproof-train", "--help", check=False)
    assert (refusal.returncode, "[trainer] extra" in refusal.stderr) == (2, True)

    # As on macOS and Windows, where there is no evdev.
    run(programs / "pip", "uninstall", "--yes", "evdev")
    files = [shared / f"corpora/svc2004/Task2/U2S{number}.TXT" for number in range(1, 7)]
    run(programs / "penproof", "enroll", "customer", *files[:5], "--state", "state")
    result = run(
        programs / "penproof", "verify", "customer", files[5], "--state", "state", "--json"
    )
    assert json.loads(result.stdout)["decision"] == "accept"
