"""Writes a file that gets its name only when it is whole."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def drafting(path: str, prefix: str) -> Iterator[BinaryIO]:
    """Until then it lies in the same folder, under a name that starts with `prefix`."""
    draft = os.path.join(os.path.dirname(path), f"{prefix}{uuid.uuid4().hex}")
    try:
        with open(draft, "xb") as file:
            yield file
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
