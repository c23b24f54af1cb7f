import os
from pathlib import Path

import pytest
from hypothesis import settings

import edge  # noqa: F401  Turns onnxruntime's telemetry off before any test can import it.
from tests.prerequisites import require

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder with the real corpora and recordings. Mark its tests `system`."""
    folder = Path(os.environ.get("PENPROOF_SHARED", Path(__file__).parents[2] / "shared"))
    require((folder / "corpora").is_dir(), f"no corpora in {folder}; set PENPROOF_SHARED")
    return folder
