"""Importing large libraries without the garbage collector's passes over them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_libraries() -> Iterator[None]:
    """What they make lives as long as the process, so no later pass reads it, nor that at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
