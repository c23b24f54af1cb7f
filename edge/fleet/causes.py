"""Errors in words that a courier can act on."""

import errno

from firmware_bridge import PenproofError

STICK, KIOSK_DISK, OFFICE_DISK = "the stick", "the kiosk's disk", "head office's disk"

_CAUSES = {
    errno.ENOSPC: "{} is full",
    errno.EROFS: "{} is read-only",
    errno.EFBIG: "{} holds no file that large: FAT32 stops at 4 GB, and exFAT does not",
    errno.EIO: "the stick was pulled out, or a disk is failing",
    errno.ENOENT: "the stick was pulled out, or a file is missing",
}


def cause_of(error: PenproofError | OSError, written: str) -> str:
    """Explain an error. A failed write does not say which disk it was for, so `written` does."""
    if isinstance(error, OSError) and error.errno in _CAUSES:
        return f"{_CAUSES[error.errno].format(written)} ({error.filename or error.strerror})"
    return str(error)
