"""What the worker does for `extract`. It keeps an extractor, with its plans and its GPU, for each recent setting."""

from __future__ import annotations

import functools
import threading
from typing import NamedTuple

from warpsmith import _native


class Settings(NamedTuple):
    """The options in the form that the engine takes."""

    place: tuple[str, tuple[int, ...]]
    pattern: str | None
    passwords: tuple[bytes, ...]
    wordlists: tuple[str, ...]
    # Each list's size and time of change, so that verdicts on an older one are not used again.
    wordlist_versions: tuple[tuple[int, int], ...]
    masks: tuple[str, ...]
    rules: tuple[str, ...]
    seeds: bool
    key_shard: tuple[int, int] | None
    file_shard: tuple[int, int] | None
    depth: int
    only: tuple[str, ...]
    skip: tuple[str, ...]
    quick: bool
    deep: bool
    timeout: float | None
    first: bool

    @property
    def searches_keys(self) -> bool:
        return bool(self.wordlists or self.masks or self.seeds)


_kept = functools.lru_cache(maxsize=4)(_native.Extractor)
_making = threading.Lock()


def _extractor(settings: Settings) -> _native.Extractor:
    with _making:
        return _kept(settings)


def check(settings: Settings) -> None:
    _extractor(settings)


def prepare(settings: Settings, files: list[tuple[str, bytes | str]]) -> None:
    _extractor(settings).prepare(files)


def search(
    settings: Settings, name: str, content: bytes | str, title: str | None, is_brief: bool
) -> tuple[str, list[tuple[str, bytes]], bytes]:
    return _extractor(settings).search(name, content, title, is_brief)
