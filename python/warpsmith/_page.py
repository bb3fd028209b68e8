"""The HTML page of the keyword `report`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from warpsmith import _native
from warpsmith._output import Kind, check_is_not_input, is_same_file, writing
from warpsmith._sources import Input

PAGE = Kind(
    "a report of warpsmith", lambda file: b"'unsafe-inline'\"><title>warpsmith report</title>" in file.read(1024)
)


def apart_from(page: str | None, inputs: Iterable[Input]) -> Iterator[Input]:
    """The inputs, none of which may be the page. A folder may hold the last run's page, which is left out."""
    for one in inputs:
        if page is not None and one.origin is not None:
            if one.inner_path is not None and is_same_file(page, one.origin) and PAGE.is_at(page):
                continue
            check_is_not_input(page, one.origin)
        yield one


@contextmanager
def page_at(path: str | None) -> Iterator[Callable[[bytes], object]]:
    """Gives the function that adds a section."""
    if path is None:
        yield lambda _: None
        return
    head, tail = _native.page_frame()
    with writing(path, PAGE) as file:
        file.write(head)
        # A caller who has seen enough gets the page so far.
        with suppress(GeneratorExit):
            yield file.write
        file.write(tail)
