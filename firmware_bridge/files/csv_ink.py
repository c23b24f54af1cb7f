"""CSV: a header of channel names, which carry the units, then a row for each sample."""

from collections.abc import Sequence
from urllib.parse import quote, unquote

import numpy as np

from firmware_bridge.errors import UnusableSignature
from firmware_bridge.files import sheets
from firmware_bridge.files.columns import device_name
from firmware_bridge.files.headings import names_a_position, read_headings
from firmware_bridge.files.hints import Hints
from firmware_bridge.files.tables import read_words, table_signature
from firmware_bridge.signature import Floats, Signature


def write_csv(signature: Signature) -> bytes:
    """Return the signature as CSV in UTF-8, to six decimal places, with y growing upwards."""
    unit = "_mm" if signature.unit == "mm" else ""
    columns = {
        "t_s": signature.t,
        f"x{unit}": signature.x,
        f"y{unit}": signature.y,
        "stroke": np.searchsorted(signature.stroke_starts, np.arange(len(signature)), "right"),
    }
    if signature.pressure is not None:
        columns["pressure"] = signature.pressure
    if signature.tilt is not None:
        columns["tilt_x"], columns["tilt_y"] = signature.tilt.T
    cells = {name: np.round(column, 6).tolist() for name, column in columns.items()}
    if signature.device is not None:
        cells["device_model"] = [_escaped(signature.device), *[""] * (len(signature) - 1)]
    rows = [cells, *zip(*cells.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


def _escaped(name: str) -> str:
    """Percent-encoded, a device's name holds no separator and starts no spreadsheet formula."""
    return ("%2D" if name.startswith("-") else "") + quote(name.removeprefix("-"), safe=" ():")


def csv_header(text: str) -> sheets.HeaderRow | None:
    def is_header(names: list[str]) -> bool:
        return names_a_position(names) and not names[0].lstrip("[ ").startswith("{")  # JSON

    return sheets.find_header(text, is_header)


def read_csv(text: str, header: sheets.HeaderRow, hints: Hints) -> Signature:
    headings = read_headings(header.names)
    cells, lines = sheets.read_cells(text, header, headings.places)
    device = _device(cells.pop("device", ())) or headings.corpus
    columns: dict[str, Floats] = {}
    for channel, column in cells.items():
        if (from_words := read_words(channel, column)) is not None:
            columns |= from_words
        else:
            name = header.names[headings.places[channel]]
            columns[channel] = sheets.column_numbers(name, column, lines, header.separator)
    as_written = table_signature(columns, hints, headings.mm_per_unit, device)
    return hints.upright(as_written, "down" if headings.from_screen else "up")


def _device(cells: Sequence[str]) -> str | None:
    names = {device_name(unquote(cell)) for cell in cells if cell.strip()}
    if len(names) > 1:
        raise UnusableSignature("the device_model column names more than one tablet")
    return names.pop() if names else None
