"""Measurements that take too long, or vary too much, to be tests."""

import edge  # noqa: F401  Keeps BLAS to one thread, which must happen before numpy is imported.
