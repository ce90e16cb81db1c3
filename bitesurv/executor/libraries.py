"""Speeds up the import of large libraries by keeping the garbage collector away from them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Pauses the garbage collector during imports, and then hides all objects so far from it.

    A library's objects live as long as the process, so later collections, and the one at exit, need
    not scan them.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
