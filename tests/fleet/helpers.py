import sys
from pathlib import Path

from edge import Verifier
from edge.store.ledger import active_bundle

PENPROOF = Path(sys.executable).with_name("penproof")


def served(state):
    """The version of the bundle that a kiosk serves, once that has scored its test vectors."""
    verifier = Verifier.load(active_bundle(state))
    verifier.self_test()
    return verifier.bundle.manifest.version


def assert_refused(ran, reason):
    assert (ran.status, ran.err.count("\n")) == (2, 1), ran.err
    assert reason in ran.err, ran.err
