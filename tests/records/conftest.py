from types import SimpleNamespace

import pytest

from edge.fleet.sources import Source
from edge.fleet.updating import trust, update
from edge.kiosk.kiosk import Kiosk
from rigs.bundles import write_copy
from rigs.kiosks import THRESHOLDS
from tests.fleet.conftest import office  # noqa: F401
from tests.kiosk.conftest import files, penproof  # noqa: F401


@pytest.fixture
def bank(tmp_path, office, penproof):  # noqa: F811
    """Two branches whose bundle accepts any usable ink, so the records decide each outcome."""
    office.publish(write_copy(tmp_path / "lenient", None, "lenient", THRESHOLDS["confident"]))
    with (
        Kiosk(tmp_path / "north", create=True) as north,
        Kiosk(tmp_path / "south", create=True) as south,
    ):
        for each in (north, south):
            office.add_member(each.state.name, each.store.identity.public_line())
        for each in (north, south):
            trust(each.state, office.repo / "root.json")
            update(each.state, Source(office.repo))

        def run(at, *words):
            return penproof(*words, "--state", getattr(at, "state", at))

        def export(sender):
            pack = tmp_path / f"{len(list(tmp_path.glob('*.pack')))}.pack"
            assert run(sender, "export", pack).status == 0
            return pack

        def send(sender, receiver):
            return run(receiver, "import", export(sender), "--json").data

        yield SimpleNamespace(north=north, south=south, run=run, export=export, send=send)
