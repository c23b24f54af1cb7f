"""What the code imports, what the project declares, and what the package locks must agree."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from deploy.build import PROJECT, SHIPPED, WHEELS_LOCK

DECLARED = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
KIOSK = DECLARED["dependencies"]
EXTRAS = DECLARED["optional-dependencies"]
HEAD_OFFICE = KIOSK + EXTRAS["trainer"] + EXTRAS["cluster"]
OURS = {"benchmarks", "deploy", "edge", "firmware_bridge", "rigs", "tests", "trainer"}


def imported_by(folder):
    for path in (PROJECT / folder).rglob("*.py"):
        if "peer_side" in path.name:  # This runs among the peers, in an environment of its own.
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((alias.name.partition(".")[0], path) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0], path


@pytest.fixture(scope="module")
def providers():
    return packages_distributions()


@pytest.mark.parametrize(
    ("folder", "declared"),
    [
        *((folder, KIOSK) for folder in SHIPPED),
        ("trainer", HEAD_OFFICE),
        *(
            (folder, HEAD_OFFICE + EXTRAS["dev"])
            for folder in ("benchmarks", "deploy", "rigs", "tests")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_import_is_a_declared_dependency(folder, declared, providers):
    names = {canonicalize_name(Requirement(line).name) for line in declared}
    undeclared = {
        module: path
        for module, path in imported_by(folder)
        if module not in OURS | sys.stdlib_module_names
        and not names & set(map(canonicalize_name, providers.get(module, [module])))
    }
    assert not undeclared


def test_the_lock_holds_each_dependency_with_hashes_and_no_host():
    text = WHEELS_LOCK.read_text()
    entry = r"(\S+)==(\S+)(?: \\\n +--hash=sha256:[0-9a-f]{64})+\n"
    assert re.sub(entry, "", text) == ""
    locked = dict(re.findall(entry, text))
    for needed in map(Requirement, KIOSK):
        if needed.name != "evdev":  # Debian's build is locked beside the wheels.
            version = locked.get(canonicalize_name(needed.name))
            assert version and version in needed.specifier, f"{needed}: run python -m deploy.lock"
