"""Keep people's text from running as a formula when a CSV file is opened."""

import re

# A spreadsheet splits cells at its locale's separator, whichever one the file was written with.
_FORMULA = re.compile(r"""(^|[;,\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def as_text(cell: object) -> object:
    """Put a `'` wherever a spreadsheet could see a formula begin. Numbers pass unchanged."""
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell
