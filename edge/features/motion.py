"""Time functions of the pen's motion that hold across sizes and tablets."""

import numpy as np

from edge.arrays import Array
from edge.features.normalise import standardise
from edge.features.trajectory import Trajectory, slope

# The columns of `motion_channels`. The first MOTION ones need only the pen's position.
MOTION = 15
SPEED, LOG_SPEED, EFFORT, PRESSURE, PRESSURE_CHANGE = 8, 9, 14, 15, 16
MOVEMENT = slice(2, MOTION)  # those, less the position itself
# These columns are the slopes of those: the heading, both speeds and the pressure.
_CHANGES = np.array([6, 7, 10, 11, PRESSURE_CHANGE])
_CHANGING = np.array([4, 5, SPEED, LOG_SPEED, PRESSURE])

# A slow pen's heading is mostly noise. Adding this to the speed makes it fade there.
SOFTENING = 0.2


def motion_channels(trajectory: Trajectory, softening: float) -> Array:
    """(n, 17), each with zero mean and unit variance; the last two are 0 without pressure."""
    velocity, acceleration = trajectory.velocity, trajectory.acceleration
    speed = trajectory.speed
    softened = speed + softening
    heading = velocity * (1 / softened)
    sideways = 3 * (acceleration * velocity.conj()).imag / speed

    # A row for each channel while they are filled, since numpy writes rows faster than columns.
    rows = np.zeros((MOTION + 2, len(speed)), np.float32)
    vectors = np.array([trajectory.position, velocity, heading])
    rows[0:6:2], rows[1:6:2] = vectors.real, vectors.imag
    rows[SPEED], rows[LOG_SPEED] = speed, np.log(softened)
    rows[12], rows[13] = sideways, sideways / softened
    np.tanh(rows[12:14], out=rows[12:14])
    rows[EFFORT] = np.sqrt(trajectory.effort)
    if trajectory.pressure is not None:
        rows[PRESSURE] = trajectory.pressure
    rows[_CHANGES] = slope(rows.take(_CHANGING, axis=0).T).T
    rows[PRESSURE] *= trajectory.inked
    return standardise(rows.T)
