"""Ranks the byte strings that paths through a file's bits can spell, as `warpsmith paths` does.

Settings and results have the names that explodethosebits gives them, where they mean the same.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from warpsmith import _native
from warpsmith._options import Backend, natural, place
from warpsmith._records import record
from warpsmith._sources import Content, File, load
from warpsmith._worker import Job, warned

__all__ = ["BitCoordinate", "Candidate", "Heuristics", "Metrics", "Result", "SignatureMatch", "search"]


class BitCoordinate(NamedTuple):
    """One bit of the input. Position 0 is the lowest."""

    byte_index: int
    bit_position: int


@dataclass(frozen=True, kw_only=True)
class Heuristics:
    """What a candidate's bytes look like."""

    entropy: float
    printable_ratio: float
    control_char_ratio: float
    max_null_run: int
    utf8_validity: float
    composite_score: float
    is_text: bool


@dataclass(frozen=True, kw_only=True)
class SignatureMatch:
    """The most confident signature in a candidate."""

    format_name: str
    category: str
    confidence: float
    match_offset: int


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A string that some path spells. `chance` is the probability that a random file of that size spells it too."""

    data: bytes
    composite_score: float
    format_name: str
    confidence: float
    chance: float
    chance_log10: float = field(repr=False)
    path: list[BitCoordinate] = field(repr=False)
    heuristics: Heuristics = field(repr=False)
    signature_match: SignatureMatch | None = field(repr=False)
    length_score: float = field(repr=False)
    structure_score: float = field(repr=False)
    partial: bool = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """The work done. A number of paths is None if it does not fit in 128 bits."""

    total_paths_possible: int | None
    total_paths_log10: float
    paths_evaluated: int | None
    paths_pruned: int | None
    prefixes_evaluated: int
    prefixes_stopped: list[int]
    prefixes_dropped: int
    trie_nodes: int
    depth_bytes: int
    effective_branching_factor: float
    wall_clock_seconds: float
    gpu_busy_share: float | None


@dataclass(frozen=True, kw_only=True)
class Result:
    """The best candidates first. `tightest` is the one with a signature that skips the fewest bytes."""

    candidates: list[Candidate]
    tightest: Candidate | None
    cut_short: list[str]
    backend: str
    metrics: Metrics = field(repr=False)

    @property
    def success(self) -> bool:
        return bool(self.candidates)


def search(
    source: File,
    config: File | Mapping[str, Any] | None = None,
    *,
    signatures: File | Mapping[str, Any] | None = None,
    bits: str | int | None = None,
    top: int | None = None,
    max_bytes: int | None = None,
    nodes: int | None = None,
    time_limit: float | None = None,
    early_stopping: bool | None = None,
    backend: Backend = "auto",
    device: int | None = None,
) -> Result:
    """Searches a file of up to 1 MiB.

    `config` is a settings file, or a mapping with the same keys. The other keywords override it, as the flags do.
    """
    counts = {"top": top, "max_bytes": max_bytes, "nodes": nodes}
    overrides = {
        **{name: None if count is None else natural(name, count) for name, count in counts.items()},
        "signatures": None if signatures is None else _document(signatures),
        "bits": hex(bits) if isinstance(bits, int) else bits,
        "time_limit": time_limit,
        "early_stopping": early_stopping,
    }
    folder = os.path.dirname(os.path.abspath(config)) if isinstance(config, str | os.PathLike) else os.getcwd()
    settings = _document({} if config is None else config)
    line, used = warned(
        Job(_native.search_paths, load(source), settings, folder, overrides, place(backend, device)).result()
    )
    outcome = json.loads(line)
    return Result(
        candidates=[_candidate(candidate) for candidate in outcome["candidates"]],
        tightest=outcome["tightest"] and _candidate(outcome["tightest"]),
        cut_short=outcome["cut_short"],
        backend=used,
        metrics=_metrics(outcome["metrics"]),
    )


def _document(document: File | Mapping[str, Any]) -> Content:
    return json.dumps(dict(document), default=os.fspath).encode() if isinstance(document, Mapping) else load(document)


def _candidate(own: dict[str, Any]) -> Candidate:
    signature, looks = own["signature"], own["heuristics"]
    match = signature and record(
        SignatureMatch, signature, format_name=signature["format"], match_offset=signature["offset"]
    )
    return record(
        Candidate,
        own,
        data=bytes.fromhex(own["hex"]),
        composite_score=own["score"],
        format_name=match.format_name if match else "",
        confidence=match.confidence if match else 0.0,
        path=[BitCoordinate(*pair) for pair in own.get("path", [])],
        heuristics=record(Heuristics, looks, control_char_ratio=looks["control_ratio"], composite_score=looks["score"]),
        signature_match=match,
    )


def _metrics(own: dict[str, Any]) -> Metrics:
    def exact(key: str) -> int | None:
        return int(own[key]["exact"]) if own[key] and own[key]["exact"] else None

    return record(
        Metrics,
        own,
        total_paths_possible=exact("paths_total"),
        total_paths_log10=own["paths_total"]["log10"],
        paths_evaluated=exact("paths_evaluated"),
        paths_pruned=exact("paths_pruned"),
        wall_clock_seconds=own["wall_seconds"],
    )
