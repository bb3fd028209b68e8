"""Computes witnesses and checks them against circom circuits, as `warpsmith r1cs` does."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warpsmith import _native
from warpsmith._circuits import Input, load_input, log, module
from warpsmith._options import Backend, natural, place
from warpsmith._records import record
from warpsmith._sources import Content, File, load, load_numbers
from warpsmith._worker import Job

__all__ = ["Assertion", "Signal", "Verdict", "Violation", "check", "witness"]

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
class Assertion:
    """An `assert` or a `===` that did not hold, and how often."""

    template: str | None
    line: int | None
    count: int


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """It is true if every constraint and assertion holds. `outputs` are the values of the main component's outputs."""

    constraints: int
    violated_count: int
    violated: list[Violation]
    outputs: list[int] = field(default_factory=list, compare=False)
    failed_assertions: list[Assertion] = field(default_factory=list)

    @property
    def satisfied(self) -> bool:
        return self.violated_count == 0 and not self.failed_assertions

    def __bool__(self) -> bool:
        return self.satisfied


def witness(wasm: File, input: Input, *, timeout: int | None = None) -> bytes:
    """The .wtns file for an input, which is a JSON file or a mapping. A failed assertion raises `InputError`."""
    content, lines = Job(_native.compute_witness, module(wasm, timeout), load_input(input)).result()
    log(lines)
    return content


def check(
    circuit: File,
    witness: Input | Sequence[int],
    *,
    wasm: File | None = None,
    timeout: int | None = None,
    sym: File | None = None,
    limit: int | None = 100,
    full: bool = False,
    backend: Backend = "auto",
    device: int | None = None,
) -> Verdict:
    """Finds the constraints of an .r1cs file that a witness violates, and explains the first `limit` of them.

    `witness` is a .wtns or JSON file, or a list of the wires' values. With `wasm` it is an input instead. Signals are
    named by `sym`, or else by the .sym file beside the circuit. With `full`, long constraints keep all their terms.
    """
    names = _beside(circuit) if sym is None else load(sym)
    limit, terms = None if limit is None else natural("limit", limit), None if full else _MOST_TERMS
    content = load_input(witness) if isinstance(witness, Mapping) else load_numbers(witness)
    subject = content, None if wasm is None else module(wasm, timeout)
    job = Job(_native.check_witness, load(circuit), subject, names, limit, terms, place(backend, device))
    line, problem = job.result()
    if problem is not None and sym is not None:
        raise problem
    if problem is not None:
        warnings.warn(f"{problem} (wires are shown by number)", RuntimeWarning, stacklevel=2)
    verdict = json.loads(line)
    log(verdict["log"])
    failed = [record(Assertion, own) for own in verdict["failed_assertions"]]
    violated, outputs = list(map(_violation, verdict["violated"])), list(map(int, verdict["outputs"]))
    return record(Verdict, verdict, violated=violated, outputs=outputs, failed_assertions=failed)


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
