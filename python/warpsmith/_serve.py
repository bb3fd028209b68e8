"""The worker process. It does each job on a thread of its own, and ends when its parent does."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from warpsmith.errors import CrashError

# Parsers of nested formats recurse.
STACK_BYTES = 16 << 20


def serve() -> None:
    # A terminal sends Ctrl-C to both processes, and the parent decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.stack_size(STACK_BYTES)
    # What a library prints must not get among the answers.
    answers = open(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sending = threading.Lock()

    def do(number: int, function: Callable[..., object], arguments: tuple[object], keywords: dict[str, object]) -> None:
        answer: tuple[object, Exception | None]
        try:
            answer = function(*arguments, **keywords), None
        except Exception as error:
            answer = None, error
        except BaseException as panic:
            answer = None, CrashError(f"the call failed on a defect of warpsmith's own: {panic}")
        try:
            with sending:
                answers.write(pickle.dumps((number, *answer)))
                answers.flush()
        except BaseException:
            # The parent would wait for ever.
            os._exit(1)

    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            threading.Thread(target=do, args=pickle.load(sys.stdin.buffer), daemon=True).start()
    os._exit(0)
