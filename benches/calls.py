"""Times `warpsmith.extract` beside the command, in turn, and checks that both find the same."""

import argparse
import json
import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path

import warpsmith

Found = list[list[str]]

SCRIPT = """import json, sys, warpsmith
for report in warpsmith.extract_many(sys.argv[1], backend=sys.argv[2]):
    print(json.dumps(report.to_dict()))"""


def run(*words: object) -> Found:
    lines = subprocess.run(list(map(str, words)), stdout=subprocess.PIPE, check=False).stdout.splitlines()
    return sorted([finding["sha256"] for finding in json.loads(line)["findings"]] for line in lines)


def call(path: Path, backend: str) -> Found:
    options = {"backend": backend}
    reports = warpsmith.extract_many(path, **options) if path.is_dir() else [warpsmith.extract(path, **options)]
    return sorted([finding.sha256 for finding in report.findings] for report in reports)


def first_call(path: Path, backend: str) -> Found:
    warpsmith.close()
    return call(path, backend)


def compare(program: str, path: Path, backend: str, rounds: int) -> None:
    words = ("extract", path, "--json", "--backend", backend)
    ways: list[Callable[[], Found]] = [
        lambda: run(program, *words),
        lambda: first_call(path, backend),
        lambda: call(path, backend),
        lambda: run(Path(sysconfig.get_path("scripts"), "warpsmith"), *words),
        lambda: run(sys.executable, "-c", SCRIPT, path, backend),
    ]
    expected, times = ways[0](), [[] for _ in ways]
    for _ in range(rounds):
        for number, (way, seconds) in enumerate(zip(ways, times, strict=True)):
            started = time.perf_counter()
            if way() != expected or not expected:
                raise SystemExit(f"the findings differ in {path}")
            seconds.append(time.perf_counter() - started)
            if number == 2:
                warpsmith.close()
    command, *others = map(statistics.median, times)
    print(
        f"| {path.name} | {backend} | {command:.3f} s |", *(f"{other / command:.2f} |" for other in others), flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the command as cargo builds it")
    parser.add_argument("paths", type=Path, nargs="+", help="files or folders")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print("| input | back end | the command | first call | later call | the wheel's command | a whole script |")
    print("| --- " * 7 + "|")
    for path in arguments.paths:
        compare(arguments.program, path, arguments.backend, arguments.rounds)


if __name__ == "__main__":
    main()
