"""Runs scenarios.py against a real kernel: this one if it offers uinput, or else one under QEMU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kernel.machine import run_in_virtual_machine

pytestmark = pytest.mark.system

ROOT = Path(__file__).parents[2]
SCENARIOS = Path(__file__).with_name("scenarios.py")
# No plug-ins and no conftest: every import is slow under emulation.
COMMAND = [
    *("env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "OPENBLAS_NUM_THREADS=1", sys.executable),
    *(
        "-m",
        "pytest",
        "--noconftest",
        "-p",
        "no:cacheprovider",
        "--color=no",
        "-rA",
        str(SCENARIOS),
    ),
]


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    if os.access("/dev/uinput", os.W_OK) and os.geteuid() == 0:
        return subprocess.run(COMMAND, cwd=ROOT, capture_output=True, text=True).stdout
    return run_in_virtual_machine(COMMAND, ROOT, tmp_path_factory.mktemp("machine"))


@pytest.mark.parametrize("scenario", re.findall(r"^def (test_\w+)", SCENARIOS.read_text(), re.M))
def test_on_a_real_kernel(output, scenario):
    if not re.search(rf"^PASSED \S+::{scenario}\s", output, re.M):
        pytest.fail(output, pytrace=False)
