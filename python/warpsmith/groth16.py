"""Makes and checks Groth16 proofs, as `warpsmith groth16` does. It is not audited, and not constant-time."""

from __future__ import annotations

import itertools
import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from warpsmith import _native
from warpsmith._circuits import KEY, Input, draft, load_input, load_object, log, module
from warpsmith._options import Backend, place
from warpsmith._sources import File, FilePath, load, load_numbers
from warpsmith._worker import Job, warned

__all__ = ["Proved", "Verdict", "fullprove", "fullprove_many", "prove", "setup", "verify"]

# Each witness that is being computed takes memory.
_MOST_AT_ONCE = 16


class Proved(NamedTuple):
    """What snarkjs's proof.json and public.json hold. Numbers are decimal strings."""

    proof: dict[str, Any]
    public: list[str]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """It is true if the proof is valid. If not, `reason` says why."""

    reason: str | None

    def __bool__(self) -> bool:
        return self.reason is None


def prove(
    key: FilePath,
    witness: File | Sequence[int],
    *,
    backend: Backend = "auto",
    device: int | None = None,
    allow_test_key: bool = False,
) -> Proved:
    """Proves with the .zkey file at `key`. `witness` is a .wtns or JSON file, or a list of the wires' values.

    The key stays loaded, on the GPU if one is used, until another is given or `warpsmith.close` is called. One
    with which anyone can forge proofs raises `InputError`, unless `allow_test_key` is true.
    """
    job = Job(
        _native.prove_groth16, os.path.realpath(key), load_numbers(witness), place(backend, device), allow_test_key
    )
    proof, public = warned(job.result())
    return Proved(json.loads(proof), json.loads(public))


def fullprove(
    input: Input,
    wasm: File,
    key: FilePath,
    *,
    timeout: int | None = None,
    backend: Backend = "auto",
    device: int | None = None,
    allow_test_key: bool = False,
) -> Proved:
    """Computes an input's witness and proves it. `input` is a JSON file, or a mapping of the signals' values.

    A failed assertion raises `InputError`. The key stays loaded as for `prove`.
    """
    job = Job(
        _native.full_prove_groth16,
        load_input(input),
        module(wasm, timeout),
        os.path.realpath(key),
        place(backend, device),
        allow_test_key,
    )
    outcome, lines = job.result()
    log(lines)
    return Proved(*map(json.loads, warned(outcome)))


def fullprove_many(
    inputs: Iterable[Input],
    wasm: File,
    key: FilePath,
    *,
    timeout: int | None = None,
    backend: Backend = "auto",
    device: int | None = None,
    allow_test_key: bool = False,
) -> Iterator[Proved]:
    """Proves each input in turn, while other cores compute the next witnesses. The first bad input raises its error."""
    rest = module(wasm, timeout), os.path.realpath(key), place(backend, device), allow_test_key
    jobs = (Job(_native.full_prove_groth16, load_input(input), *rest) for input in inputs)
    running = deque(itertools.islice(jobs, min(os.cpu_count() or 1, _MOST_AT_ONCE)))
    try:
        while running:
            outcome, lines = running.popleft().result()
            running.extend(itertools.islice(jobs, 1))
            log(lines)
            yield Proved(*map(json.loads, warned(outcome)))
    finally:
        for job in running:
            job.cancel()


def setup(
    circuit: File, powers: FilePath, key: FilePath, *, backend: Backend = "auto", device: int | None = None
) -> str:
    """Writes a circuit's first key, and gives the circuit's hash.

    Anyone can forge proofs for that key, so the other calls refuse it until `zkey.contribute` has run.
    """
    with draft(key, KEY, circuit, powers) as out:
        return warned(
            Job(_native.setup_key, load(circuit), os.path.realpath(powers), out, place(backend, device)).result()
        )


def verify(
    key: File | Mapping[str, Any],
    public: File | Sequence[int | str],
    proof: File | Mapping[str, Any],
    *,
    allow_test_key: bool = False,
) -> Verdict:
    """Checks a proof. Each argument is one of snarkjs's JSON files, or what `json.load` makes of it.

    A key with which anyone can forge proofs raises `InputError`, unless `allow_test_key` is true.
    """
    job = Job(_native.verify_groth16, load_object(key), load_numbers(public), load_object(proof), allow_test_key)
    return Verdict(reason=job.result())
