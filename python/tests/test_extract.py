"""What `extract` takes and gives."""

import base64
import dataclasses
import hashlib
import io
import json
import os
import pickle
import threading
from collections.abc import Callable
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import made
import numpy as np
import pytest
import warpsmith
from made import FLAG
from PIL import Image, PngImagePlugin

PUZZLE = Path(__file__).parents[2] / "samples" / "puzzle.png"


@pytest.mark.parametrize(
    "source",
    [
        lambda path: path,
        str,
        Path.read_bytes,
        lambda path: bytearray(path.read_bytes()),
        lambda path: memoryview(path.read_bytes()),
        lambda path: io.BytesIO(path.read_bytes()),
        lambda path: np.fromfile(path, np.uint8),
        Image.open,
    ],
)
def test_every_kind_of_source_gives_the_flag(picture: Path, source: Callable[[Path], Any]) -> None:
    assert warpsmith.extract(source(picture)).flags == [FLAG]


def test_each_back_end_sweeps(picture: Path, backend: str) -> None:
    report = warpsmith.extract(picture, backend=backend)
    assert (report.flags, report.stats.backend) == ([FLAG], backend)


def test_a_named_pipe_is_read(tmp_path: Path) -> None:
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[made.png()], daemon=True).start()
    assert warpsmith.extract(pipe).flags == [FLAG]


@pytest.mark.parametrize(
    "pixels",
    [
        made.pixels(channels=1)[:, :, 0],
        made.pixels(channels=2),
        made.pixels(channels=4),
        made.pixels(dtype=np.uint16),
        made.pixels().astype(np.int64),
        np.asfortranarray(made.pixels()),
        made.pixels(channels=1) % 2 == 1,
    ],
)
def test_pixels_keep_their_lowest_bits(pixels: np.ndarray) -> None:
    assert warpsmith.extract(pixels).flags == [FLAG]


def test_a_report_has_all_that_the_command_prints() -> None:
    report, [printed] = warpsmith.extract(PUZZLE), made.command_json("extract", PUZZLE)
    assert report.to_dict() | {"stats": None} == printed | {"stats": None}
    fields = dataclasses.asdict(report)
    assert printed.keys() <= fields.keys() and printed["stats"].keys() == fields["stats"].keys()
    for key in "findings", "hints", "metadata", "files", "embedding_rates":
        for theirs, ours in zip(printed[key], fields[key], strict=True):
            assert theirs.items() <= ours.items()


def test_steps_lead_to_the_data() -> None:
    findings = warpsmith.extract(PUZZLE).findings
    assert b"flag{one_layer_after_another}" in [finding.data for finding in findings]
    for finding in findings:
        assert hashlib.sha256(finding.data).hexdigest() == finding.sha256
        assert warpsmith.replay(PUZZLE, finding.steps) == finding.data


def test_a_layout_is_read(picture: Path) -> None:
    assert warpsmith.read_layout(picture, "b1,rgb,lsb,xy", offset=96, length=len(FLAG)) == FLAG.encode()


def test_options_reach_the_engine(picture: Path) -> None:
    assert warpsmith.extract(picture, skip="sweep").flags == []
    assert warpsmith.extract(picture, only=["sweep"]).flags == [FLAG]
    assert warpsmith.extract(PUZZLE, depth=0).flags == []
    quick, full = warpsmith.extract(picture, quick=True), warpsmith.extract(picture)
    assert quick.flags == [FLAG] and quick.stats.layouts < full.stats.layouts
    assert warpsmith.extract(picture, first=True).flags == [FLAG]
    assert warpsmith.extract(made.png("K-7731-0042"), pattern=r"K-\d{4}-\d{4}").flags == ["K-7731-0042"]


def test_keys_reach_the_engine(tmp_path: Path) -> None:
    locked = next(finding.data for finding in warpsmith.extract(PUZZLE).findings if finding.format == "zip")
    words = tmp_path / "words"
    words.write_text("lamp\n")
    assert not warpsmith.extract(locked, wordlist=words).flags
    words.write_text("lamp\nlantern-77\n")
    for keys in {"password": "lantern-77"}, {"password": ["no", b"lantern-77"]}, {"wordlist": words}:
        assert warpsmith.extract(locked, **keys).flags
    shares = [warpsmith.extract(locked, mask="lantern-?d?d", shard=(n, 2)).flags for n in range(2)]
    assert sorted(shares) == [[], ["flag{one_layer_after_another}"]]


def test_saving_never_overwrites(picture: Path, tmp_path: Path) -> None:
    reports = [warpsmith.extract(picture, out=tmp_path / "out", report=tmp_path / "page.html") for _ in range(2)]
    assert sorted((tmp_path / "out").iterdir()) == sorted(reports[0].saved + reports[1].saved)
    assert [path.read_bytes() for path in reports[1].saved] == [FLAG.encode()]
    page = (tmp_path / "page.html").read_text()
    assert FLAG in page and page.rstrip().endswith("</html>")


def test_a_report_can_be_pickled(picture: Path) -> None:
    report = warpsmith.extract(picture)
    assert pickle.loads(pickle.dumps(report)) == report


@pytest.mark.parametrize(
    ("source", "options", "error", "cause"),
    [
        ("/no/such/file", {}, FileNotFoundError, "/no/such/file"),
        ("/", {}, IsADirectoryError, "extract_many"),
        (b"", {}, warpsmith.InputError, "empty"),
        (7, {}, TypeError, "not int"),
        (io.StringIO("text"), {}, TypeError, "'rb'"),
        (np.zeros((4, 4)), {}, warpsmith.InputError, "float64"),
        (np.zeros((4, 4, 9), np.uint8), {}, warpsmith.InputError, "shape"),
        (b"x", {"pattern": "("}, warpsmith.OptionError, "pattern"),
        (b"x", {"only": "sweeps"}, warpsmith.OptionError, "sweeps"),
        (b"x", {"mask": "?z"}, warpsmith.OptionError, "bad mask"),
        (b"x", {"depth": -1}, warpsmith.OptionError, "depth"),
        (b"x", {"shard": "3/0", "seeds": True}, warpsmith.OptionError, "I/N"),
        (b"x", {"backend": "gpu"}, warpsmith.OptionError, "gpu"),
        (b"x", {"device": 99}, warpsmith.DeviceError, "."),
        (b"x", {"wordlist": "/no/list"}, FileNotFoundError, "/no"),
        (b"x", {"pasword": "x"}, TypeError, "pasword"),
    ],
)
def test_errors_are_typed_and_name_the_cause(
    source: object, options: dict[str, Any], error: type[Exception], cause: str
) -> None:
    with pytest.raises(error, match=cause):
        warpsmith.extract(source, **options)


def test_a_file_over_the_limit_is_refused(tmp_path: Path) -> None:
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2 << 40)
    with pytest.raises(warpsmith.LimitError, match="limit"):
        warpsmith.extract(tmp_path / "huge")


def test_a_notebook_shows_a_files_text_as_text() -> None:
    flag, notes, file = "flag{<script>alert(1)</script>}", PngImagePlugin.PngInfo(), io.BytesIO()
    notes.add_text("Comment", base64.b64encode(flag.encode()).decode())
    Image.fromarray(made.pixels(None)).save(file, "PNG", pnginfo=notes)
    file = io.BytesIO(file.getvalue() + made.png(None, 8))
    file.name = "<iframe>\x1b.png"
    tags, text, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), text.append
    parser.feed(warpsmith.extract(file)._repr_html_())
    assert flag in text and "<iframe>\\x1b.png" in text
    assert "img" in tags and not tags & {"script", "iframe"}


def test_many_gives_each_file_of_a_folder_once(tmp_path: Path) -> None:
    flags = made.case(tmp_path, 7)
    (tmp_path / "empty").touch()
    (tmp_path / "broken").symlink_to("nowhere")
    (tmp_path / os.fsdecode(b"latin-\xe9")).write_text(FLAG)
    reports = list(warpsmith.extract_many(tmp_path))
    found = sorted((os.path.relpath(one.file, tmp_path), one.flags, one.error is None) for one in reports)
    others = [("empty", [], True), ("broken", [], False), ("latin-\\xe9", [FLAG], True)]
    assert found == sorted([(name, [flag], True) for name, flag in flags.items()] + others)
    assert json.dumps([report.to_dict() for report in reports], ensure_ascii=False).encode()


def test_many_takes_sources_only_as_it_needs_them() -> None:
    endless = iter(made.png, None)
    assert next(warpsmith.extract_many(endless)).flags == [FLAG]
    assert len(list(warpsmith.extract_many(endless, first=True))) == 1


def test_many_checks_its_options_at_once(tmp_path: Path) -> None:
    with pytest.raises(warpsmith.OptionError):
        warpsmith.extract_many(tmp_path, pattern="(")


def test_a_shard_has_the_same_files_as_the_commands(tmp_path: Path) -> None:
    made.case(tmp_path, 9)
    for shard in "0/2", "1/2":
        printed = made.command_json("extract", tmp_path, "--shard", shard, "--quick")
        ours = sorted(report.file for report in warpsmith.extract_many(tmp_path, shard=shard, quick=True))
        assert 0 < len(ours) < 9 and ours == sorted(report["file"] for report in printed)
