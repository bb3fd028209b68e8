"""One run: list the files, leave out those that are done, and have the workers search the rest."""

from __future__ import annotations

import logging
import math
import os
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError

from warpsmith import _jobs
from warpsmith._jobs import Settings
from warpsmith._options import Options, settings_of
from warpsmith._worker import Job, close
from warpsmith.cluster._dispatch import dispatch
from warpsmith.cluster._pool import pool_for
from warpsmith.cluster._results import Format, Results
from warpsmith.cluster._searcher import Outcome, Searcher
from warpsmith.cluster._store import Store, label
from warpsmith.errors import Error, OptionError

# A batch is what is retried, and it keeps a worker's cores and GPU busy only if it has several files for each core.
MOST_FILES_IN_A_BATCH = 256
# With fewer, some workers would be idle for much of the run.
BATCHES_PER_WORKER = 8
CONNECT_SECONDS = 20
MOST_UNREAD_NAMED = 20


@dataclass
class Run:
    """The fields are the command's flags."""

    source: str
    results: str
    format: Format
    out: str | None
    address: str | None
    workers: int | None
    cpus_per_worker: int | None
    options: Options

    def finish(self, say: Callable[[str], None]) -> None:
        settings = settings_of(self.options)
        # This machine need not have a GPU.
        Job(_jobs.check, settings._replace(place=("cpu", ()))).result()
        close()
        source, folder, out = Store(self.source), Store(self.results), None if self.out is None else Store(self.out)
        if not source.exists():
            raise OptionError(f"{source.title} is not a folder")
        if any(store.is_within(source) for store in (folder, out) if store):
            raise OptionError(f"the results would be written among the files of {source.title}; name another folder")
        if out and out.title == folder.title:
            raise OptionError("--out and the results need a folder each")
        names = source.names()
        if not names:
            raise OptionError(f"{source.title} holds no files")
        results = Results(folder, self.format, _terms(source, out, settings))
        if out:
            out.create()
        names = [name for name in names if label(name) not in results.done]
        say(f"{len(results.done)} files are done, and {len(names)} are left")
        tally, total = results.tally, len(results.done) + len(names)
        unread = 0
        try:
            for outcomes in self._search(names, source, out, settings, say) if names else ():
                for outcome in outcomes:
                    if outcome.failure:
                        raise Error(outcome.failure)
                    if outcome.line:
                        results.add(outcome.line)
                    elif (unread := unread + 1) <= MOST_UNREAD_NAMED:
                        say(f"cannot read {outcome.unread}")
                if results.is_due():
                    results.write()
                    say(f"{tally.files} of {total} files are done")
        except (RayError, ConnectionError) as error:
            raise Error(f"Ray failed: {error}") from None
        finally:
            results.write()
        say(f"{tally.files} files: {tally.with_findings} with findings, {tally.errors} with an error")
        if unread:
            raise Error(
                f"{unread} of {total} files could not be read and have no row; the same command tries them again"
            )

    def _search(
        self, names: list[str], source: Store, out: Store | None, settings: Settings, say: Callable[[str], None]
    ) -> Iterator[list[Outcome]]:
        try:
            _check_reach(self.address or os.environ.get("RAY_ADDRESS", ""))
            ray.init(self.address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
        except (ValueError, RuntimeError) as error:
            raise OptionError(f"Ray cannot start: {error}") from None
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        pool = pool_for(nodes, settings.place[0], self.workers, self.cpus_per_worker)
        workers = min(pool.workers, len(names))
        say(f"workers: {workers}; CPUs for each: {pool.cpus}; GPUs for each: {pool.gpus}")
        size = min(math.ceil(len(names) / (workers * BATCHES_PER_WORKER)), MOST_FILES_IN_A_BATCH)
        batches = (names[first : first + size] for first in range(0, len(names), size))
        actor = ray.remote(Searcher).options(num_cpus=pool.cpus, num_gpus=pool.gpus, scheduling_strategy="SPREAD")
        return dispatch(batches, lambda: actor.remote(source, out, settings, pool.cpus), workers)


def _check_reach(address: str) -> None:
    """Ray itself would go on trying a wrong address for more than ten minutes."""
    place = urlsplit(address if "://" in address else f"//{address}")
    if place.port is not None:
        try:
            socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
        except OSError as error:
            raise RuntimeError(f"no cluster answers at {address}: {error}") from None


def _terms(source: Store, out: Store | None, settings: Settings) -> dict[str, object]:
    """All that decides what a row says."""
    names = ("pattern", "wordlists", "masks", "rules", "seeds", "depth", "only", "skip", "quick", "deep", "timeout")
    passwords = [os.fsdecode(password) for password in settings.passwords]
    places = {"source": source.title, "out": out and out.title}
    return {**places, "passwords": passwords, **{name: getattr(settings, name) for name in names}}
