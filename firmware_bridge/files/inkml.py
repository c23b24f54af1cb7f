"""W3C InkML. Its y grows downwards."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError, tostring

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from firmware_bridge.channels import unit_pressure
from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import MAX_ROWS, MAX_STROKES, is_number, limit, starts_of
from firmware_bridge.files.inkml_traces import trace_points
from firmware_bridge.files.timing import end_to_end, sample_times
from firmware_bridge.signature import Floats, Signature

NAMESPACE = "http://www.w3.org/2003/InkML"
XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
DEVICE_NOTE = "deviceModel"
MAX_DEPTH = 32
MAX_CHANNELS = 64
MM_PER = {
    "m": 1000,
    "cm": 10,
    "mm": 1,
    "in": 25.4,
    "pt": 25.4 / 72,
    "pc": 25.4 / 6,
    "himetric": 0.01,
}
SECONDS_PER = {"s": 1, "ms": 0.001}
DEGREES_PER = {"deg": 1, "rad": 180 / np.pi}


@dataclass(frozen=True)
class Channel:
    unit: str = ""
    scale: float = 1.0  # From a trace's numbers to `unit`.
    maximum: float | None = None


@dataclass(frozen=True)
class Layout:
    """What a context says about the traces that use it."""

    channels: dict[str, Channel] = field(default_factory=lambda: dict.fromkeys("XY", Channel()))
    optional: int = 0
    rate_hz: float | None = None


def read_inkml(text: str, rate_hz: float | None) -> Signature:
    limit(text.count("<"), 4 * MAX_STROKES, "tags")
    limit(text.count(","), MAX_ROWS, "points")
    try:
        root = fromstring(text)
    except (ParseError, DefusedXmlException) as error:
        raise UnusableSignature(f"not readable XML: {error}") from None
    if _tag(root) != "ink":
        raise UnusableSignature(f"not InkML: the root element is <{_tag(root)[:20]}>, not <ink>")
    traces = [
        (trace, layout, points)
        for trace, layout in _Document(root).traces(root, Layout(), 0)
        if len(points := trace_points(trace.text or "", len(layout.channels), layout.optional))
    ]
    lengths = [len(points) for *_, points in traces]
    starts = starts_of(lengths)
    layout = traces[0][1]
    if any(other.channels != layout.channels for _, other, _ in traces):
        raise UnusableSignature("the traces come from devices with different channels")
    columns = dict(zip(layout.channels, np.concatenate([p for *_, p in traces]).T, strict=True))

    def converted(name: str, units: dict[str, float], default: float) -> Floats:
        channel = layout.channels[name]
        return np.asarray(columns[name] * channel.scale * units.get(channel.unit, default))

    stamps = converted("T", SECONDS_PER, 0.001) if "T" in columns else None
    if stamps is not None and stamps.any() and not stamps[starts].any():
        # Each trace counts from its own start.
        offsets_ms = [_number(trace, "timeOffset") or 0 for trace, *_ in traces]
        placed = stamps + np.repeat(offsets_ms, lengths) / 1000
        stamps = placed if any(offsets_ms) else end_to_end(stamps, starts)
    x, y = converted("X", MM_PER, 1), -converted("Y", MM_PER, 1)
    t = sample_times(stamps, x, y, starts, rate_hz or layout.rate_hz)
    in_mm = all(layout.channels[name].unit in MM_PER for name in "XY")
    pressure = tilt = None
    if "F" in columns:
        pressure = unit_pressure(columns["F"], layout.channels["F"].maximum or None)
    if "OTx" in columns and "OTy" in columns:
        tilt = np.column_stack(
            [converted("OTx", DEGREES_PER, 1), -converted("OTy", DEGREES_PER, 1)]
        )
    device = root.findtext(f"{{*}}annotation[@type='{DEVICE_NOTE}']") or None
    return Signature(t, x, y, starts, "mm" if in_mm else "device", pressure, tilt, device=device)


class _Document:
    def __init__(self, root: Element) -> None:
        self._by_id = {name: e for e in root.iter() if (name := e.get(XML_ID) or e.get("id"))}
        self._layouts: dict[Element, Layout | None] = {}

    def traces(
        self, parent: Element, layout: Layout, depth: int
    ) -> Iterator[tuple[Element, Layout]]:
        """The pen-down traces in order. A context among them holds for those that follow."""
        for element in parent:
            tag, own = _tag(element), self._layout(element, depth + 1) or layout
            if tag in ("context", "traceFormat", "inkSource"):
                layout = own
            elif tag == "traceGroup":
                yield from self.traces(element, own, depth + 1)
            elif tag == "trace" and element.get("type") != "penUp":
                yield element, own

    def _layout(self, element: Element, depth: int) -> Layout | None:
        """The layout that an element holds or refers to."""
        if depth > MAX_DEPTH:
            raise UnusableSignature(f"groups or contexts nest more than {MAX_DEPTH} deep")
        if element not in self._layouts:
            self._layouts[element] = self._find_layout(element, depth)
        return self._layouts[element]

    def _find_layout(self, element: Element, depth: int) -> Layout | None:
        if _tag(element) == "traceFormat":
            return _layout_of(element, element)
        if _tag(element) == "inkSource":
            trace_format = element.find("{*}traceFormat")
            return None if trace_format is None else _layout_of(trace_format, element)
        for part in ("traceFormat", "inkSource", "context"):
            target = self._by_id.get(element.get(f"{part}Ref", "").removeprefix("#"))
            if target is None and _tag(element) == "context":
                target = element.find(f"{{*}}{part}")
            if target is not None and (layout := self._layout(target, depth + 1)):
                return layout
        return None


def _layout_of(trace_format: Element, source: Element) -> Layout:
    resolutions = {
        fact.get("channel"): fact
        for fact in source.iterfind(".//{*}channelProperty[@name='resolution']")
    }
    channels = {
        element.get("name", ""): _channel(element, resolutions.get(element.get("name")))
        for element in trace_format.iterfind("{*}channel")
    }
    if not {"X", "Y"} <= channels.keys() or len(channels) > MAX_CHANNELS:
        raise UnusableSignature(f"a traceFormat needs X and Y, and {MAX_CHANNELS} channels at most")
    optional = len(trace_format.findall("{*}intermittentChannels/{*}channel"))
    rate = source.find("{*}sampleRate")
    return Layout(channels, optional, None if rate is None else _number(rate, "value"))


def _channel(element: Element, resolution: Element | None) -> Channel:
    unit = element.get("units", "")
    scale = -1.0 if element.get("orientation") == "-ve" else 1.0
    # Whole numbers count steps of the resolution, such as 1000 in "1/cm".
    if resolution is not None and element.get("type") == "integer":
        scale /= _number(resolution, "value") or 1
        unit = resolution.get("units", unit).removeprefix("1/")
    return Channel(unit, scale, _number(element, "max"))


def _number(element: Element, attribute: str) -> float | None:
    text = element.get(attribute)
    if text is not None and not is_number(text):
        raise UnusableSignature(f"{attribute} of <{_tag(element)}> is not a number")
    return None if text is None else float(text)


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _device_annotation(device: str) -> str:
    note = Element("annotation", type=DEVICE_NOTE)
    note.text = device
    return f"  {tostring(note, 'unicode')}"


def write_inkml(signature: Signature) -> bytes:
    """Return the signature as a W3C InkML document in UTF-8, to six decimal places."""
    length = f'units="{"mm" if signature.unit == "mm" else "dev"}"'
    channels = [
        ("X", length, signature.x),
        ("Y", length, -signature.y),
        ("T", 'units="ms" respectTo="#start"', (signature.t - signature.t[0]) * 1000),
    ]
    if signature.pressure is not None:
        channels.append(("F", 'min="0" max="1"', signature.pressure))
    if signature.tilt is not None:
        channels.append(("OTx", 'units="deg"', signature.tilt[:, 0]))
        channels.append(("OTy", 'units="deg"', -signature.tilt[:, 1]))
    table = np.column_stack([values for *_, values in channels]).tolist()
    points = [" ".join(f"{value:z.6f}".rstrip("0").rstrip(".") for value in row) for row in table]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<ink xmlns="{NAMESPACE}">',
        '  <definitions><timestamp xml:id="start" time="0"/></definitions>',
        *([] if signature.device is None else [_device_annotation(signature.device)]),
        "  <context><traceFormat>",
        *(f'    <channel name="{name}" type="decimal" {facts}/>' for name, facts, _ in channels),
        "  </traceFormat></context>",
        *(f"  <trace>{', '.join(points[stroke])}</trace>" for stroke in signature.strokes),
        "</ink>",
    ]
    return "\n".join([*lines, ""]).encode()
