"""Checks a witness against its circom circuit, as `warpsmith r1cs check` does."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warpsmith import _native
from warpsmith._options import Backend, natural, place
from warpsmith._records import record
from warpsmith._sources import Content, File, load, load_numbers
from warpsmith._worker import Job

__all__ = ["Signal", "Verdict", "Violation", "check"]

# Of each of A, B and C, as with the command's --json.
_MOST_TERMS = 1000


@dataclass(frozen=True, kw_only=True)
class Signal:
    """A wire of a violated constraint, its value, and the values with which it alone would repair that."""

    wire: int
    name: str | None
    value: int
    mending_values: tuple[int, ...] = field(default=(), compare=False)


@dataclass(frozen=True, kw_only=True)
class Violation:
    """A constraint for which `a * b` is not `c`."""

    index: int
    constraint: str
    a: int
    b: int
    c: int
    signals: list[Signal]
    terms_omitted: int


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """It is true if every constraint holds."""

    constraints: int
    violated_count: int
    violated: list[Violation]

    @property
    def satisfied(self) -> bool:
        return self.violated_count == 0

    def __bool__(self) -> bool:
        return self.satisfied


def check(
    circuit: File,
    witness: File | Sequence[int],
    *,
    sym: File | None = None,
    limit: int | None = 100,
    full: bool = False,
    backend: Backend = "auto",
    device: int | None = None,
) -> Verdict:
    """Finds the constraints of an .r1cs file that a witness violates, and explains the first `limit` of them.

    `witness` is a .wtns or JSON file, or a list of the wires' values. Signals are named by `sym`, or else by the .sym
    file beside the circuit. With `full`, long constraints keep all their terms.
    """
    names = _beside(circuit) if sym is None else load(sym)
    limit, terms = None if limit is None else natural("limit", limit), None if full else _MOST_TERMS
    job = Job(_native.check_witness, load(circuit), load_numbers(witness), names, limit, terms, place(backend, device))
    line, problem = job.result()
    if problem is not None and sym is not None:
        raise problem
    if problem is not None:
        warnings.warn(f"{problem} (wires are shown by number)", RuntimeWarning, stacklevel=2)
    verdict = json.loads(line)
    return record(Verdict, verdict, violated=[_violation(violation) for violation in verdict["violated"]])


def _beside(circuit: File) -> Content | None:
    if not isinstance(circuit, str | os.PathLike) or not os.path.isfile(circuit):
        return None
    paths = (Path(circuit).with_suffix(suffix) for suffix in (".sym", ".SYM"))
    return next((load(path) for path in paths if path != Path(circuit) and path.is_file()), None)


def _violation(own: dict[str, Any]) -> Violation:
    signals = [
        record(Signal, signal, value=int(signal["value"]), mending_values=tuple(map(int, signal["mending_values"])))
        for signal in own["signals"]
    ]
    return record(Violation, own, signals=signals, **{side: int(own[side]) for side in "abc"})
