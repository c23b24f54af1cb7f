"""A picture of a signature. It keeps the shape and none of the timing."""

import numpy as np

from firmware_bridge.signature import Signature

# The longer side, in the picture's own units, and on paper where the real size is unknown.
SIDE = 1000
SIDE_MM = 80
MARGIN = 20
LINE_WIDTH = 5


def write_svg(signature: Signature) -> bytes:
    points = np.column_stack([signature.x, -signature.y])
    points -= points.min(axis=0)
    extent = points.max() or 1.0
    points = points / extent * SIDE + MARGIN
    width, height = points.max(axis=0) + MARGIN
    mm = (extent if signature.unit == "mm" else SIDE_MM) / SIDE
    pairs = [f"{x:.1f},{y:.1f}" for x, y in points.tolist()]
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * mm:.2f}mm"'
        f' height="{height * mm:.2f}mm" viewBox="0 0 {width:.1f} {height:.1f}" fill="none"'
        f' stroke="#14213d" stroke-width="{LINE_WIDTH}" stroke-linecap="round"'
        ' stroke-linejoin="round">',
        # A line from the first point to itself makes a lone dot show.
        *(f'  <path d="M{pairs[s.start]} L{" ".join(pairs[s])}"/>' for s in signature.strokes),
        "</svg>",
    ]
    return "\n".join([*lines, ""]).encode()
