"""Keep a process that runs for months as small as it started.

glibc gives each thread a heap of its own and keeps what is freed there, so a new bundle or one
large upload would otherwise stay in the daemon's size for good.
"""

import ctypes
import gc
import platform

M_ARENA_MAX = -8  # see mallopt(3)

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def settle() -> None:
    """Call this once the imports are done, and before any thread starts."""
    gc.freeze()  # so that no collection walks the modules while a customer waits
    if _glibc:
        _glibc.mallopt(M_ARENA_MAX, 1)


def give_back_unused() -> None:
    gc.collect()  # an error's traceback holds the ink that caused it
    if _glibc:
        _glibc.malloc_trim(0)
