"""The calls of the hidden-data engine."""

from __future__ import annotations

import os
import tempfile
import zlib
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import TYPE_CHECKING

from warpsmith import _jobs, _native
from warpsmith._batch import Search, prepare, search_all
from warpsmith._jobs import Settings
from warpsmith._options import Options, natural, settings_of
from warpsmith._output import check_is_not_input
from warpsmith._page import PAGE, apart_from, page_at
from warpsmith._report import Report
from warpsmith._sources import FilePath, Input, Source, input_of, inputs_of, load, printable
from warpsmith._worker import Job
from warpsmith.errors import OptionError

if TYPE_CHECKING:
    from typing_extensions import Unpack


def extract(
    source: Source, *, out: FilePath | None = None, report: FilePath | None = None, **options: Unpack[Options]
) -> Report:
    """Searches one file for hidden data.

    `source` is a path, bytes, a binary file, or an array of pixels. The findings are also written to the folder `out`,
    and a page with every view to the file `report`. The other keywords are the command's flags: `pattern`, `password`,
    `wordlist`, `mask`, `rules`, `seeds`, `depth`, `only`, `skip`, `quick`, `deep`, `timeout`, `first`, `shard`,
    `backend` and `device`.
    """
    settings = settings_of(options)
    if settings.file_shard:
        raise OptionError("shard splits keys or files, and here there is one file and no search for keys")
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        raise IsADirectoryError(f"{os.fspath(source)!r} is a folder, which extract_many searches")
    page = _checked_page(report, settings)
    [one] = apart_from(page, [input_of(source)])
    _prepare_folder(out)
    with page_at(page) as add_section:
        searched = Search(one.name, one.load(), settings, page is not None).result()
        add_section(searched.section)
    return _saving(searched.report, out)


def extract_many(
    sources: FilePath | Iterable[Source],
    *,
    out: FilePath | None = None,
    report: FilePath | None = None,
    **options: Unpack[Options],
) -> Generator[Report]:
    """Searches a folder, or any number of sources and folders, and yields each report as soon as it is done.

    The keywords are those of `extract`. A bad file does not stop the others: its report has an `error`. With `first`,
    the run ends after the first report that has a flag.
    """
    if isinstance(sources, bytes | bytearray | memoryview) or hasattr(sources, "read"):
        raise TypeError("extract_many takes a folder or a list of sources; extract takes a single one")
    settings = settings_of(options)
    # A mistake in the options is raised here, and not at the first report.
    Job(_jobs.check, settings).result()
    page = _checked_page(report, settings)
    listed = [sources] if isinstance(sources, str | os.PathLike) else sources
    every_input = apart_from(page, (one for source in listed for one in inputs_of(source)))
    inputs: Iterable[Input] = (one for one in every_input if _is_in_shard(one, settings))
    if isinstance(listed, list | tuple):
        inputs = list(inputs)
    _prepare_folder(out)
    return _reports(inputs, settings, out, page)


def _checked_page(report: FilePath | None, settings: Settings) -> str | None:
    if report is None:
        return None
    page = os.path.abspath(report)
    for wordlist in settings.wordlists + settings.rules:
        check_is_not_input(page, wordlist)
    if os.path.isfile(page):
        PAGE.check_replaceable(page)
    return page


def _prepare_folder(out: FilePath | None) -> None:
    """Fails before a long search if no file can be made there."""
    if out is not None:
        os.makedirs(out, exist_ok=True)
        tempfile.TemporaryFile(dir=out, prefix=".warpsmith-").close()


def _is_in_shard(one: Input, settings: Settings) -> bool:
    index, count = settings.file_shard or (0, 1)
    return zlib.crc32(os.fsencode(one.inner_path or one.name)) % count == index


def _reports(inputs: Iterable[Input], settings: Settings, out: FilePath | None, page: str | None) -> Generator[Report]:
    if settings.searches_keys and isinstance(inputs, list):
        prepare((one.name for one in inputs), settings)
    folders: dict[str, str] = {}

    def noted(one: Input) -> Input:
        folders[printable(one.name)] = os.path.dirname(one.inner_path or "")
        return one

    with page_at(page) as add_section, closing(search_all(map(noted, inputs), settings, page is not None)) as searches:
        for report, section, _ in searches:
            add_section(section)
            folder = folders.pop(report.file, "")
            yield _saving(report, os.path.join(out, folder) if out is not None and folder and report.findings else out)
            if settings.first and report.flags:
                return


def _saving(report: Report, out: FilePath | None) -> Report:
    report.saved.extend([] if out is None else report.save(out))
    return report


def replay(source: Source, steps: str | Iterable[str]) -> bytes:
    """What the steps of a finding or a hint lead to, with no search."""
    return Job(_native.replay, load(source), steps if isinstance(steps, str) else " | ".join(steps)).result()


def read_layout(source: Source, layout: str, *, offset: int = 0, length: int | None = None) -> bytes:
    """The stream of a layout such as `b1,rgb,lsb,xy`, from the bit `offset` on and for at most `length` bytes."""
    length = None if length is None else natural("length", length)
    return Job(_native.read_layout, load(source), layout, natural("offset", offset), length).result()
