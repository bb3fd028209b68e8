"""The path search, the check of a witness, and Equihash."""

import struct
from pathlib import Path

import made
import pytest
import warpsmith
from warpsmith import equihash, paths, r1cs

PRIME = 21888242871839275222246405745257275088548364400416034343698204186575808495617
SPELT = bytes(byte >> shift & 1 for byte in b"%PDF-1.4" for shift in range(7, -1, -1))


def test_paths_agree_with_the_command(tmp_path: Path, backend: str) -> None:
    (file := tmp_path / "bits").write_bytes(SPELT)
    result, [printed] = paths.search(file, bits=1, backend=backend), made.command_json("paths", file, "--bits", "0x01")
    assert result.success and result.backend == backend
    ours = [(candidate.data.hex(), candidate.composite_score) for candidate in result.candidates]
    assert ours == [(candidate["hex"], candidate["score"]) for candidate in printed["candidates"]]
    assert result.tightest.data.startswith(b"%PDF") and result.tightest.format_name == "PDF"
    assert result.tightest.path[:2] == [paths.BitCoordinate(0, 0), paths.BitCoordinate(1, 0)]
    assert result.metrics.total_paths_possible == 2**64 - 1


def test_paths_take_settings_and_keywords_override_them(tmp_path: Path) -> None:
    (tmp_path / "own.json").write_text('{"signatures": [{"format": "MINE", "signatures": [{"magic": "25504446"}]}]}')
    (config := tmp_path / "paths.yaml").write_text("signature_dictionary_path: own.json\noutput: {top_n_results: 2}")
    result = paths.search(SPELT, config, bits="0x01")
    assert (len(result.candidates), result.tightest.format_name) == (2, "MINE")
    assert len(paths.search(SPELT, {"output": {"top_n_results": 2}}, bits=1, top=3).candidates) == 3
    with pytest.raises(warpsmith.OptionError, match="outpt"):
        paths.search(SPELT, {"outpt": {}})
    with pytest.raises(warpsmith.LimitError):
        paths.search(bytes(2 << 20))


def product_circuit() -> bytes:
    """Its one constraint is w2 * w3 = w1."""
    header = struct.pack("<I32s4IQI", 32, PRIME.to_bytes(32, "little"), 4, 1, 0, 2, 4, 1)
    constraint = b"".join(struct.pack("<II32s", 1, wire, b"\1") for wire in (2, 3, 1))
    return made.sections(b"r1cs", [header, constraint, struct.pack("<4Q", *range(4))])


def test_a_violation_has_names_and_whole_numbers(tmp_path: Path, backend: str) -> None:
    (circuit := tmp_path / "product.r1cs").write_bytes(product_circuit())
    circuit.with_suffix(".sym").write_text("1,1,0,main.out\n2,2,0,main.x\n3,3,0,main.y\n")
    assert r1cs.check(circuit, [1, PRIME - 15, 3, PRIME - 5], backend=backend)
    verdict = r1cs.check(circuit, b'["1", "12", "3", "5"]', backend=backend)
    [violation] = verdict.violated
    assert not verdict and (violation.a, violation.b, violation.c) == (3, 5, 12)
    assert {signal.name: signal.value for signal in violation.signals} == {"main.x": 3, "main.y": 5, "main.out": 12}
    assert violation.signals[2].mending_values == (15,)


def test_bad_circuits_and_witnesses_are_input_errors() -> None:
    with pytest.raises(warpsmith.InputError, match="the circuit"):
        r1cs.check(product_circuit()[:50], [1, 15, 3, 5])
    with pytest.raises(warpsmith.InputError, match="4"):
        r1cs.check(product_circuit(), [1, 15, 3])


def test_equihash_solves_and_verifies(backend: str) -> None:
    solutions = equihash.solve(b"abc", bytes(4), count=8, params=(48, 5), backend=backend)
    printed = made.command_json(*"equihash solve --params 48,5 --input 616263 --nonce 00000000 --count 8".split())
    expected = [(line["nonce"], one["hex"], one["indices"]) for line in printed for one in line["solutions"]]
    assert solutions and [(one.nonce.hex(), one.data.hex(), one.indices) for one in solutions] == expected
    assert all(equihash.verify(b"abc", one.nonce, one.data, params=(48, 5)) for one in solutions)
    assert "collision" in equihash.verify(b"abd", solutions[0].nonce, solutions[0].data, params=(48, 5)).violation


def test_a_header_is_verified() -> None:
    solution = equihash.solve(bytes(108), bytes(32), count=8, params=(48, 5))[0]
    rest = solution.nonce + bytes([len(solution.data)]) + solution.data
    assert equihash.verify_header(bytes(108) + rest)
    assert not equihash.verify_header(b"\1" * 108 + rest)
    with pytest.raises(warpsmith.InputError):
        equihash.verify_header(bytes(20))
    with pytest.raises(warpsmith.OptionError):
        equihash.solve(b"", b"\0", params=(7, 7))
