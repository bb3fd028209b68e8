"""Has several files searched at once, with only a few of them in memory."""

from __future__ import annotations

import json
import os
from collections.abc import Generator, Iterable
from contextlib import suppress
from typing import NamedTuple

from warpsmith import _jobs, _native
from warpsmith._jobs import Settings
from warpsmith._report import Report, report_of, unsearched
from warpsmith._sources import Content, Input, printable
from warpsmith._worker import Job, wait_for_any
from warpsmith.errors import CrashError, InputError

# No further file is started while those in progress are this large together.
BYTES_IN_PROGRESS = 128 << 20

# The fault of one file, which need not stop the others.
BAD_FILE = (OSError, InputError, CrashError)


class Searched(NamedTuple):
    report: Report
    # Of the page, if one is wanted.
    section: bytes = b""
    # What the report's `error` tells of.
    cause: Exception | None = None


class Search:
    """One file in progress."""

    def __init__(self, name: str, content: Content, settings: Settings, has_page: bool, is_brief: bool = False) -> None:
        self.name = printable(name)
        self.job = Job(
            _jobs.search, settings, os.path.basename(self.name), content, self.name if has_page else None, is_brief
        )

    def result(self) -> Searched:
        line, payloads, section = self.job.result()
        return Searched(report_of({"file": self.name} | json.loads(line), payloads), section)


def _failure(name: str, error: Exception, has_page: bool) -> Searched:
    reason = printable(error.strerror if isinstance(error, OSError) and error.strerror else str(error))
    report = unsearched(printable(name), reason)
    return Searched(report, _native.Extractor.failure_section(report.file, reason) if has_page else b"", error)


def prepare(paths: Iterable[str], settings: Settings) -> None:
    """Tries the keys in one pass on those of the files that lie on a disk."""
    on_disk = filter(os.path.isfile, paths)
    files: list[tuple[str, Content]] = [(printable(os.path.basename(name)), os.path.realpath(name)) for name in on_disk]
    # If some file is to blame, searching them one by one will show which.
    with suppress(CrashError):
        Job(_jobs.prepare, settings, files).result()


def search_all(
    inputs: Iterable[Input], settings: Settings, has_page: bool = False, cores: int | None = None
) -> Generator[Searched]:
    """Gives a report on each input as soon as it is done. Closing it stops the searches."""
    # While one file is swept, others are read and decoded.
    most_jobs = min(max(cores or os.cpu_count() or 1, 2), 16)
    running: dict[Search, int] = {}  # Each with its file's size.

    def finished(must_wait: bool) -> Generator[Searched]:
        if must_wait:
            wait_for_any([search.job.future for search in running])
        for search in [search for search in running if search.job.future.done()]:
            del running[search]
            try:
                yield search.result()
            except BAD_FILE as error:
                yield _failure(search.name, error, has_page)

    try:
        for one in inputs:
            try:
                content = one.load()
                size = os.path.getsize(content) if isinstance(content, str) else len(content)
            except BAD_FILE as error:
                yield _failure(one.name, error, has_page)
                continue
            # Folders are full of empty files, and nothing can be hidden in one.
            if size == 0 and one.inner_path is not None:
                yield Searched(unsearched(printable(one.name), None))
                continue
            while running and (len(running) == most_jobs or size + sum(running.values()) > BYTES_IN_PROGRESS):
                yield from finished(must_wait=True)
            running[Search(one.name, content, settings, has_page, is_brief=True)] = size
            yield from finished(must_wait=False)
        while running:
            yield from finished(must_wait=True)
    finally:
        for search in running:
            search.job.cancel()
