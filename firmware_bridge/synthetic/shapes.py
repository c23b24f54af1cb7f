"""What a signature looks like: a chain of arcs between target points, some of them in the air."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator


class Arc(NamedTuple):
    target: complex  # where the arc ends, as x + iy in heights of a small letter
    bend: float  # radians turned on the way, anticlockwise
    inked: bool = True


def draw_shape(rng: Generator) -> list[Arc]:
    """A signature's arcs, starting from the origin."""
    glyphs = (_joined_letter, _printed_character, _flourish)
    # Most people keep to one style, so the mix is lopsided.
    style = rng.dirichlet([0.9, 0.5, 0.3])
    lift_chance = rng.beta(1.2, 1.8)
    length = np.clip(rng.lognormal(np.log(23), 0.4), 11, 70)
    arcs: list[Arc] = []
    left = 0.0
    while len(arcs) < length:
        glyph = glyphs[rng.choice(len(glyphs), p=style)]
        size = rng.lognormal(0 if arcs else 0.45, 0.2)
        first, *rest = (arc._replace(target=left + size * arc.target) for arc in glyph(rng))
        lifted = not arcs or rng.random() < lift_chance
        arcs += [first._replace(inked=not lifted), *rest]
        reach = max(arc.target.real for arc in rest)
        left += (reach - left) * rng.uniform(*((0.1, 0.7) if glyph is _flourish else (0.8, 1.3)))
    if rng.random() < 0.4:
        arcs += _afterthought(rng, left)
    return [arc._replace(target=arc.target - arcs[0].target) for arc in arcs[1:]]


def _joined_letter(rng: Generator) -> Iterator[Arc]:
    """Up and down between the writing lines; a backward step at the top makes a loop."""
    x = 0.0
    yield Arc(complex(0, rng.uniform(0, 1)), rng.normal(0.6, 0.6))
    for _ in range(rng.integers(1, 4)):
        turn = rng.choice([1, -1], p=[0.65, 0.35])
        top = rng.choice([1, 2.3], p=[0.7, 0.3]) * rng.lognormal(0, 0.2)
        bottom = rng.choice([0, -1.5], p=[0.85, 0.15]) + rng.normal(0, 0.15)
        x += rng.normal(0.6, 0.35)
        yield Arc(complex(x, top), turn * rng.normal(1.1, 0.7))
        if rng.random() < 0.3:
            x -= rng.uniform(0.3, 0.8)
            yield Arc(complex(x, top * rng.uniform(0.5, 1)), rng.normal(1.6, 0.6))
        x += rng.normal(0.05, 0.3)
        yield Arc(complex(x, bottom), turn * rng.normal(0.8, 0.7))


def _printed_character(rng: Generator) -> Iterator[Arc]:
    """Short, nearly straight lines that run rightwards or downwards inside a box."""
    lift_chance = rng.uniform(0.2, 0.95)
    lines = rng.integers(2, 6)
    for line in range(lines):
        point = complex(rng.uniform(0, 1.6), 2.4 - 1.6 * line / lines + rng.normal(0, 0.4))
        yield Arc(point, rng.normal(0, 0.7), rng.random() > lift_chance)
        for _ in range(rng.choice([1, 2, 3], p=[0.6, 0.3, 0.1])):
            heading = rng.choice([0.15, -1.57, -2.3, -0.8], p=[0.35, 0.35, 0.2, 0.1])
            point += rng.lognormal(0.1, 0.45) * np.exp(1j * rng.normal(heading, 0.2))
            yield Arc(point, rng.normal(0, 0.5))


def _flourish(rng: Generator) -> Iterator[Arc]:
    """Wide swings to and fro, which overlap into loops."""
    axis = rng.uniform(0, np.pi)
    turn = rng.normal(0, 1.4)
    reach = rng.lognormal(0.3, 0.35)
    for swing in range(rng.integers(3, 7)):
        axis += rng.normal(0, 0.35)
        centre = complex(1 + 0.35 * swing, rng.normal(0.8, 0.3))
        offset = (-1) ** swing * reach * rng.lognormal(0, 0.35) * np.exp(1j * axis)
        yield Arc(centre + offset, rng.normal(turn, 0.6))


def _afterthought(rng: Generator, width: float) -> list[Arc]:
    """A dot, a bar or an underline, added last."""
    start = complex(rng.uniform(0, width), rng.choice([-0.7, 2.2]))
    length = rng.choice([0.15, 1.0, 0.7 * width])
    end = start + length * np.exp(1j * rng.normal(0.1, 0.15))
    return [Arc(start, rng.normal(0, 0.6), inked=False), Arc(end, rng.normal(0, 0.3))]
