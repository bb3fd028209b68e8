"""What Ray keeps on each of its workers."""

from __future__ import annotations

import functools
import json
import os
from typing import Any

import pyarrow as pa

from warpsmith import _jobs
from warpsmith._batch import prepare, search_all
from warpsmith._jobs import Settings
from warpsmith._report import Report
from warpsmith._sources import Input, printable
from warpsmith._worker import Job
from warpsmith.cluster._store import Store, label
from warpsmith.errors import Error


class Searcher:
    """Turns a batch of names into a line of JSON for each. The extractor lasts from one batch to the next."""

    def __init__(self, source: Store, out: Store | None, settings: Settings, cores: int) -> None:
        self._source, self._out, self._settings, self._cores = source, out, settings, cores
        os.environ["RAYON_NUM_THREADS"] = str(cores)

    def __call__(self, batch: Any) -> Any:  # noqa: ANN401
        try:
            lines, failure = self._search([os.fsdecode(name) for name in batch["name"].to_pylist()]), ""
        except (Error, OSError) as error:
            # If it were raised, Ray would wrap it in pages of tracebacks.
            lines, failure = [""], printable(f"on the node {os.uname().nodename}: {error}")
        return pa.table({"line": pa.array(lines, pa.large_string()), "failure": [failure] * len(lines)})

    def _search(self, names: list[str]) -> list[str]:
        Job(_jobs.check, self._settings).result()
        if self._settings.searches_keys and self._source.is_local:
            prepare(map(self._source.path, names), self._settings)
        inputs = [Input(label(name), functools.partial(self._source.load, name), name) for name in names]
        lines, has_errors = [], False
        for report, _ in search_all(inputs, self._settings, cores=self._cores):
            has_errors |= report.error is not None
            lines.append(json.dumps(report.to_dict() | self._save(report)))
        # A node's fault must not be recorded as that of its files, which would then count as done.
        if has_errors and not self._source.exists():
            raise FileNotFoundError(f"{self._source.title} cannot be seen")
        return lines

    def _save(self, report: Report) -> dict[str, list[str]]:
        """A batch that is retried writes the same files again."""
        if self._out is None or not report.findings:
            return {}
        names = [f"{finding.sha256}.{finding.extension}" for finding in report.findings]
        for name, finding in zip(names, report.findings, strict=True):
            self._out.write(name, finding.data)
        return {"saved": names}
