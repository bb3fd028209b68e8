"""Keys from a ceremony, and proofs from inputs."""

import os
import signal
import struct
import threading
from pathlib import Path

import made
import pytest
import warpsmith
from warpsmith import groth16, powersoftau, r1cs, zkey

ORDER = 21888242871839275222246405745257275088548364400416034343698204186575808495617

# A generator for out = x * x, right for an x below 2**32. It fails an assertion if x is 0.
MODULE = """(module
  (import "runtime" "printErrorMessage" (func $fail))
  (memory (export "memory") 1)
  (data (i32.const 32) "PRIME\\01")
  (data (i32.const 256) "Error in template Square_0 line: 4")
  (global $letter (mut i32) (i32.const 255))
  (func (export "getMessageChar") (result i32)
    (global.set $letter (i32.add (global.get $letter) (i32.const 1))) (i32.load8_u (global.get $letter)))
  (func (export "getFieldNumLen32") (result i32) (i32.const 8))
  (func (export "getSharedRWMemoryStart") (result i32) (i32.const 0))
  (func (export "getWitnessSize") (result i32) (i32.const 3))
  (func (export "init") (param i32))
  (func (export "getRawPrime") (memory.copy (i32.const 0) (i32.const 32) (i32.const 32)))
  (func (export "getWitness") (param i32)
    (memory.copy (i32.const 0) (i32.add (i32.const 64) (i32.mul (local.get 0) (i32.const 32))) (i32.const 32)))
  (func (export "setInputSignal") (param i32 i32 i32)
    (memory.copy (i32.const 128) (i32.const 0) (i32.const 32))
    (i64.store (i32.const 96) (i64.mul (i64.load (i32.const 0)) (i64.load (i32.const 0))))
    (if (i64.eqz (i64.load (i32.const 0))) (then (call $fail)))))"""


def term(wire: int) -> bytes:
    return struct.pack("<II", 1, wire) + (1).to_bytes(32, "little")


HEADER = struct.pack("<I32s4IQI", 32, ORDER.to_bytes(32, "little"), 3, 1, 0, 1, 3, 1)
CIRCUIT = made.sections(b"r1cs", [HEADER, term(2) + term(2) + term(1)])


@pytest.fixture
def wasm() -> bytes:
    wasmtime = pytest.importorskip("wasmtime")
    prime = "".join(f"\\{byte:02x}" for byte in ORDER.to_bytes(32, "little"))
    return bytes(wasmtime.wat2wasm(MODULE.replace("PRIME", prime)))


@pytest.fixture
def keys(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, backend: str) -> list[str]:
    """Makes p.ptau, 0.zkey and c.zkey in the current folder, and gives the hashes of the key's contributions."""
    monkeypatch.chdir(tmp_path)
    powersoftau.new("bn128", 3, "0.ptau")
    powersoftau.contribute("0.ptau", "1.ptau", name="first", backend=backend)
    powersoftau.beacon("1.ptau", "2.ptau", b"\xc0\xff", 10, backend=backend)
    powersoftau.prepare_phase2("2.ptau", "p.ptau", backend=backend)
    groth16.setup(CIRCUIT, "p.ptau", "0.zkey", backend=backend)
    return [zkey.contribute("0.zkey", "1.zkey", backend=backend), zkey.beacon("1.zkey", "c.zkey", "ab", 10)]


def test_a_ceremony_verifies_and_its_key_proves(keys: list[str], backend: str) -> None:
    audit = powersoftau.verify("p.ptau", backend=backend)
    assert audit and [(own.name, own.beacon) for own in audit.contributions] == [("first", None), ("", ("c0ff", 10))]
    audit = zkey.verify(CIRCUIT, "p.ptau", "c.zkey", backend=backend)
    assert audit and [own.hash for own in audit.contributions] == keys
    proof, public = groth16.prove("c.zkey", [1, 9, 3], backend=backend)
    assert groth16.verify(zkey.verification_key("c.zkey"), public, proof)
    assert zkey.solidity_call_data(public, proof).endswith(f'["0x{9:064x}"]')
    assert "contract Groth16Verifier" in zkey.solidity_verifier("c.zkey")


def test_unsafe_keys_and_lost_files_are_refused(keys: list[str]) -> None:
    assert "give allow_test_key=True" in str(zkey.verify(CIRCUIT, "p.ptau", "0.zkey").reason)
    with pytest.raises(warpsmith.InputError, match="give allow_test_key=True"):
        zkey.verification_key("0.zkey")
    before = sorted(os.listdir())
    with pytest.raises(warpsmith.InputError, match="not prepared"):
        groth16.setup(CIRCUIT, "1.ptau", "new.zkey")
    with pytest.raises(warpsmith.OptionError, match="hexadecimal"):
        zkey.beacon("1.zkey", "new.zkey", "xyz", 10)
    for new in "1.zkey", "p.ptau":
        with pytest.raises(FileExistsError):
            zkey.contribute("1.zkey", new)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        zkey.beacon("1.zkey", "new.zkey", "ab", 34)
    assert sorted(os.listdir()) == before


def test_inputs_give_witnesses_outputs_and_proofs(keys: list[str], wasm: bytes, backend: str) -> None:
    assert r1cs.check(CIRCUIT, r1cs.witness(wasm, {"x": [ORDER + 7]})).outputs == [49]
    failed = r1cs.check(CIRCUIT, {"x": 0}, wasm=wasm)
    assert not failed and failed.failed_assertions == [r1cs.Assertion(template="Square", line=4, count=1)]
    with pytest.raises(warpsmith.InputError, match="an assertion failed in Square, line 4"):
        groth16.fullprove({"x": 0}, wasm, "c.zkey")
    proved = [groth16.fullprove(b'{"x": 1}', wasm, "c.zkey", backend=backend)]
    proved += groth16.fullprove_many(({"x": x} for x in range(2, 7)), wasm, "c.zkey", backend=backend)
    key = zkey.verification_key("c.zkey")
    assert [public for proof, public in proved if groth16.verify(key, public, proof)] == [
        [str(x * x)] for x in range(1, 7)
    ]
