"""Verify handwritten signatures on this kiosk."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

# Only the standard library is imported above: a failure here would exit with 1, which is a reject.
_ERROR = 2


def main(argv: Sequence[str] | None = None) -> int:
    guarded = argv is None and sys.argv[1:2] == ["verify"]
    try:
        if guarded:
            _make_every_exit_an_error()
        from edge.cli import dispatch

        status = dispatch("penproof", __name__, argv)
    except SystemExit as stop:  # from the parser, after help or a complaint
        if not guarded:
            raise
        status = _ERROR if stop.code else 0
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        print(f"penproof: cannot start: {type(error).__name__}: {error}", file=sys.stderr)
        status = _ERROR
    if guarded:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    return status


def _make_every_exit_an_error() -> None:
    """OpenBLAS calls C's exit(1) when memory runs out. Have that end in `_exit(2)` instead."""
    if sys.platform == "linux":
        import ctypes

        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(_ERROR), None)
