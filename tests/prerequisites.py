import os
import shutil

import pytest


def require(present, reason):
    """Skip a test whose prerequisite is missing; in CI, fail it."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require_program(name):
    path = shutil.which(name)
    require(path, f"{name} is not installed")
    return path
