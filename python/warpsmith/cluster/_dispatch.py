"""Shares batches out among workers, and finds the files that kill them.

It runs in the command's own process. When memory runs out, Ray may kill every actor on a node, and its own retries
have no end and lay no blame.
"""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeAlias

import ray
from ray.exceptions import RayError, RayTaskError

from warpsmith._report import unsearched
from warpsmith.cluster._searcher import Outcome
from warpsmith.cluster._store import label
from warpsmith.errors import Error

# The handle of a `Searcher` that Ray keeps.
Worker: TypeAlias = Any

# A file gets an error once so many workers have died while the run searched nothing else.
LONE_TRIES = 2
# For each worker, with no success in between.
MOST_FAILED_STARTS = 5


def dispatch(batches: Iterable[list[str]], start: Callable[[], Worker], workers: int) -> Iterator[list[Outcome]]:
    """Gives an outcome for each file."""
    suspects = yield from _search_once(deque(batches), start, workers)
    # A worker may have died of its neighbour's file.
    for _ in range(LONE_TRIES):
        if suspects:
            suspects = yield from _search_once(deque([name] for name in suspects), start, workers=1)
    reason = "each worker that searched this file died, as when memory runs out"
    yield [Outcome(line=json.dumps(unsearched(label(name), reason).to_dict())) for name in suspects]


def _search_once(
    waiting: deque[list[str]], start: Callable[[], Worker], workers: int
) -> Generator[list[Outcome], None, list[str]]:
    """A batch whose worker dies is halved. Returns the files whose worker died although it had no other."""
    busy: dict[Any, tuple[Worker, list[str]]] = {}
    idle: list[Worker] = []
    suspects, failed_starts = [], 0

    def assign(worker: Worker, names: list[str]) -> None:
        busy[worker.search.remote(names)] = worker, names

    # An empty batch comes first, so that no file waits for a worker that has no node, or is blamed for a bad start.
    for _ in range(workers):
        assign(start(), [])
    while waiting or any(names for _, names in busy.values()):
        [answer], _ = ray.wait(list(busy))
        worker, names = busy.pop(answer)
        try:
            outcomes = ray.get(answer)
        except RayTaskError:
            raise
        except RayError as death:
            if len(names) > 1:
                waiting.extendleft([names[len(names) // 2 :], names[: len(names) // 2]])
            elif names:
                suspects.extend(names)
            elif (failed_starts := failed_starts + 1) >= MOST_FAILED_STARTS * workers:
                raise Error(f"workers die before they get a file: {str(death).splitlines()[0]}") from None
            ray.kill(worker)
            assign(start(), [])
        else:
            failed_starts = 0
            idle.append(worker)
            yield outcomes
        while idle and waiting:
            assign(idle.pop(), waiting.popleft())
    for worker in idle + [worker for worker, _ in busy.values()]:
        ray.kill(worker)
    return suspects
