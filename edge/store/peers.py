"""What this store knows of each member that it exchanges changes with."""

from contextlib import suppress

from msgspec import Struct

from edge.errors import DamagedRecord
from edge.policy.acknowledgements import Peer
from edge.store.database import Database
from edge.store.sealing import SealedTable, Sealer


class LastPack(Struct, frozen=True):
    """The last pack of changes that was written in full for head office."""

    time: str
    change: int


class Peers:
    def __init__(self, database: Database, sealer: Sealer) -> None:
        self._table = SealedTable(database, sealer, "peer", Peer)
        self._last_pack = SealedTable(database, sealer, "last pack for head office", LastPack)

    def last_pack(self) -> LastPack | None:
        with suppress(DamagedRecord):
            return self._last_pack.get()
        return None

    def note_last_pack(self, pack: LastPack) -> None:
        self._last_pack.put(pack)

    def get(self, peer_name: str) -> Peer:
        with suppress(DamagedRecord):  # starting again only means that everything is sent
            return self._table.get(peer_name) or Peer()
        return Peer()

    def put(self, peer_name: str, peer: Peer) -> None:
        if peer != self.get(peer_name):
            self._table.put(peer, peer_name)
