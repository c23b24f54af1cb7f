import os
from pathlib import Path

import pytest
from hypothesis import settings

# Importing edge turns onnxruntime's telemetry off before any test can import that.
from edge.kiosk.kiosk import Kiosk
from rigs.kiosks import references, request
from tests.prerequisites import require

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder with the real corpora and recordings. Mark its tests `system`."""
    folder = Path(os.environ.get("PENPROOF_SHARED", Path(__file__).parents[2] / "shared"))
    require((folder / "corpora").is_dir(), f"no corpora in {folder}; set PENPROOF_SHARED")
    return folder


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def kiosk(state):
    """With "ada" enrolled, and no fleet."""
    with Kiosk(state, create=True) as kiosk:
        kiosk.enroll(request(), references())
        yield kiosk
