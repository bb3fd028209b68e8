"""What Ray keeps on each of its workers."""

from __future__ import annotations

import functools
import json
import os
import socket
import time
from collections.abc import Iterator
from typing import NamedTuple

from warpsmith import _jobs
from warpsmith._batch import prepare, search_all
from warpsmith._jobs import Settings
from warpsmith._report import Report
from warpsmith._sources import Input, printable
from warpsmith._worker import Job
from warpsmith.cluster._store import Store, label
from warpsmith.errors import Error

# Before each further try of the files that could not be read.
PAUSE_SECONDS = (1, 4)


class Outcome(NamedTuple):
    """One of these is not empty."""

    # A file's row.
    line: str = ""
    # A file that could not be read and why. It gets no row, since it would then count as done.
    unread: str = ""
    # What ends the run.
    failure: str = ""


class Searcher:
    """Turns a batch of names into an outcome for each. The extractor lasts from one batch to the next."""

    def __init__(self, source: Store, out: Store | None, settings: Settings, cores: int) -> None:
        self._source, self._out, self._settings, self._cores = source, out, settings, cores
        os.environ["RAYON_NUM_THREADS"] = str(cores)

    def search(self, names: list[str]) -> list[Outcome]:
        try:
            Job(_jobs.check, self._settings).result()
            if names and self._settings.searches_keys and self._source.is_local:
                prepare(map(self._source.path, names), self._settings)
            return list(self._search(names))
        except (Error, OSError) as error:
            # If it were raised, Ray would wrap it in pages of tracebacks.
            return [Outcome(failure=printable(f"on the node {socket.gethostname()}: {error}"))]

    def _search(self, names: list[str]) -> Iterator[Outcome]:
        left = {label(name): name for name in names}
        for pause in 0, *PAUSE_SECONDS:
            time.sleep(pause)
            inputs = [Input(text, functools.partial(self._source.load, name), name) for text, name in left.items()]
            unread = []
            for report, _, cause in search_all(inputs, self._settings, cores=self._cores):
                if isinstance(cause, OSError) and not self._source.is_broken_link(left[report.file], cause):
                    unread.append(Outcome(unread=f"{report.file}: {report.error}"))
                else:
                    del left[report.file]
                    yield Outcome(line=json.dumps(report.to_dict() | self._save(report)))
            if not left:
                return
        # The rest of the case would fare no better on this node.
        if not self._source.exists():
            raise FileNotFoundError(f"{self._source.title} cannot be seen")
        yield from unread

    def _save(self, report: Report) -> dict[str, list[str]]:
        """A batch that is retried writes the same files again."""
        if self._out is None or not report.findings:
            return {}
        names = [f"{finding.sha256}.{finding.extension}" for finding in report.findings]
        for name, finding in zip(names, report.findings, strict=True):
            self._out.write(name, finding.data)
        return {"saved": names}
