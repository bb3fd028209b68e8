"""Proofs, with a key that is made here from known secrets."""

import json
import struct
from pathlib import Path
from typing import Any

import made
import pytest
import warpsmith
from warpsmith import groth16

ORDER = 21888242871839275222246405745257275088548364400416034343698204186575808495617
PRIME = 21888242871839275222246405745257275088696311157297823662689037894645226208583

# A coordinate is c0 + c1 * u with u * u = -1, and in G1 c1 is 0. The point at infinity is None.
Coordinate = tuple[int, int]
Point = tuple[Coordinate, Coordinate] | None

G1: Point = ((1, 0), (2, 0))
G2: Point = (
    (
        10857046999023057135944570762232829481370756359578518086990519993285655852781,
        11559732032986387107991004021392285783925812861821192530917403151452391805634,
    ),
    (
        8495653923123431417604973247489272438418190587263600148770280649306958101930,
        4082367875863433681332203403145435568316851327593401208105741076214120093531,
    ),
)


def less(a: Coordinate, b: Coordinate) -> Coordinate:
    return (a[0] - b[0]) % PRIME, (a[1] - b[1]) % PRIME


def times(a: Coordinate, b: Coordinate) -> Coordinate:
    return (a[0] * b[0] - a[1] * b[1]) % PRIME, (a[0] * b[1] + a[1] * b[0]) % PRIME


def add(p: Point, q: Point) -> Point:
    """Opposite points do not meet here."""
    if p is None or q is None:
        return p or q
    (x, y), (other_x, other_y) = p, q
    rise, run = (times((3, 0), times(x, x)), times((2, 0), y)) if p == q else (less(other_y, y), less(other_x, x))
    slope = times(times(rise, (run[0], -run[1])), (pow(run[0] ** 2 + run[1] ** 2, -1, PRIME), 0))
    sum_x = less(less(times(slope, slope), x), other_x)
    return sum_x, less(times(slope, less(x, sum_x)), y)


def multiple(generator: Point, factor: int) -> list[list[int]]:
    total: Point = None
    for bit in f"{factor % ORDER:b}":
        total = add(add(total, total), generator if bit == "1" else None)
    return [list(coordinate[: 1 if generator is G1 else 2]) for coordinate in total or ((0, 0), (0, 0))]


def stored(generator: Point, *factors: int) -> bytes:
    parts = (part for factor in factors for coordinate in multiple(generator, factor) for part in coordinate)
    return b"".join(((part << 256) % PRIME).to_bytes(32, "little") for part in parts)


def written(generator: Point, factor: int) -> list[Any]:
    x, y = ([str(part) for part in coordinate] for coordinate in multiple(generator, factor))
    return [*x, *y, "1"] if generator is G1 else [x, y, ["1", "0"]]


def lagrange(tau: int, size: int) -> list[int]:
    roots = [pow(5, (ORDER - 1) // size * index, ORDER) for index in range(size)]
    return [(tau**size - 1) * root * pow(size * (tau - root), -1, ORDER) for root in roots]


def make_keys(path: Path, tau: int, delta: int = 1_299_709) -> dict[str, Any]:
    """For w2 * w3 = w1, where w1 is public. Rows 1 and 2 of A have the wires 0 and 1."""
    alpha, beta, gamma = 7919, 104_729, 1
    rows = lagrange(tau, 4)
    a, b, c = [rows[1], rows[2], rows[0], 0], [0, 0, 0, rows[0]], [0, rows[0], 0, 0]
    mixed = [(beta * a[w] + alpha * b[w] + c[w]) * pow(gamma if w < 2 else delta, -1, ORDER) for w in range(4)]
    one = ((1 << 512) % ORDER).to_bytes(32, "little")
    entries = [(0, 0, 2), (1, 0, 3), (0, 1, 0), (0, 2, 1)]
    header = struct.pack("<I32sI32s3I", 32, PRIME.to_bytes(32, "little"), 32, ORDER.to_bytes(32, "little"), 4, 1, 4)
    sections = [
        struct.pack("<I", 1),
        header + stored(G1, alpha, beta) + stored(G2, beta, gamma) + stored(G1, delta) + stored(G2, delta),
        stored(G1, *mixed[:2]),
        struct.pack("<I", len(entries)) + b"".join(struct.pack("<3I", *entry) + one for entry in entries),
        stored(G1, *a),
        stored(G1, *b),
        stored(G2, *b),
        stored(G1, *mixed[2:]),
        stored(G1, *(value * pow(delta, -1, ORDER) for value in lagrange(tau, 8)[1::2])),
    ]
    path.write_bytes(made.sections(b"zkey", sections))
    in_g2 = {"vk_beta_2": written(G2, beta), "vk_gamma_2": written(G2, gamma), "vk_delta_2": written(G2, delta)}
    return {"nPublic": 1, "vk_alpha_1": written(G1, alpha), "IC": [written(G1, mixed[w]) for w in (0, 1)], **in_g2}


def test_proofs_verify_and_the_last_key_is_not_kept_once_it_changes(tmp_path: Path, backend: str) -> None:
    for tau in (23, 29):
        key = make_keys(tmp_path / "c.zkey", tau)
        for x in (3, 4):
            proof, public = groth16.prove(tmp_path / "c.zkey", [1, 5 * x, x, 5], backend=backend)
            assert public == [str(5 * x)] and groth16.verify(key, public, proof)
    (tmp_path / "key.json").write_text(json.dumps(key))
    verdict = groth16.verify(tmp_path / "key.json", [20 + ORDER], json.dumps(proof).encode())
    assert not verdict and verdict.reason == "public value 0 is not below the prime"


def test_what_cannot_be_proved_or_verified_is_an_error(tmp_path: Path) -> None:
    key = make_keys(tmp_path / "c.zkey", 23)
    with pytest.raises(warpsmith.InputError, match="does not satisfy"):
        groth16.prove(tmp_path / "c.zkey", [1, 16, 3, 5])
    proof, public = groth16.prove(tmp_path / "c.zkey", [1, 15, 3, 5])
    with pytest.raises(warpsmith.InputError, match="swapped"):
        groth16.verify(proof, public, key)
    with pytest.raises(FileNotFoundError):
        groth16.prove(tmp_path / "missing.zkey", [1])
    (tmp_path / "c.zkey").write_bytes((tmp_path / "c.zkey").read_bytes()[:-1])
    with pytest.raises(warpsmith.InputError, match="cut off"):
        groth16.prove(tmp_path / "c.zkey", [1, 15, 3, 5])


def test_a_key_with_no_contribution_is_taken_only_for_a_test(tmp_path: Path, backend: str) -> None:
    key, arguments = make_keys(tmp_path / "c.zkey", 23, delta=1), (tmp_path / "c.zkey", [1, 15, 3, 5])
    proof, public = groth16.prove(*arguments, backend=backend, allow_test_key=True)
    assert groth16.verify(key, public, proof, allow_test_key=True)
    # The key is still loaded from the call that allowed it.
    for call in lambda: groth16.prove(*arguments, backend=backend), lambda: groth16.verify(key, public, proof):
        with pytest.raises(warpsmith.InputError, match="anyone can forge .* give allow_test_key=True"):
            call()


def test_numbers_that_may_have_been_rounded_are_refused(tmp_path: Path) -> None:
    key = make_keys(tmp_path / "c.zkey", 23)
    with pytest.raises(TypeError, match="float"):
        groth16.prove(tmp_path / "c.zkey", [1, 15.0, 3, 5])
    with pytest.raises(warpsmith.InputError, match="rounded"):
        groth16.prove(tmp_path / "c.zkey", b"[1, 15.0, 3, 5]")
    large = 2**53 + 1
    proof, public = groth16.prove(tmp_path / "c.zkey", [1, large, large, 1])
    assert public == [str(large)] and groth16.verify(key, [large], proof)
    with pytest.raises(warpsmith.InputError, match="digits"):
        groth16.verify(key, [f"{large:_}"], proof)
