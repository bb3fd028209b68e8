"""Contributes to a Groth16 key, checks it and exports its verifier, as `warpsmith zkey` does."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from warpsmith import _native
from warpsmith._circuits import KEY, Audit, Contribution, audit, beacon_of, contribution, load_object
from warpsmith._options import Backend, place
from warpsmith._sources import File, FilePath, load, load_numbers
from warpsmith._worker import Job, warned

__all__ = [
    "Audit",
    "Contribution",
    "beacon",
    "contribute",
    "solidity_call_data",
    "solidity_verifier",
    "verification_key",
    "verify",
]


def contribute(
    old: FilePath,
    new: FilePath,
    *,
    name: str = "",
    entropy: bytes = b"",
    backend: Backend = "auto",
    device: int | None = None,
) -> str:
    """Adds a secret from the operating system to a key, wipes it, and gives the contribution's hash."""
    return warned(contribution(KEY, (old, new), (name, entropy, None), place(backend, device)))


def beacon(
    old: FilePath,
    new: FilePath,
    value: str | bytes,
    exponent: int,
    *,
    name: str = "",
    backend: Backend = "auto",
    device: int | None = None,
) -> str:
    """Adds a public value to a key, hashed `2**exponent` times. A string is hexadecimal."""
    return warned(contribution(KEY, (old, new), (name, b"", beacon_of(value, exponent)), place(backend, device)))


def verify(
    circuit: File,
    powers: FilePath,
    key: FilePath,
    *,
    backend: Backend = "auto",
    device: int | None = None,
    allow_test_key: bool = False,
) -> Audit:
    """Checks that a key came of this circuit, these powers and the contributions that it lists."""
    powers, key = os.path.realpath(powers), os.path.realpath(key)
    return audit(
        warned(Job(_native.verify_key, load(circuit), powers, key, place(backend, device), allow_test_key).result())
    )


def verification_key(key: FilePath, *, allow_test_key: bool = False) -> dict[str, Any]:
    """What verification_key.json holds. A key with no secret contribution raises `InputError`, unless it is allowed."""
    exported: dict[str, Any] = json.loads(
        Job(_native.export_key, os.path.realpath(key), False, allow_test_key).result()
    )
    return exported


def solidity_verifier(key: FilePath, *, allow_test_key: bool = False) -> str:
    """The source of a contract that verifies the key's proofs."""
    return Job(_native.export_key, os.path.realpath(key), True, allow_test_key).result()


def solidity_call_data(public: File | Sequence[int | str], proof: File | Mapping[str, Any]) -> str:
    """The arguments with which that contract checks a proof."""
    return Job(_native.call_data, load_numbers(public), load_object(proof)).result()
