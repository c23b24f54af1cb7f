"""Changing penproof.toml, with an administrator's comments and other settings left as they are."""

from collections.abc import Mapping, MutableMapping
from typing import Any

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from edge.store.settings import Settings
from firmware_bridge import PenproofError

NEW_FILE = "# After a change, run: sudo penproof-setup\n"


def with_settings(text: str, changes: Mapping[str, Any]) -> str:
    """Return the file's text with the changes. Raises PenproofError if the result is invalid."""
    try:
        document = tomlkit.parse(text)
        _merge(document, changes)
        msgspec.convert(document.unwrap(), Settings)
    except (TOMLKitError, msgspec.ValidationError) as error:
        raise PenproofError(f"the settings: {str(error).replace('`$.', '`')}") from None
    return tomlkit.dumps(document)


def _merge(table: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    for name, value in changes.items():
        if isinstance(value, Mapping) and isinstance(table.get(name), MutableMapping):
            _merge(table[name], value)
        else:
            table[name] = value
