"""Settings for processes that are wholly ours: the command line and its workers, never an API caller's."""

import ctypes
import gc
import os
import sys

# glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD.
_ALLOCATOR = {-1: 2**30, -2: 2**26, -3: 2**25}


def tune_for_many_cells() -> None:
    # The matrices are small: threads would only compete with our own second process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The default would search a large table's cells for garbage again and again.
    gc.set_threshold(100_000)
    # Handing memory back after each array formula costs a fifth of a large build.
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option, size in _ALLOCATOR.items():
            set_option(option, size)
