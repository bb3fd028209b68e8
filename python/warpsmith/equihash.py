"""Solves and verifies Equihash, the proof of work of Zcash. The difficulty target is not checked."""

from __future__ import annotations

from dataclasses import dataclass, field

from warpsmith import _native
from warpsmith._options import Backend, natural, place
from warpsmith._worker import Job, warned

__all__ = ["ZCASH", "Solution", "Verdict", "solve", "verify", "verify_header"]

ZCASH = (200, 9)


@dataclass(frozen=True, kw_only=True)
class Solution:
    """`data` is the minimal encoding of the indices, as a block header holds it."""

    nonce: bytes
    data: bytes
    indices: list[int] = field(repr=False)


@dataclass(frozen=True)
class Verdict:
    """It is true if the solution is valid. Otherwise `violation` names the first rule that is broken."""

    violation: str | None

    def __bool__(self) -> bool:
        return self.violation is None


def solve(
    input: bytes,
    nonce: bytes,
    *,
    count: int = 1,
    params: tuple[int, int] = ZCASH,
    backend: Backend = "auto",
    device: int | None = None,
) -> list[Solution]:
    """The solutions for `count` nonces, which count up from `nonce` as a little-endian number.

    In Zcash the input is the first 108 bytes of the header, and a nonce has 32.
    """
    count, where = natural("count", count, least=1), place(backend, device)
    job = Job(_native.solve_equihash, _bytes(input), _bytes(nonce), count, _params(params), where)
    return [Solution(nonce=own, indices=indices, data=data) for own, indices, data in warned(job.result())]


def verify(input: bytes, nonce: bytes, solution: bytes, *, params: tuple[int, int] = ZCASH) -> Verdict:
    """Checks a solution in its minimal encoding."""
    return Verdict(_native.verify_equihash(_bytes(input), _bytes(nonce), _bytes(solution), _params(params)))


def verify_header(header: bytes) -> Verdict:
    """Checks the solution of a serialised Zcash header, or of a whole block."""
    return Verdict(_native.verify_header(_bytes(header)))


def _bytes(value: bytes) -> bytes:
    # `bytes` itself would take a number for a length.
    return memoryview(value).tobytes()


def _params(params: tuple[int, int]) -> tuple[int, int]:
    n, k = (natural("a parameter", number, most=2**32 - 1) for number in params)
    return n, k
