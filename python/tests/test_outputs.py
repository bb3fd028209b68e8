"""An output replaces only an earlier output of its own kind, and never an input."""

import os
import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import made
import pytest
import warpsmith
from made import FLAG


@pytest.fixture
def page(picture: Path) -> Path:
    """An earlier report, which the command wrote."""
    assert made.command("extract", picture, "--report", path := picture.with_name("page.html")).returncode == 0
    return path


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_page_replaces_no_other_kind_of_file(picture: Path) -> None:
    (other := picture.with_name("evidence.html")).write_text("<title>evidence</title>")
    before = contents(picture.parent)
    for call in warpsmith.extract, warpsmith.extract_many:
        with pytest.raises(FileExistsError, match="is not a report of warpsmith; it is kept"):
            call(picture, report=other)
    with pytest.raises(IsADirectoryError):
        warpsmith.extract(picture, report=picture.parent)
    assert contents(picture.parent) == before


def test_a_page_replaces_no_input_even_if_that_is_a_page(picture: Path, page: Path) -> None:
    (link := page.with_name("link")).symlink_to(page)
    os.link(page, twin := page.with_name("twin"))
    before = contents(page.parent)
    with page.open("rb") as file:
        for call in [
            lambda: warpsmith.extract(page, report=page),
            lambda: warpsmith.extract(link, report=twin),
            lambda: warpsmith.extract(file, report=link),
            lambda: warpsmith.extract(picture, wordlist=page, report=page),
            lambda: warpsmith.extract_many([picture, page], report=page),
            lambda: list(warpsmith.extract_many(iter([picture, page]), report=page)),
        ]:
            with pytest.raises(FileExistsError, match="one of the call's inputs"):
                call()
    assert contents(page.parent) == before


def test_a_folder_may_hold_the_last_runs_page(picture: Path, page: Path) -> None:
    assert [report.file for report in warpsmith.extract_many(page.parent, report=page)] == [str(picture)]
    assert made.command("extract", picture, "--report", page).returncode == 0


def test_a_replaced_page_keeps_its_permissions_and_its_links(page: Path) -> None:
    page.chmod(0o640)
    (link := page.with_name("link")).symlink_to(page)
    warpsmith.extract(made.png("flag{of_the_second_run}"), report=link)
    assert link.is_symlink() and "flag{of_the_second_run}" in page.read_text()
    assert stat.S_IMODE(page.stat().st_mode) == 0o640


def test_a_file_that_takes_the_name_during_the_search_is_kept(tmp_path: Path) -> None:
    def sources() -> Iterator[bytes]:
        yield made.png()
        (tmp_path / "page.html").write_text("notes")

    with pytest.raises(FileExistsError):
        list(warpsmith.extract_many(sources(), report=tmp_path / "page.html"))
    assert contents(tmp_path) == {"page.html": b"notes"}


def test_a_pipe_is_written_and_not_replaced(picture: Path) -> None:
    os.mkfifo(pipe := picture.with_name("pipe"))
    with ThreadPoolExecutor() as pool:
        text = pool.submit(pipe.read_text)
        warpsmith.extract(picture, report=pipe)
        assert FLAG in text.result() and pipe.is_fifo()


def test_a_folder_that_cannot_be_written_fails_before_the_search() -> None:
    with pytest.raises(OSError, match="/proc"):
        warpsmith.extract_many(iter(made.png, None), out="/proc")
