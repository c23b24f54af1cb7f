"""Runs the scenarios against a real kernel, in one boot of a virtual machine."""

import re
import sys
from pathlib import Path

import pytest

from tests.kernel.machine import run_in_virtual_machine
from tests.prerequisites import require_program

pytestmark = pytest.mark.system

ROOT = Path(__file__).parents[2]
# The pads come last, since they start udevd.
FILES = [Path(__file__).with_name(name) for name in ("pen_scenarios.py", "pad_scenarios.py")]
SCENARIOS = [
    name for file in FILES for name in re.findall(r"^def (test_\w+)", file.read_text(), re.M)
]
# No plug-ins and no conftest: every import is slow under emulation.
COMMAND = [
    *("env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "OPENBLAS_NUM_THREADS=1", f"PYTHONPATH={ROOT}"),
    *(sys.executable, "-m", "pytest", "--noconftest", "-p", "no:cacheprovider"),
    *("--color=no", "-rA", "--tb=short", *map(str, FILES)),
]


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    require_program("udevadm")
    return run_in_virtual_machine(COMMAND, ROOT, tmp_path_factory.mktemp("machine"))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_on_a_real_kernel(output, scenario):
    if not re.search(rf"^PASSED \S+::{scenario}\s", output, re.M):
        pytest.fail(output, pytrace=False)
