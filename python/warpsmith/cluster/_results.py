"""The folder of results. It is also the only record of what is done, so that the two cannot disagree."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa
from pyarrow import parquet

from warpsmith._options import DEFAULT_DEPTH
from warpsmith.cluster._store import Store
from warpsmith.errors import InputError, OptionError

Format = Literal["jsonl", "parquet"]

# Readers of Parquet pass over a name that starts so.
MANIFEST = "_run.json"
VERSION = 1

# Rows are written when either is reached. That much work is lost if the command itself is killed.
PART_SECONDS = 30
PART_CHARACTERS = 64 << 20

_TEXT, _TEXTS = pa.string(), pa.list_(pa.string())
_FINDING = pa.struct(
    {
        "format": _TEXT,
        "flags": _TEXTS,
        "preview": _TEXT,
        "steps": _TEXTS,
        "length": pa.int64(),
        "evidence_bits": pa.float64(),
        "detector": _TEXT,
        "sha256": _TEXT,
    }
)
SCHEMA = pa.schema(
    {
        "file": _TEXT,
        "format": _TEXT,
        "complete": pa.bool_(),
        "error": _TEXT,
        "flags": _TEXTS,
        "findings": pa.list_(_FINDING),
        "report": _TEXT,
    }
)


@dataclass
class Tally:
    files: int = 0
    with_findings: int = 0
    errors: int = 0

    def count(self, row: Mapping[str, Any]) -> None:
        self.files += 1
        self.with_findings += bool(row["findings"])
        self.errors += row.get("error") is not None


class Results:
    def __init__(self, store: Store, format: Format, terms: Mapping[str, object]) -> None:
        """`terms` are the source and the options, which must be the same in every run into this folder."""
        self._store, self._format = store, format
        self._lines: list[str] = []
        self._characters, self._written_at = 0, time.monotonic()
        self.tally = Tally()
        store.create()
        names = [name for name in store.names() if "/" not in name and not name.startswith(".")]
        manifest = {"version": VERSION, "format": format, **terms}
        if MANIFEST in names:
            self._check(json.loads(json.dumps(manifest)))
        elif names:
            raise OptionError(f"{store.title} holds other files; name a new folder for the results")
        else:
            store.write(MANIFEST, json.dumps(manifest, indent=2).encode())
        self.done: set[str] = set()
        for name in names:
            if name.startswith("part-") and name.endswith(f".{format}"):
                self._recall(name)

    def _check(self, wanted: dict[str, object]) -> None:
        try:
            stored = dict(json.loads(self._store.read(MANIFEST)))
        except (ValueError, TypeError):
            raise InputError(f"{MANIFEST} in {self._store.title} is damaged") from None
        if stored.get("version") != VERSION:
            raise InputError(f"{self._store.title} was written by a newer warpsmith")
        if "deep" not in stored:
            # A run that was begun before these options existed goes on, with today's default for the depth.
            stored |= {"rules": [], "deep": False, "timeout": None}
            if (stored.get("depth"), wanted["depth"]) == (32, DEFAULT_DEPTH):
                stored["depth"] = DEFAULT_DEPTH
        if changed := sorted(key for key in wanted | stored if wanted.get(key) != stored.get(key)):
            raise OptionError(
                f"{self._store.title} holds a run that differs in: {', '.join(changed)}. "
                f"Use what its {MANIFEST} says, or name a new folder for the results"
            )

    def _recall(self, part: str) -> None:
        try:
            for row in self._rows(self._store.read(part)):
                self.done.add(row["file"])
                self.tally.count(row)
        except (ValueError, KeyError, TypeError, pa.ArrowException):
            advice = "delete it, and its files will be searched again"
            raise InputError(f"{part} in {self._store.title} is damaged; {advice}") from None

    def _rows(self, part: bytes) -> Iterator[dict[str, Any]]:
        if self._format == "jsonl":
            return map(json.loads, part.splitlines())
        table = parquet.ParquetFile(pa.BufferReader(part)).read(["file", "error", "findings"])
        return map(dict, table.to_pylist())

    def add(self, line: str) -> None:
        self._lines.append(line)
        self._characters += len(line)
        self.tally.count(json.loads(line))

    def is_due(self) -> bool:
        return self._characters > PART_CHARACTERS or time.monotonic() > self._written_at + PART_SECONDS

    def write(self) -> None:
        # If writing is interrupted the rows may be lost, but they are never written twice.
        lines, self._lines, self._characters, self._written_at = self._lines, [], 0, time.monotonic()
        if lines:
            content = "".join(f"{line}\n" for line in lines).encode() if self._format == "jsonl" else _parquet(lines)
            self._store.write(f"part-{uuid.uuid4().hex}.{self._format}", content)


def _parquet(lines: list[str]) -> bytes:
    def row(line: str) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(line)
        flags = dict.fromkeys(flag for finding in report["findings"] for flag in finding.get("flags", []))
        return report | {"flags": list(flags), "report": line}

    sink = pa.BufferOutputStream()
    parquet.write_table(pa.Table.from_pylist([row(line) for line in lines], SCHEMA), sink)
    return bytes(sink.getvalue())
