"""What a bundle makes of a customer's references. It is a cache, and as private as they are."""

from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np

from edge.arrays import Arrays
from edge.scoring.graph import Graph
from firmware_bridge import PenproofError

FORMAT = 1

_Packed = tuple[str, tuple[int, ...], bytes]  # an array's type, shape and data


class TemplateError(PenproofError):
    """A template that is damaged or belongs to another bundle. Enrol its references anew."""


class _Stored(msgspec.Struct):
    format: int
    bundle: str
    parts: dict[str, dict[str, _Packed]]
    personal: bytes | None = None


@dataclass(frozen=True, eq=False)
class Template:
    bundle: str  # the digest of the bundle that made it
    parts: dict[str, Arrays] = field(repr=False)  # by scorer
    personal: bytes | None = field(default=None, repr=False)  # the writer's own ONNX graph

    @cached_property
    def graph(self) -> Graph | None:
        return None if self.personal is None else Graph(self.personal)

    def to_bytes(self) -> bytes:
        parts = {
            scorer: {name: (a.dtype.str, a.shape, a.tobytes()) for name, a in arrays.items()}
            for scorer, arrays in self.parts.items()
        }
        return msgspec.msgpack.encode(_Stored(FORMAT, self.bundle, parts, self.personal))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        try:
            stored = msgspec.msgpack.decode(data, type=_Stored)
            if stored.format != FORMAT:
                raise TemplateError(f"the template has format {stored.format}, not {FORMAT}")
            parts = {
                scorer: {
                    name: np.frombuffer(raw, kind).reshape(shape)
                    for name, (kind, shape, raw) in arrays.items()
                }
                for scorer, arrays in stored.parts.items()
            }
        except (msgspec.DecodeError, TypeError, ValueError) as error:
            raise TemplateError(f"the template is damaged: {error}") from None
        return cls(stored.bundle, parts, stored.personal)
