"""The flags and the exit status of `warpsmith-ray`."""

from __future__ import annotations

import argparse
import os
import sys
from importlib.util import find_spec
from typing import cast

from warpsmith import Error, __version__
from warpsmith._options import Options
from warpsmith._sources import escaped

EPILOG = """Run the same command again to go on after an interruption. The exit status is 0 if every file has a row,
even one with an error, and 2 if the run failed or a file could not be read."""


def _positive(word: str) -> int:
    if not word.isdecimal() or int(word) == 0:
        raise argparse.ArgumentTypeError("it must be a whole number above 0")
    return int(word)


def _parser() -> argparse.ArgumentParser:
    description = "Searches every file of a folder or an object store for hidden data, on a Ray cluster."
    parser = argparse.ArgumentParser("warpsmith-ray", description=description, epilog=EPILOG)
    add = parser.add_argument
    add("source", help="a folder that every node sees at the same path, or a URI such as s3://bucket/case")
    add("results", help="a folder or a URI for the results, which have one row for each file")
    add("--format", choices=("jsonl", "parquet"), default="jsonl", help="of the results (default: jsonl)")
    add("--out", metavar="FOLDER", help="save each finding here, named by its SHA-256; every node must reach it")
    add("--address", help="of the cluster (default: the one that is running, or else a new one on this machine)")
    add("--workers", type=_positive, metavar="N", help="at most so many (default: one for each GPU, or as many as fit)")
    add("--cpus-per-worker", type=_positive, metavar="N", help="(default: a GPU's share of its node, or else 4)")
    add("--version", action="version", version=f"%(prog)s {__version__}")
    add = parser.add_argument_group("as for `warpsmith extract`", argument_default=argparse.SUPPRESS).add_argument
    add("--pattern", metavar="REGEX")
    for flag, value in (
        ("password", "TEXT"),
        ("wordlist", "FILE"),
        ("mask", "MASK"),
        ("rules", "FILE"),
        ("only", "NAMES"),
        ("skip", "NAMES"),
    ):
        add(f"--{flag}", action="append", metavar=value)
    add("--seeds", action="store_true")
    add("--depth", type=int, metavar="LEVELS")
    add("--quick", action="store_true")
    add("--deep", action="store_true")
    add("--timeout", type=float, metavar="SECONDS")
    add("--backend", choices=("auto", "cuda", "cpu"))
    return parser


def _say(message: str) -> None:
    print(f"warpsmith-ray: {escaped(message)}", file=sys.stderr, flush=True)


def main() -> None:
    flags = vars(_parser().parse_args())
    if not (find_spec("ray") and find_spec("pyarrow")):
        _say("Ray or Arrow is missing. Install warpsmith again with its extra, as in: pip install '.[ray]'")
        sys.exit(2)
    # A case is confidential, and so is the fact that it is being searched. A joined cluster has its own setting.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    from warpsmith.cluster._run import Run

    options = cast(Options, {name: flags.pop(name) for name in Options.__annotations__ if name in flags})
    try:
        Run(options=options, **flags).finish(_say)
    except (Error, OSError) as error:
        _say(f"error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        _say("stopped; the same command goes on from here")
        sys.exit(130)


if __name__ == "__main__":
    main()
