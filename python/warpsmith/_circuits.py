"""What `r1cs`, `groth16`, `zkey` and `powersoftau` share."""

from __future__ import annotations

import json
import logging
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from warpsmith import _native
from warpsmith._options import natural
from warpsmith._output import Kind, check_is_not_input, writing
from warpsmith._sources import Content, File, FilePath, escaped, load
from warpsmith._worker import Job

Input: TypeAlias = "File | Mapping[str, Any]"

KEY = Kind("a proving key", lambda file: file.read(4) == b"zkey")
POWERS = Kind("a file of powers of tau", lambda file: file.read(4) == b"ptau")


@dataclass(frozen=True, kw_only=True)
class Contribution:
    """A step of a ceremony. `beacon` is its value in hexadecimal and its exponent, if it is public."""

    name: str
    hash: str
    beacon: tuple[str, int] | None


@dataclass(frozen=True, kw_only=True)
class Audit:
    """It is true if the file is valid. If not, `reason` says why. `contributions` are those that hold."""

    reason: str | None
    contributions: list[Contribution]

    def __bool__(self) -> bool:
        return self.reason is None


def audit(line: str) -> Audit:
    def contribution(own: dict[str, Any]) -> Contribution:
        beacon = own["beacon"] and (own["beacon"]["value"], own["beacon"]["exponent"])
        return Contribution(name=own["name"], hash=own["hash"], beacon=beacon)

    found = json.loads(line)
    return Audit(reason=found["reason"], contributions=list(map(contribution, found["contributions"])))


def load_object(source: Input) -> Content:
    return json.dumps(dict(source)).encode() if isinstance(source, Mapping) else load(source)


def load_input(source: Input) -> Content:
    """Python's whole numbers go as strings, since an input file's own numbers end at 2**53."""

    def exact(value: object) -> object:
        if isinstance(value, Mapping):
            return {name: exact(item) for name, item in value.items()}
        if isinstance(value, str | float) or value is None:
            return value
        if isinstance(value, Iterable):
            return list(map(exact, value))
        return str(operator.index(value))  # type: ignore[arg-type]

    return json.dumps(exact(source)).encode() if isinstance(source, Mapping) else load(source)


def module(wasm: File, timeout: int | None) -> tuple[Content, int | None]:
    return load(wasm), None if timeout is None else natural("timeout", timeout)


def log(lines: Iterable[str]) -> None:
    for line in lines:
        logging.getLogger("warpsmith.circuit").info("%s", escaped(line))


@contextmanager
def draft(path: FilePath, kind: Kind, *inputs: object) -> Iterator[str]:
    """Where the worker is to write. This process removes it, so none is left if Ctrl-C ends the worker."""
    for source in inputs:
        if isinstance(source, str | os.PathLike):
            check_is_not_input(os.fsdecode(path), os.fsdecode(source))
    with writing(os.fsdecode(path), kind) as file:
        yield os.path.abspath(file.name)


def beacon_of(value: str | bytes, exponent: int) -> tuple[str, int]:
    return value if isinstance(value, str) else value.hex(), natural("exponent", exponent, most=0xFF)


def contribution(
    kind: Kind,
    files: tuple[FilePath, FilePath],
    maker: tuple[str, bytes, tuple[str, int] | None],
    place: tuple[str, tuple[int, ...]],
) -> tuple[str, str | None]:
    old, new = files
    with draft(new, kind, old) as out:
        return Job(_native.contribute, kind is KEY, os.path.realpath(old), out, maker, place).result()
