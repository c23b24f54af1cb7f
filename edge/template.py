"""What a bundle makes of a customer's references. It is a cache, and as private as they are."""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from edge.arrays import Arrays
from edge.scoring.personal import PERSONAL
from firmware_bridge import PenproofError

FORMAT = 2

_Packed = tuple[str, tuple[int, ...], bytes]  # an array's type, shape and data


class TemplateError(PenproofError):
    """A template that is damaged or belongs to another bundle. Enrol its references anew."""


class _Stored(msgspec.Struct):
    format: int
    bundle: str
    parts: dict[str, dict[str, _Packed]]
    personal: bytes | None = None  # in format 1, the writer's own graph


@dataclass(frozen=True, eq=False)
class Template:
    bundle: str  # the digest of the bundle that made it
    parts: dict[str, Arrays] = field(repr=False)  # by scorer

    def to_bytes(self) -> bytes:
        """Return the template for storing. The bytes are biometric data, and not encrypted."""
        parts = {
            scorer: {name: (a.dtype.str, a.shape, a.tobytes()) for name, a in arrays.items()}
            for scorer, arrays in self.parts.items()
        }
        return msgspec.msgpack.encode(_Stored(FORMAT, self.bundle, parts))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        """Read what `to_bytes` gave. Raises `TemplateError` if it is damaged or too new."""
        try:
            stored = msgspec.msgpack.decode(data, type=_Stored)
            if stored.format not in (1, FORMAT):
                raise TemplateError(f"the template has format {stored.format}, not {FORMAT}")
            parts = {
                scorer: {
                    name: np.frombuffer(raw, kind).reshape(shape)
                    for name, (kind, shape, raw) in arrays.items()
                }
                for scorer, arrays in stored.parts.items()
            }
            if stored.personal:
                graph = np.frombuffer(stored.personal, np.uint8)
                parts[PERSONAL] = parts.get("ivector", {}) | {"graph": graph}
        except (msgspec.DecodeError, TypeError, ValueError) as error:
            raise TemplateError(f"the template is damaged: {error}") from None
        return cls(stored.bundle, parts)
