"""Named arrays, which are what models and templates are made of.

A signature's arrays are so small that calling numpy costs more than its arithmetic. The forward
path therefore prefers the leanest calls: `a.dot(b)` to `a @ b`, and ufuncs to their wrappers.
"""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def from_npz(data: bytes) -> Arrays:
    """The arrays of an .npz file. Half precision, which only saves space, is widened."""
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays: Arrays = dict(archive)
    return {
        name: array.astype(np.float32) if array.dtype == np.float16 else array
        for name, array in arrays.items()
    }


def to_npz(**arrays: Any) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def unit(vectors: Array) -> Array:
    """Scaled to length 1 along the last axis."""
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-20)[..., None])


def total(values: Array) -> float:
    """The sum of (n,) values."""
    return float(np.add.reduce(values))
