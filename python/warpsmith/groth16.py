"""Makes and checks Groth16 proofs, as `warpsmith groth16` does. It is not audited, and not constant-time."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from warpsmith import _native
from warpsmith._options import Backend, place
from warpsmith._sources import Content, File, FilePath, load, load_numbers
from warpsmith._worker import Job, warned

__all__ = ["Proved", "Verdict", "prove", "verify"]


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
    job = Job(_native.verify_groth16, _object(key), load_numbers(public), _object(proof), allow_test_key)
    return Verdict(reason=job.result())


def _object(source: File | Mapping[str, Any]) -> Content:
    return json.dumps(dict(source)).encode() if isinstance(source, Mapping) else load(source)
