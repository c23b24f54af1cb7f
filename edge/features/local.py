"""The local features of Zeinali and BabaAli (2018), section 4."""

import numpy as np

from edge.arrays import Array
from edge.features.trajectory import STILL, Trajectory


def derivative(values: Array) -> Array:
    """Change per sample along axis 0, by second-order regression, with the ends held."""
    held = values.take(np.arange(-2, len(values) + 2), axis=0, mode="clip")
    return np.asarray(0.1 * (held[3:-1] - held[1:-3]) + 0.2 * (held[4:] - held[:-4]))


def turning(heading: Array) -> Array:
    """Radians turned per sample, from (n,) complex velocities; free of the jump at 180 degrees."""
    turns = np.angle(heading[1:] * heading[:-1].conj())
    return derivative(np.concatenate([[0], turns.cumsum()]))


def local_features(trajectory: Trajectory) -> Array:
    """(n, 12): x, y, tangent angle, speed, log curvature radius, acceleration; derivatives."""
    velocity = derivative(trajectory.position) + STILL
    speed, turn = np.abs(velocity), turning(velocity)
    features = np.empty((len(speed), 12), np.float32)
    features[:, 0], features[:, 1] = trajectory.position.real, trajectory.position.imag
    features[:, 2], features[:, 3] = np.angle(velocity), speed
    features[:, 4] = np.log((speed + STILL) / (np.abs(turn) + 1e-3))
    features[:, 5] = np.hypot(derivative(speed), speed * turn)
    features[:, 6:] = derivative(features[:, :6])
    features[:, 8] = turn
    return features
