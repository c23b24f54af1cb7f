"""`serve` and a key that lies beside the store."""

import pytest

from rigs.daemons import Daemon

PAD = '[pen]\ndevice = "topaz:/dev/no-such-port"'


@pytest.mark.parametrize(
    ("settings", "state"), [(PAD, "not-permitted"), (f'key_file = "store.key"\n{PAD}', "unplugged")]
)
def test_a_tablet_is_looked_for_only_if_the_keys_place_was_chosen(tmp_path, settings, state):
    with Daemon(tmp_path / "state", settings) as daemon:
        health = daemon.teller.get("/v1/health")
    assert health["tablet"]["state"] == state
    assert ("beside the store" in " ".join(health["problems"])) == (state == "not-permitted")
