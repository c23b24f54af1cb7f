"""A head office with one kiosk, a payment, and a search for whatever can still be read."""

import hashlib
import itertools
from contextlib import suppress

from edge.errors import DamagedRecord
from edge.fleet import updating
from edge.fleet.local_member import open_kiosk
from edge.fleet.sources import Source
from edge.fleet.transfer import export_pack, import_pack
from edge.kiosk.kiosk import Request
from edge.kiosk.receipts import check_receipt
from edge.store.sealing import NONCE_BYTES
from edge.store.store import Store
from rigs.bundles import write_copy
from rigs.kiosks import THRESHOLDS, always, later
from trainer.fleet.keys import Keys
from trainer.fleet.office import HeadOffice

SUMMARY = "Pay Example Joinery Ltd\nDE89 3704 0044 0532 0130 00\nEUR 12,500.00"
DOCUMENT = b"%PDF-1.7 a payment order"
DOCUMENT_SHA256 = hashlib.sha256(DOCUMENT).hexdigest()

_takes = itertools.count()


class Bank:
    """A head office, and a kiosk in its roster that is called north."""

    def __init__(self, folder, state):
        self.folder, self.state = folder, state
        self.office = HeadOffice(folder / "repo", Keys(folder / "keys"))
        self.office.init()
        self.options = [self.office.repo, "--keys", folder / "keys"]
        self._kiosks, self._releases = [], itertools.count(1)
        with Store.open(self.add_kiosk("north", state)) as store:
            self.identity = store.identity

    def add_kiosk(self, name, state=None):
        self._kiosks.append(state := state or self.folder / name)
        updating.trust(state, self.office.repo / "root.json")
        with Store.open(state, create=True) as store:
            self.office.add_member(name, store.identity.public_line())
        self.update()
        return state

    def send(self, sender, receiver):
        with open_kiosk(sender) as one, open_kiosk(receiver) as other:
            export_pack(one, self.folder / "pack", actor="test", overwrite=True)
            import_pack(other, self.folder / "pack", actor="test")

    def release(self, outcome, bundle=None):
        """Send the kiosk a bundle that gives one outcome to all ink, or has these thresholds."""
        name = f"release-{next(self._releases)}"
        thresholds = THRESHOLDS.get(outcome, outcome)
        self.office.publish(write_copy(self.folder / name, bundle, name, thresholds))
        self.update()

    def update(self):
        for state in self._kiosks:
            updating.update(state, Source(self.office.repo))


def payment(transaction="TX-1", customer="ada", **changes):
    terms = {"summary": SUMMARY, "document": DOCUMENT_SHA256} | changes
    return Request(customer, "integrator:core-banking", "tablet", transaction, **terms)


def attempt(kiosk, outcome=None, request=None):
    """Sign with fresh ink, under a bundle that gives `outcome` if one is named."""
    if outcome:
        always(kiosk.state, outcome)
    request = request or payment()
    kiosk.unlock(request.customer, actor="test")
    return kiosk.verify(request, later(next(_takes) % 40))


def claims(kiosk, receipt):
    return check_receipt(receipt, kiosk.store.identity.signing_key.public_key())


class Secrets:
    """The sealed keys of a kiosk's evidence as they lie now, without which none of it opens."""

    def __init__(self, kiosk):
        rows = kiosk.store.database.rows("SELECT sealed FROM evidence_keys")
        self.sealed_keys = [sealed for (sealed,) in rows if any(sealed)]
        self.state, self._sealer = kiosk.state, kiosk.store.sealer
        assert self.sealed_keys

    def keys_left(self):
        """Count those of which any file holds even the key's own encrypted bytes."""
        everything = b"".join(path.read_bytes() for path in self._files())
        return sum(key[NONCE_BYTES:][:16] in everything for key in self.sealed_keys)

    def files_that_open_to(self, content):
        found = []
        for path in self._files():
            data = path.read_bytes()
            with suppress(DamagedRecord):
                data = self._sealer.open_bytes(data, path.name)
            found += [path] * (content in data)
        return found

    def _files(self):
        return [path for path in self.state.rglob("*") if path.is_file()]
