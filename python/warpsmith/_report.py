"""What a search gives back. The fields are the keys of `warpsmith extract --json`."""

from __future__ import annotations

import copy
import itertools
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warpsmith._records import record
from warpsmith._sources import FilePath

# Leaves room for a number and an extension in the 255 bytes that file systems allow.
NAME_BYTES = 160


@dataclass(frozen=True, kw_only=True)
class Area:
    """A rectangle of pixels, counted from the top left."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A payload. `replay` makes its `data` again from its `steps`."""

    format: str
    flags: list[str] = field(default_factory=list)
    preview: str
    steps: list[str]
    length: int
    evidence_bits: float
    data: bytes = field(repr=False)
    extension: str = field(repr=False)
    detector: str = field(repr=False)
    layout: str = field(repr=False)
    bit_offset: int = field(repr=False)
    sha256: str = field(repr=False)
    tool: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    guess: str | None = field(default=None, repr=False)
    damage: str | None = field(default=None, repr=False)
    place: str | None = field(default=None, repr=False)
    area: Area | None = field(default=None, repr=False)
    parent: int | None = field(default=None, repr=False)
    member: str | None = field(default=None, repr=False)
    folded: int | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Hint:
    """Something that is worth a look, though ordinary files have it too."""

    detector: str
    text: str
    steps: list[str]
    view: bool = False


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """A field of ordinary metadata."""

    name: str
    value: str
    written: bool
    steps: list[str]
    preview: str
    layout: str
    place: str
    length: int
    member: str | None = None


@dataclass(frozen=True, kw_only=True)
class NestedFile:
    """A file inside the one that was searched. Never use its name as a path."""

    name: str | None = None
    format: str
    length: int
    steps: list[str]


@dataclass(frozen=True, kw_only=True)
class EmbeddingRate:
    """An estimate of the share of a channel's lowest bits that have been overwritten."""

    channel: str
    rate: float
    error: float


@dataclass(frozen=True, kw_only=True)
class Stats:
    """The work done for one file."""

    backend: str = "cpu"
    layouts: int = 0
    offsets: int = 0
    hits: int = 0
    sweep_ms: float = 0.0
    total_ms: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result of searching one file. Only `extract_many` gives one with an `error`."""

    file: str
    format: str
    findings: list[Finding]
    hints: list[Hint]
    warnings: list[str]
    complete: bool
    partial: bool = False
    deep_tries_more: bool = field(default=False, repr=False)
    error: str | None = None
    size: int = field(default=0, repr=False)
    sha256: str | None = field(default=None, repr=False)
    version: str = field(default="", repr=False)
    options: list[str] = field(default_factory=list, repr=False)
    metadata: list[Metadata] = field(repr=False)
    files: list[NestedFile] = field(repr=False)
    embedding_rates: list[EmbeddingRate] = field(repr=False)
    stats: Stats = field(repr=False)
    saved: list[Path] = field(default_factory=list, repr=False, compare=False)
    _json: dict[str, Any] = field(repr=False, compare=False)

    @property
    def flags(self) -> list[str]:
        """The flags of all findings, each once. Those of findings that are a `guess` come last."""
        return list(dict.fromkeys(flag for finding in self.findings for flag in finding.flags))

    def to_dict(self) -> dict[str, Any]:
        """The object that the command prints with `--json`."""
        return copy.deepcopy(self._json) | ({"saved": [str(path) for path in self.saved]} if self.saved else {})

    def save(self, folder: FilePath) -> list[Path]:
        """Writes each finding to a new file. It never overwrites, and no name inside a file decides a path."""
        os.makedirs(folder, exist_ok=True)
        name = re.sub(r"[^\w.-]", "_", os.path.basename(self.file).strip("<>").lstrip(".-"))
        name = name.encode()[:NAME_BYTES].decode(errors="ignore")
        return [_write_new(folder, f"{name}-{number}", found) for number, found in enumerate(self.findings, 1)]

    def _repr_html_(self) -> str:
        from warpsmith._notebook import html_of

        return html_of(self)


def _write_new(folder: FilePath, stem: str, finding: Finding) -> Path:
    for copy_number in itertools.count(1):
        path = Path(folder, f"{stem}{f'.{copy_number}' if copy_number > 1 else ''}.{finding.extension}")
        with suppress(FileExistsError), path.open("xb") as file:
            try:
                file.write(finding.data)
                file.flush()
            except BaseException:
                path.unlink()
                raise
            break
    return path


def report_of(json: dict[str, Any], payloads: list[tuple[str, bytes]]) -> Report:
    def finding(own: dict[str, Any], payload: tuple[str, bytes]) -> Finding:
        area = record(Area, own["area"]) if "area" in own else None
        return record(Finding, own, extension=payload[0], data=payload[1], area=area)

    return record(
        Report,
        json,
        findings=[finding(*pair) for pair in zip(json["findings"], payloads, strict=True)],
        hints=[record(Hint, hint) for hint in json["hints"]],
        metadata=[record(Metadata, item) for item in json["metadata"]],
        files=[record(NestedFile, file) for file in json["files"]],
        embedding_rates=[record(EmbeddingRate, rate) for rate in json["embedding_rates"]],
        stats=record(Stats, json["stats"]),
        _json=json,
    )


def unsearched(file: str, error: str | None) -> Report:
    """The report on a file that could not be searched, or with no error on an empty one."""
    lists: dict[str, list[object]] = {
        key: [] for key in ("findings", "hints", "warnings", "metadata", "files", "embedding_rates")
    }
    outcome: dict[str, object] = {"format": "empty" if error is None else "", "complete": error is None}
    outcome |= {"partial": False, "deep_tries_more": False} | ({"error": error} if error else {})
    return report_of({"file": file, **outcome, **lists, "stats": vars(Stats())}, [])
