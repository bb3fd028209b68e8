"""The command's options as keywords."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable
from typing import Any, Literal, TypedDict

from warpsmith._jobs import Settings
from warpsmith._sources import FilePath
from warpsmith.errors import OptionError

Backend = Literal["auto", "cuda", "cpu"]
DEFAULT_DEPTH = 10_000


class Options(TypedDict, total=False):
    """Each means what the command's flag of that name does. One that may be repeated takes a list too."""

    pattern: str | None
    password: str | bytes | Iterable[str | bytes] | None
    wordlist: FilePath | Iterable[FilePath] | None
    mask: str | Iterable[str] | None
    rules: FilePath | Iterable[FilePath] | None
    seeds: bool
    depth: int
    only: str | Iterable[str] | None
    skip: str | Iterable[str] | None
    quick: bool
    deep: bool
    timeout: float | None
    first: bool
    shard: str | tuple[int, int] | None
    backend: Backend
    device: int | Iterable[int] | None


def natural(name: str, number: int, least: int = 0, most: int = 2**63 - 1) -> int:
    if not least <= operator.index(number) <= most:
        raise OptionError(f"{name} is {number}, and must be from {least} to {most}")
    return operator.index(number)


def place(backend: Backend, device: int | Iterable[int] | None) -> tuple[str, tuple[int, ...]]:
    numbers = () if device is None else device if isinstance(device, Iterable) else (device,)
    return backend, tuple(natural("device", number) for number in numbers)


def _several(value: object) -> Iterable[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return value
    return () if value is None else (value,)


def _names(value: str | Iterable[str] | None) -> tuple[str, ...]:
    return tuple(name for names in _several(value) for name in names.split(","))


def _shard(shard: str | tuple[int, int]) -> tuple[int, int]:
    try:
        index, count = map(int, shard.split("/") if isinstance(shard, str) else shard)
        return natural("I", index, 0, count) % count, natural("N", count, 1, 2**32 - 1)
    except (ValueError, ZeroDivisionError):
        raise OptionError(f"the shard {shard!r} is not I/N with I at most N, such as '3/8' or (3, 8)") from None


def settings_of(options: Options) -> Settings:
    if unknown := sorted(options.keys() - Options.__annotations__):
        raise TypeError(f"there is no option {unknown[0]!r}")
    wordlists = tuple(os.path.realpath(path) for path in _several(options.get("wordlist")))
    rules = tuple(os.path.realpath(path) for path in _several(options.get("rules")))
    if (timeout := options.get("timeout")) is not None and not timeout > 0:
        raise OptionError(f"timeout is {timeout}, and must be a number of seconds above 0")
    settings = Settings(
        place=place(options.get("backend", "auto"), options.get("device")),
        pattern=options.get("pattern"),
        passwords=tuple(os.fsencode(password) for password in _several(options.get("password"))),
        wordlists=wordlists,
        wordlist_versions=tuple((file.st_size, file.st_mtime_ns) for file in map(os.stat, wordlists + rules)),
        masks=tuple(_several(options.get("mask"))),
        rules=rules,
        seeds=bool(options.get("seeds")),
        key_shard=None,
        file_shard=None,
        depth=natural("depth", options.get("depth", DEFAULT_DEPTH), most=2**16 - 1),
        only=_names(options.get("only")),
        skip=_names(options.get("skip")),
        quick=bool(options.get("quick")),
        deep=bool(options.get("deep")),
        timeout=timeout,
        first=bool(options.get("first")),
    )
    if settings.quick and (settings.deep or settings.only or settings.passwords or rules or settings.searches_keys):
        raise OptionError("quick cannot be used with deep, only, password, wordlist, mask, rules or seeds")
    if (shard := options.get("shard")) is None:
        return settings
    if settings.searches_keys:
        return settings._replace(key_shard=_shard(shard))
    return settings._replace(file_shard=_shard(shard))
