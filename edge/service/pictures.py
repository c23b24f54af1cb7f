"""Signatures as the console draws them."""

from typing import Literal, get_args

import numpy as np
from msgspec import Struct

from edge.policy.records import Enrolment
from edge.scoring.differences import NOTABLE, Differences
from firmware_bridge import Signature

PICTURE_POINTS = 2000  # more than a screen can tell apart

PictureRole = Literal["enrolled", "update", "referred"]
MarkKind = Literal["shape", "speed", "pressure"]


class Picture(Struct):
    """Enough of a signature to draw it: strokes of [seconds, x, y], with y upwards."""

    role: PictureRole
    strokes: list[list[tuple[float, float, float]]]


class MarkedSpan(Struct):
    """A span of a picture's seconds in which the signature differs notably from the references."""

    kind: MarkKind
    start_s: float
    end_s: float


def marks(signature: Signature, differences: Differences | None) -> list[MarkedSpan]:
    seconds = (signature.t - signature.t[0]).tolist()
    return [
        MarkedSpan(kind, seconds[stretch.start], seconds[stretch.stop - 1])
        for kind in get_args(MarkKind)
        for stretch in (differences.stretches if differences else ())
        if (getattr(stretch, kind) or 0) >= NOTABLE
    ]


def picture(role: PictureRole, signature: Signature) -> Picture:
    points = np.column_stack([signature.t - signature.t[0], signature.x, signature.y])
    step = 1 + len(signature) // PICTURE_POINTS
    return Picture(role, [points[stroke][::step].tolist() for stroke in signature.strokes])


def reference_pictures(enrolment: Enrolment) -> list[Picture]:
    """Draw an enrolment's references, and then the signatures that have joined them."""
    return [
        picture("enrolled" if index < len(enrolment.references) else "update", signature)
        for index, signature in enumerate(enrolment.signatures())
    ]
