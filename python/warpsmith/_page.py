"""The HTML page of the keyword `report`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from warpsmith import _native
from warpsmith._draft import drafting
from warpsmith._sources import FilePath


@contextmanager
def page_at(path: FilePath | None) -> Iterator[Callable[[bytes], object]]:
    """Gives the function that adds a section. The page gets its name only when it is whole."""
    if path is None:
        yield lambda _: None
        return
    head, tail = _native.page_frame()
    with drafting(os.path.abspath(path), ".warpsmith-") as file:
        file.write(head)
        # A caller who has seen enough gets the page so far.
        with suppress(GeneratorExit):
            yield file.write
        file.write(tail)
