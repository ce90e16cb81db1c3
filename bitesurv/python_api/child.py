"""Calling a function in a Python process of its own.

A night starts workers and Ray, sets variables and freezes the garbage collector, and Python's
workers would run the caller's script again. None of that reaches a caller who is a process away.
"""

import _thread
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from typing import Any, TypeAlias

from bitesurv.errors import DamagedError, IncompleteError, InputError, storage_faults
from bitesurv.executor.libraries import loading_libraries

Location: TypeAlias = str | os.PathLike[str]
Notify: TypeAlias = Callable[[str], None]

_SERVE = "from bitesurv.python_api.child import serve; serve()"
_CLEARING_UP_S = 30


def call_in_child(function: str, **arguments: object) -> Any:
    """Only the child imports the function, which is named as `module:name`. It also gets `notify`,
    whose notes are logged here as they come."""
    paths = os.pathsep.join(os.path.abspath(path) for path in sys.path if isinstance(path, str))
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", _SERVE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": paths},
        start_new_session=True,  # Ctrl-C reaches it once, as the end of its input
    )
    assert child.stdin
    assert child.stdout
    try:
        pickle.dump((function, arguments), child.stdin)
        child.stdin.flush()
        while (message := pickle.load(child.stdout))[0] == "note":
            logging.getLogger("bitesurv").warning("%s", message[1])
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        raise IncompleteError(
            f"The process that did the work ended with status {child.wait()}. Is memory short? "
            "Call again to carry on."
        ) from None
    finally:
        _end(child)
    kind, value = message
    if kind == "error":
        raise value
    return value


def _end(child: "subprocess.Popen[bytes]") -> None:
    with child:
        try:
            with suppress(subprocess.TimeoutExpired):
                child.communicate(timeout=_CLEARING_UP_S)  # closes its input
        finally:
            child.kill()


def serve() -> None:
    """The child's side."""
    # Its workers, and libraries that print, must not share the pipes.
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    function, arguments = pickle.load(calls)
    is_over, sending = threading.Event(), threading.Lock()

    def send(kind: str, value: Any) -> None:
        with sending, suppress(BrokenPipeError):
            replies.write(pickle.dumps((kind, value)))
            replies.flush()

    def stop_with_the_caller() -> None:
        os.read(calls.fileno(), 1)
        if not is_over.is_set():
            _thread.interrupt_main()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    threading.Thread(target=stop_with_the_caller, daemon=True).start()
    reply: tuple[str, Any]
    try:
        with loading_libraries():
            work = resolve_name(function)
        reply = "result", work(notify=partial(send, "note"), **arguments)
    except BaseException as error:
        reply = "error", _for_the_caller(error)
    is_over.set()
    send(*reply)


def _for_the_caller(error: BaseException) -> Exception:
    """A plain error, as the caller may be unable to unpickle one of Ray's or DuckDB's."""
    for kind in (InputError, DamagedError, IncompleteError):
        if isinstance(error, kind):
            return kind(str(error))
    if isinstance(error, storage_faults()):
        return IncompleteError(str(error))
    return RuntimeError("".join(traceback.format_exception(error)))
