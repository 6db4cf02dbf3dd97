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
    # Handing memory back after each array formula slows 100,000 × 10 to less than its promised speed.
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option, size in _ALLOCATOR.items():
            set_option(option, size)


def take_over_streams() -> None:
    """Give Python streams of its own, and the null device to libraries that print past them.

    IronCalc remarks on some files, which would spoil JSON. A closed stream becomes the null device too.
    """
    # Opening takes the lowest free number, so this fills in whichever of 0, 1 and 2 are closed.
    while (null := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    sys.stdin = sys.stdin or os.fdopen(0)
    for name, number in (("stdout", 1), ("stderr", 2)):
        encoding = getattr(getattr(sys, name), "encoding", "utf-8")
        setattr(sys, name, os.fdopen(os.dup(number), "w", 1, encoding, "replace"))
        os.dup2(null, number)
