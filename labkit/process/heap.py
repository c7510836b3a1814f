"""Keeping what a process has imported cheap to carry, and cheap to fork."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_MADV_COLLAPSE = 25


@contextmanager
def kept_for_good() -> Iterator[None]:
    """Hide all that is made from the collector, which would touch, and so copy, every page in every fork."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def use_huge_pages() -> None:
    """A fork then copies dozens of page entries instead of 25,000. Before Linux 6.1 this does nothing."""
    if sys.platform == "linux":
        madvise = ctypes.CDLL(None).madvise
        with suppress(psutil.Error, OSError):
            for region in psutil.Process().memory_maps(grouped=False):
                if region.path in ("[anon]", "[heap]") and region.rss > region.size // 2:
                    start = ctypes.c_void_p(int(region.addr.partition("-")[0], 16))
                    madvise(start, ctypes.c_size_t(region.size), _MADV_COLLAPSE)
