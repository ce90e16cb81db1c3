"""Nothing can interrupt a decoder that hangs in C, so its worker ends, as if it had crashed."""

import faulthandler
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def dying_after(seconds: float) -> Iterator[None]:
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
