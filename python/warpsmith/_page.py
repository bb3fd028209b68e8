"""The HTML page of the keyword `report`."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from warpsmith import _native
from warpsmith._sources import FilePath


@contextmanager
def page_at(path: FilePath | None) -> Iterator[Callable[[bytes], object]]:
    """Gives the function that adds a section. The page gets its name only when it is whole."""
    if path is None:
        yield lambda _: None
        return
    path = os.path.abspath(path)
    (head, tail), draft = _native.page_frame(), os.path.join(os.path.dirname(path), f".warpsmith-{uuid.uuid4().hex}")
    try:
        with open(draft, "xb") as file:
            file.write(head)
            # A caller who has seen enough gets the page so far.
            with suppress(GeneratorExit):
                yield file.write
            file.write(tail)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
