"""The engines run in a second process, which is started by the first call and kept for the later ones.

So Ctrl-C can end any work at once, a file that exhausts memory cannot take a notebook with it, and the caller may fork.
"""

from __future__ import annotations

import atexit
import itertools
import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from io import BufferedReader, BufferedWriter
from typing import Any, Generic, ParamSpec, TypeVar, cast

from warpsmith._launch import launcher
from warpsmith.errors import CrashError

P = ParamSpec("P")
T = TypeVar("T")

# The system may hand Ctrl-C to any thread, and then the main one sees it only when it wakes.
WAKE_SECONDS = 0.1


class _WorkerDiedError(Exception):
    """Any of its jobs may be to blame, or none."""


class Worker:
    """Takes jobs from any thread, and does them all at once."""

    def __init__(self) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(launcher("warpsmith._serve", "serve"), stdin=pipe, stdout=pipe, stderr=pipe)
        self._jobs = cast(BufferedWriter, self.process.stdin)
        self._answers = cast(BufferedReader, self.process.stdout)
        self._stderr = cast(BufferedReader, self.process.stderr)
        self.is_alive = True
        self._numbers = itertools.count()
        self._pending: dict[int, Future[Any]] = {}
        self._sending = threading.Lock()
        self._complaints = b""
        self._stderr_reader = threading.Thread(target=self._read_complaints, daemon=True)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        _workers.add(self)
        self._stderr_reader.start()
        self._listener.start()

    def submit(self, job: tuple[object, ...]) -> Future[Any]:
        future: Future[Any] = Future()
        with self._sending:
            if self._jobs.closed:
                future.set_exception(_WorkerDiedError(self._cause()))
                return future
            self._pending[number := next(self._numbers)] = future
            try:
                # If it has died, the listener says so.
                with suppress(OSError):
                    self._jobs.write(pickle.dumps((number, *job)))
                    self._jobs.flush()
            except BaseException:
                # It may have half a message.
                self.kill()
                raise
        return future

    def kill(self) -> None:
        self.is_alive = False
        self.process.kill()

    def end(self) -> None:
        self.kill()
        self._listener.join()

    def close_pipes(self) -> None:
        """It sends no half message, and takes no lock, which after a fork a lost thread may hold."""
        for pipe in self._jobs, self._answers, self._stderr:
            pipe.raw.close()

    def _read_complaints(self) -> None:
        while piece := self._stderr.read1(4096):
            self._complaints = self._complaints[-4096:] + piece

    def _listen(self) -> None:
        try:
            with suppress(EOFError, OSError, pickle.UnpicklingError):
                while True:
                    number, result, error = pickle.load(self._answers)
                    if error is None:
                        self._pending.pop(number).set_result(result)
                    else:
                        self._pending.pop(number).set_exception(error)
                    del result, error
        finally:
            self.kill()
            self.process.wait()
            self._stderr_reader.join()
            with self._sending:
                self.close_pipes()
            _workers.discard(self)
            for future in self._pending.values():
                future.set_exception(_WorkerDiedError(self._cause()))

    def _cause(self) -> str:
        status, complaints = self.process.returncode, self._complaints.decode(errors="replace").strip()
        if "memory allocation" in complaints:
            return "there is not enough memory for this input"
        if complaints.startswith("Traceback"):
            return f"the worker process failed: {complaints.splitlines()[-1]}"
        if sys.platform != "win32" and status == -signal.SIGKILL:
            return "the system killed the worker process, as it does when memory runs out"
        return f"the input made the worker process crash, with status {status}"


_workers: set[Worker] = set()
_shared: Worker | None = None
_starting = threading.Lock()
_retrying = threading.Lock()


def _shared_worker() -> Worker:
    global _shared
    with _starting:
        if _shared is None or not _shared.is_alive:
            _shared = Worker()
        return _shared


def close() -> None:
    """Ends the worker process, which frees its memory and its GPU. The next call starts a new one."""
    if _shared is not None:
        _shared.end()


@atexit.register
def _end_all() -> None:
    for worker in list(_workers):
        worker.end()


def _forget_all() -> None:
    """A forked child leaves its parent's workers alone."""
    global _shared, _starting, _retrying
    for worker in _workers:
        worker.close_pipes()
        worker.process.returncode = 0
    _workers.clear()
    _shared, _starting, _retrying = None, threading.Lock(), threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_all)


def wait_for_any(futures: Collection[Future[T]]) -> None:
    while not wait(futures, WAKE_SECONDS, FIRST_COMPLETED).done:
        pass


class Job(Generic[T]):
    """A call that has been started in the worker."""

    def __init__(self, function: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> None:
        self._job = (function, arguments, keywords)
        self._worker = _shared_worker()
        self.future: Future[T] = self._worker.submit(self._job)

    def result(self) -> T:
        """Waits for it. If the worker dies the job gets one of its own, which shows whether it was to blame."""
        try:
            wait_for_any([self.future])
            with suppress(_WorkerDiedError):
                return self.future.result()
        finally:
            self.cancel()
        with _retrying:
            worker = Worker()
            try:
                self.future = worker.submit(self._job)
                wait_for_any([self.future])
                return self.future.result()
            except _WorkerDiedError as death:
                raise CrashError(str(death)) from None
            finally:
                worker.kill()

    def cancel(self) -> None:
        """Other threads' jobs end with it, and are started again."""
        if not self.future.done():
            self._worker.kill()


def warned(outcome: tuple[T, str | None]) -> T:
    """Passes on an engine's warning to the caller of a public function."""
    result, warning = outcome
    if warning:
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
    return result
