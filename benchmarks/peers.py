"""Install the peers in an environment of their own, since their libraries clash with ours."""

import importlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import numpy as np

from edge.features.local import local_features
from edge.features.normalise import standardise
from edge.features.trajectory import TrajectorySettings, trajectory_of

ROOT = Path(__file__).parents[1]
CORPORA = Path(os.environ.get("PENPROOF_SHARED", ROOT.parent / "shared")) / "corpora"
ENVIRONMENT = ROOT / "build" / "peers"
REQUIREMENTS = ["bob.learn.em==3.3.1", "dtaidistance==2.5.1", "scikit-learn<1.6"]


def channels(signature):
    """Twelve channels at 100 Hz. Lifts add no samples, so a peer gets the shortest series."""
    trajectory = trajectory_of(signature, TrajectorySettings(max_lift_s=0.01))
    return standardise(local_features(trajectory)).astype(float)


def installed():
    """Return the peers' Python, after installing them if this is the first time."""
    python, ready = ENVIRONMENT / "bin" / "python", ENVIRONMENT / "ready"
    if not ready.exists():
        venv.create(ENVIRONMENT, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
        ready.touch()
    return python


def dtw_distance():
    """Return dtaidistance's C distance. It needs only numpy, so it can run in this process."""
    installed()
    sys.path += map(str, ENVIRONMENT.glob("lib/python*/site-packages"))
    return importlib.import_module("dtaidistance.dtw_ndim").distance_fast


def run_bob(series, **arrays):
    """Run `peer_side.py` on these frames and this model."""
    python = installed()
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.npz"), Path(folder, "out.npz")
        ends = np.cumsum([len(each) for each in series])
        np.savez(source, frames=np.concatenate(series), ends=ends, **arrays)
        subprocess.run(
            [python, "-IWignore", Path(__file__).with_name("peer_side.py"), source, target],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            check=True,
        )
        return dict(np.load(target))
