"""Time functions of the pen's motion that hold across sizes and tablets."""

import numpy as np

from edge.arrays import Array
from edge.features.normalise import standardise
from edge.features.trajectory import Trajectory, slope

# The columns of `motion_channels`. The first MOTION ones need only the pen's position.
MOTION = 15
SPEED, LOG_SPEED, EFFORT, PRESSURE, PRESSURE_CHANGE = 8, 9, 14, 15, 16

# A slow pen's heading is mostly noise. Adding this to the speed makes it fade there.
SOFTENING = 0.2


def motion_channels(trajectory: Trajectory, softening: float) -> Array:
    """(n, 17), each with zero mean and unit variance; the last two are 0 without pressure."""
    velocity, acceleration = trajectory.velocity, trajectory.acceleration
    speed = np.abs(velocity)
    softened = speed + softening
    heading = velocity / softened
    sideways = 3 * (acceleration * velocity.conj()).imag / speed

    channels = np.zeros((len(speed), MOTION + 2), np.float32)
    pairs = np.stack([trajectory.position, velocity, heading, slope(heading)], axis=1)
    channels[:, :8] = pairs.view(np.float64)
    channels[:, SPEED], channels[:, LOG_SPEED] = speed, np.log(softened)
    channels[:, 10:12] = slope(channels[:, 8:10])
    channels[:, 12], channels[:, 13] = np.tanh(sideways), np.tanh(sideways / softened)
    channels[:, EFFORT] = np.sqrt(np.abs(acceleration))
    if trajectory.pressure is not None:
        channels[:, PRESSURE] = trajectory.pressure * trajectory.inked
        channels[:, PRESSURE_CHANGE] = slope(trajectory.pressure)
    return standardise(channels)
