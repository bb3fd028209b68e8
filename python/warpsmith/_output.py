"""The command's rule for outputs: one replaces only an earlier output of its own kind, and never an input."""

from __future__ import annotations

import errno
import os
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple


class Kind(NamedTuple):
    """What is written to a file."""

    # In words that follow "is not".
    name: str
    recognises: Callable[[BinaryIO], bool]

    def is_at(self, path: str) -> bool:
        with suppress(OSError):
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    return self.recognises(file)
        return False

    def check_replaceable(self, path: str) -> None:
        # An empty file is what `mkstemp` leaves.
        if os.path.exists(path) and os.path.getsize(path) > 0 and not self.is_at(path):
            raise self.refusal(path)

    def refusal(self, path: str) -> FileExistsError:
        return FileExistsError(errno.EEXIST, f"a file of that name exists and is not {self.name}; it is kept", path)


def is_same_file(output: str, other: str | int) -> bool:
    """Whether both lead to one file, by whatever links, or would once it is made. `other` may be a descriptor."""
    try:
        return os.path.samestat(os.stat(output), os.stat(other))
    except OSError:
        return isinstance(other, str) and os.path.realpath(output) == os.path.realpath(other)


def check_is_not_input(output: str, source: str | int) -> None:
    if is_same_file(output, source):
        raise FileExistsError(errno.EEXIST, "it is also one of the call's inputs; it is kept", output)


@contextmanager
def writing(path: str, kind: Kind) -> Iterator[BinaryIO]:
    """The file gets its name only when it is whole, and keeps the permissions of one that it replaces."""
    mode = os.stat(path).st_mode if os.path.exists(path) else None
    if mode is not None and stat.S_ISBLK(mode):
        raise FileExistsError(errno.EEXIST, "it is a disk", path)
    if mode is not None and not stat.S_ISREG(mode):
        # A pipe or a terminal has nothing to replace, and a folder cannot be opened.
        with open(path, "wb") as stream:
            yield stream
        return
    kind.check_replaceable(path)
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".warpsmith-{uuid.uuid4().hex}")
    try:
        # The draft is private until it has the permissions of the file that it replaces.
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else 0o600)
        ) as file:
            if mode is not None:
                os.chmod(draft, stat.S_IMODE(mode))
            yield file
        # Another file may have taken the name during the work.
        kind.check_replaceable(target)
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
