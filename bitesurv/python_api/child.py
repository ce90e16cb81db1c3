"""Calls a function in a Python process of its own, to shield the program that uses the API.

A night starts workers and Ray, sets environment variables and freezes the garbage collector, and
Python's workers would run the caller's script again. In a child process, none of that affects the
caller.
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

_CHILD_PROGRAM = "from bitesurv.python_api.child import answer_call; answer_call()"
_CLEARING_UP_S = 30


def call_in_child(function: str, **arguments: object) -> Any:
    """Calls a function in a new process, and returns its result or raises its error.

    The function is named as `module:name`, and only the child imports it. It is given the arguments
    and `notify`, whose notes are logged in this process as they come.
    """
    paths = os.pathsep.join(os.path.abspath(path) for path in sys.path if isinstance(path, str))
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", _CHILD_PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": paths},
        # In its own session the child learns of Ctrl-C only once, when its input is closed.
        start_new_session=True,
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
        _stop_child(child)
    kind, value = message
    if kind == "error":
        raise value
    return value


def _stop_child(child: "subprocess.Popen[bytes]") -> None:
    """Asks the child to stop, gives it time to clear up, and kills it if it is still running."""
    with child:
        try:
            with suppress(subprocess.TimeoutExpired):
                # This closes the child's input, which tells it to stop.
                child.communicate(timeout=_CLEARING_UP_S)
        finally:
            child.kill()


def answer_call() -> None:
    """Runs in the child: reads one call from standard input, makes it, and writes back its notes
    and its result or error."""
    # The pipes to the caller are moved aside, so that workers and libraries that print can't use
    # them.
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    function, arguments = pickle.load(calls)
    is_over, sending = threading.Event(), threading.Lock()

    def send(kind: str, value: Any) -> None:
        """Sends the caller a note, a result or an error, unless the caller has gone."""
        with sending, suppress(BrokenPipeError):
            replies.write(pickle.dumps((kind, value)))
            replies.flush()

    def stop_with_the_caller() -> None:
        """Interrupts the work when the caller closes the pipe, as it does on Ctrl-C or at its
        end."""
        os.read(calls.fileno(), 1)
        if not is_over.is_set():
            _thread.interrupt_main()

    # A process that was started as a background job would otherwise ignore the interruption.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=stop_with_the_caller, daemon=True).start()
    reply: tuple[str, Any]
    try:
        with loading_libraries():
            work = resolve_name(function)
        reply = "result", work(notify=partial(send, "note"), **arguments)
    except BaseException as error:
        reply = "error", _picklable_error(error)
    is_over.set()
    send(*reply)


def _picklable_error(error: BaseException) -> Exception:
    """Returns a plain error to send to the caller, who may be unable to unpickle one of Ray's or
    DuckDB's."""
    for kind in (InputError, DamagedError, IncompleteError):
        if isinstance(error, kind):
            return kind(str(error))
    if isinstance(error, storage_faults()):
        return IncompleteError(str(error))
    return RuntimeError("".join(traceback.format_exception(error)))
