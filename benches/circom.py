#!/usr/bin/env python3
"""Times the commands for circom circuits beside programs that take snarkjs's arguments, and checks what they write.

    circom.py witness WARPSMITH CIRCUIT.wasm INPUT.json [--peer COMMAND]...
    circom.py keys WARPSMITH CIRCUIT.r1cs CURVE POWER [--peer COMMAND]... [--backend NAME] [--keep FOLDER]

A witness is timed on one core, first with an empty cache. Set the peers' own flags in COMMAND, where `{}` stands for
the step.
"""

import argparse
import filecmp
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path


def seconds(command: list[str], cache: Path, limit: float | None = None) -> float:
    environment, start = os.environ | {"XDG_CACHE_HOME": str(cache)}, time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL, env=environment, timeout=limit)
    return time.perf_counter() - start


def peer_command(peer: str, step: list[str]) -> list[str]:
    return shlex.split((peer if "{}" in peer else peer + " {}").replace("{}", shlex.join(step)))


def witness(options: argparse.Namespace, folder: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    files, ours, theirs = [options.wasm, options.input], folder / "ours.wtns", folder / "theirs.wtns"
    for when, caches in ("first", range(5)), ("later", [0] * 5):
        command = [options.warpsmith, "r1cs", "witness", *files, str(ours)]
        print(f"ours, {when}: {statistics.median(seconds(command, folder / str(cache)) for cache in caches):.3f} s")
    for peer in options.peer:
        command = peer_command(peer, ["wtns", "calculate", *files, str(theirs)])
        print(f"{peer}: {statistics.median(seconds(command, folder) for _ in range(5)):.3f} s")
        assert filecmp.cmp(ours, theirs, shallow=False), f"{peer} has another witness"


def keys(options: argparse.Namespace, folder: Path) -> None:
    new, plain, powers, first, key = (str(folder / name) for name in "0.ptau 1.ptau p.ptau 0.zkey 1.zkey".split())
    theirs = str(folder / "theirs")

    def ours(*step: str) -> float:
        return seconds([options.warpsmith, *step, "--backend", options.backend], folder)

    def is_same(output: str) -> Callable[[], object]:
        return lambda: filecmp.cmp(output, theirs, shallow=False)

    def compare(name: str, step: list[str], output: list[str], holds: Callable[[], object] = lambda: True) -> None:
        """Each of our runs under five seconds is repeated, which also leaves out the compiling of kernels."""
        times = [ours(*step, *output)]
        times += [ours(*step, *output) for _ in range(2 if times[0] < 5 else 0)]
        cells = [f"{name}: ours {(own := statistics.median(times)):.2f} s"]
        for peer in options.peer if name not in options.alone else []:
            try:
                other = seconds(peer_command(peer, step + [theirs] * len(output)), folder, options.limit)
                assert holds(), f"{peer} wrote another file"
                cells.append(f"{peer} {other:.2f} s ({other / own:.1f}x)")
            except subprocess.TimeoutExpired:
                cells.append(f"{peer} over {options.limit} s")
            except subprocess.CalledProcessError as error:
                cells.append(f"{peer} failed: {error.stderr[-200:]!r}")
        print("; ".join(cells), flush=True)

    seconds([options.warpsmith, "powersoftau", "new", options.curve, options.power, new], folder)
    compare("powers", ["powersoftau", "contribute", "-e=typed", new], [plain])
    compare("prepare", ["powersoftau", "prepare", "phase2", plain], [powers], is_same(powers))
    compare("powers-check", ["powersoftau", "verify", powers], [])
    compare("setup", ["groth16", "setup", options.circuit, powers], [first], is_same(first))
    check = ["zkey", "verify", options.circuit, powers]
    compare("contribute", ["zkey", "contribute", "-e=typed", first], [key], lambda: ours(*check, theirs))
    compare("key-check", [*check, key], [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    modes = parser.add_subparsers(required=True)
    for run, names in (witness, ["wasm", "input"]), (keys, ["circuit", "curve", "power"]):
        mode = modes.add_parser(run.__name__)
        mode.set_defaults(run=run, keep=None)
        for name in "warpsmith", *names:
            mode.add_argument(name)
        mode.add_argument("--peer", action="append", default=[])
    mode.add_argument("--backend", default="cpu")
    mode.add_argument("--alone", action="append", default=[], help="a step that the peers leave out")
    mode.add_argument("--limit", type=float, help="the seconds that a peer may take for a step")
    mode.add_argument("--keep", type=Path, help="a folder in which the files stay")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.run(options, options.keep or Path(folder))


if __name__ == "__main__":
    main()
