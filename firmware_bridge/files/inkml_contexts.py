"""What an InkML document's contexts say about its traces: channels, units, rate and clock."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from xml.etree.ElementTree import Element

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files.columns import is_number

XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
MAX_DEPTH = 32
MAX_CHANNELS = 64


@dataclass(frozen=True)
class Channel:
    unit: str = ""
    scale: float = 1.0  # From a trace's numbers to `unit`.
    maximum: float | None = None


@dataclass(frozen=True)
class TraceFormat:
    channels: dict[str, Channel] = field(default_factory=lambda: dict.fromkeys("XY", Channel()))
    intermittent: tuple[str, ...] = ()  # channels that may follow the others in a point
    rate_hz: float | None = None


@dataclass(frozen=True)
class Context:
    format: TraceFormat = field(default_factory=TraceFormat)
    origin_ms: float = 0.0  # what a trace's timeOffset counts from


class InkmlDocument:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._by_id = {name: e for e in root.iter() if (name := e.get(XML_ID) or e.get("id"))}
        self._formats: dict[Element, TraceFormat | None] = {}
        self._origins: dict[Element, float | None] = {}

    def traces(self) -> Iterator[tuple[Element, Context]]:
        """The traces in the document's order. A context among them holds for those that follow."""
        return self._traces(self._root, Context(), 1)

    def referred(self, element: Element, attribute: str) -> Element | None:
        return self._by_id.get(element.get(attribute, "").removeprefix("#"))

    def _traces(
        self, parent: Element, context: Context, depth: int
    ) -> Iterator[tuple[Element, Context]]:
        for element in parent:
            own = replace(context, format=self._format(element, depth) or context.format)
            if (origin := self._origin_ms(element, depth)) is not None:
                own = replace(own, origin_ms=origin)
            if tag(element) in ("context", "traceFormat", "inkSource"):
                context = own
            elif tag(element) == "traceGroup":
                yield from self._traces(element, own, depth + 1)
            elif tag(element) == "trace":
                yield element, own

    def _part(self, element: Element, name: str) -> Element | None:
        """A part that an element refers to, or that a context holds."""
        part = self.referred(element, f"{name}Ref")
        if part is None and tag(element) == "context":
            return element.find(f"{{*}}{name}")
        return part

    def _format(self, element: Element, depth: int) -> TraceFormat | None:
        _check_depth(depth)
        if element not in self._formats:
            self._formats[element] = self._find_format(element, depth)
        return self._formats[element]

    def _find_format(self, element: Element, depth: int) -> TraceFormat | None:
        if tag(element) == "traceFormat":
            return _format_of(element, element)
        if tag(element) == "inkSource":
            trace_format = element.find("{*}traceFormat")
            return None if trace_format is None else _format_of(trace_format, element)
        for name in ("traceFormat", "inkSource", "context"):
            part = self._part(element, name)
            if part is not None and (found := self._format(part, depth + 1)):
                return found
        return None

    def _origin_ms(self, element: Element, depth: int) -> float | None:
        _check_depth(depth)
        if element not in self._origins:
            parts = (self._part(element, name) for name in ("timestamp", "context"))
            part = next((each for each in parts if each is not None), None)
            origin = None if part is None else self._origin_ms(part, depth + 1)
            if tag(element) == "timestamp":
                origin = (_stated_ms(element) or origin or 0) + (number(element, "timeOffset") or 0)
            self._origins[element] = origin
        return self._origins[element]


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise UnusableSignature(f"groups or contexts nest more than {MAX_DEPTH} deep")


def _stated_ms(timestamp: Element) -> float | None:
    if "time" in timestamp.attrib or "timeString" not in timestamp.attrib:
        return number(timestamp, "time")
    try:
        moment = datetime.fromisoformat(timestamp.attrib["timeString"])
    except ValueError:
        raise UnusableSignature("timeString of <timestamp> is not a date and time") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000


def _format_of(trace_format: Element, source: Element) -> TraceFormat:
    resolutions = {
        fact.get("channel"): fact
        for fact in source.iterfind("{*}channelProperties/{*}channelProperty[@name='resolution']")
    }
    declared = trace_format.findall("{*}channel")
    channels = {e.get("name", ""): _channel(e, resolutions.get(e.get("name"))) for e in declared}
    intermittent = trace_format.findall("{*}intermittentChannels/{*}channel")
    if not {"X", "Y"} <= channels.keys() or len(declared) + len(intermittent) > MAX_CHANNELS:
        raise UnusableSignature(f"a traceFormat needs X and Y, and {MAX_CHANNELS} channels at most")
    rate = source.find("{*}sampleRate")
    names = tuple(element.get("name", "") for element in intermittent)
    return TraceFormat(channels, names, None if rate is None else number(rate, "value"))


def _channel(element: Element, resolution: Element | None) -> Channel:
    unit = element.get("units", "")
    scale = -1.0 if element.get("orientation") == "-ve" else 1.0
    # Whole numbers count steps of the resolution, such as 1000 in "1/cm".
    if resolution is not None and element.get("type") == "integer":
        scale /= number(resolution, "value") or 1
        unit = resolution.get("units", unit).removeprefix("1/")
    return Channel(unit, scale, number(element, "max"))


def number(element: Element, attribute: str) -> float | None:
    text = element.get(attribute)
    if text is not None and not is_number(text):
        raise UnusableSignature(f"{attribute} of <{tag(element)[:20]}> is not a number")
    return None if text is None else float(text)


def tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
