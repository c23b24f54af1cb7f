"""What runs in the peers' own environment: `peer_side.py INPUT.npz OUTPUT.npz`."""

import sys
import time

import numpy as np


def series(data):
    return np.split(data["frames"].astype(float), data["ends"][:-1])


def ivector(data):
    """bob.learn.em's extraction, and one iteration of its T-matrix training."""
    from bob.learn.em import GMMMachine, IVectorMachine
    from bob.learn.em.ivector import e_step, m_step

    components, features, rank = data["matrix"].shape
    ubm = GMMMachine(components)
    ubm.weights, ubm.means, ubm.variances = (
        data[name].astype(float) for name in ("weights", "means", "variances")
    )
    machine = IVectorMachine(ubm, rank, update_sigma=False)
    machine.dim_c, machine.dim_d, machine.sigma = components, features, ubm.variances
    machine.T = data["matrix"] * np.sqrt(ubm.variances)[:, :, None]
    ink = series(data)
    start = time.process_time()
    statistics = [ubm.acc_stats(frames) for frames in ink]
    ivectors = [machine.project(each) for each in statistics]
    extracted = time.process_time()
    m_step(machine, e_step(machine, statistics))
    return {"ivectors": ivectors, "seconds": [extracted - start, time.process_time() - extracted]}


if __name__ == "__main__":
    source, target = sys.argv[1:]
    np.savez(target, **ivector(dict(np.load(source))))
