"""Makes and checks powers of tau, as `warpsmith powersoftau` does."""

from __future__ import annotations

import os

from warpsmith import _native
from warpsmith._circuits import POWERS, Audit, Contribution, audit, beacon_of, contribution, draft
from warpsmith._options import Backend, natural, place
from warpsmith._sources import FilePath
from warpsmith._worker import Job, warned

__all__ = ["Audit", "Contribution", "beacon", "contribute", "new", "prepare_phase2", "verify"]


def new(curve: str, power: int, path: FilePath) -> str:
    """Starts a ceremony on `bn128` or `bls12381`, and gives the hash that its first contribution answers."""
    with draft(path, POWERS) as out:
        return Job(_native.new_powers, curve, natural("power", power, 1, 28), out).result()


def contribute(
    old: FilePath,
    new: FilePath,
    *,
    name: str = "",
    entropy: bytes = b"",
    backend: Backend = "auto",
    device: int | None = None,
) -> str:
    """Adds a secret from the operating system to the powers, wipes it, and gives the contribution's hash."""
    return warned(contribution(POWERS, (old, new), (name, entropy, None), place(backend, device)))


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
    """Adds a public value to the powers, hashed `2**exponent` times. A string is hexadecimal."""
    return warned(contribution(POWERS, (old, new), (name, b"", beacon_of(value, exponent)), place(backend, device)))


def prepare_phase2(old: FilePath, new: FilePath, *, backend: Backend = "auto", device: int | None = None) -> None:
    """Adds the transforms that `groth16.setup` needs."""
    with draft(new, POWERS, old) as out:
        warned((None, Job(_native.prepare_powers, os.path.realpath(old), out, place(backend, device)).result()))


def verify(
    path: FilePath, *, backend: Backend = "auto", device: int | None = None, allow_test_key: bool = False
) -> Audit:
    """Checks the contributions and the points."""
    return audit(
        warned(Job(_native.verify_powers, os.path.realpath(path), place(backend, device), allow_test_key).result())
    )
