"""What a call takes in the place of a file."""

from __future__ import annotations

import errno
import json
import operator
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, TypeAlias

from warpsmith._native import MAX_FILE_BYTES
from warpsmith.errors import InputError, LimitError


class Readable(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


class Pixels(Protocol):
    @property
    def __array_interface__(self) -> dict[str, Any]: ...


FilePath: TypeAlias = "str | os.PathLike[str]"
File: TypeAlias = "FilePath | bytes | bytearray | memoryview | Readable"
Source: TypeAlias = "File | Pixels"
# A file's bytes, or the path at which the worker reads it.
Content: TypeAlias = "bytes | str"


class Input(NamedTuple):
    """One file of a run. It is loaded only when its turn comes."""

    name: str
    load: Callable[[], Content]
    # Its path within the folder that it was found in, if any.
    inner_path: str | None = None
    # The path or the descriptor that it is read from, if any.
    origin: str | int | None = None


def name_of(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | os.PathLike) else f"<{type(source).__name__}>"


def printable(name: str) -> str:
    """A name that need not be UTF-8, as text."""
    return os.fsencode(name).decode(errors="backslashreplace")


def escaped(text: str) -> str:
    """With control characters spelt out, so that they do nothing in a terminal or a page."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def load(source: Source) -> Content:
    if isinstance(source, str | os.PathLike):
        if stat.S_ISREG(os.stat(source).st_mode):
            return os.path.realpath(source)
        # A pipe can be read only once and only here.
        with open(source, "rb") as file:
            return _read_all(file)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if hasattr(source, "__array_interface__"):
        return _picture_of(source)
    if hasattr(source, "read"):
        return _read_all(source)
    raise TypeError(f"a source is a path, bytes, a binary file or an array of pixels, not {type(source).__name__}")


def load_numbers(source: File | Sequence[int | str]) -> Content:
    """A file, or a list of numbers as JSON."""
    if isinstance(source, str | bytes | bytearray | memoryview) or not isinstance(source, Sequence):
        return load(source)
    return json.dumps([value if isinstance(value, str) else str(operator.index(value)) for value in source]).encode()


def _read_all(file: Readable) -> bytes:
    content = bytearray()
    if isinstance(file.read(0), str):
        raise TypeError("the file is open as text; open it with 'rb'")
    while piece := file.read(1 << 24):
        content += piece
        if len(content) > MAX_FILE_BYTES:
            raise LimitError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    return bytes(content)


def _picture_of(source: object) -> bytes:
    """The pixels as a PAM file, which keeps every bit."""
    import numpy as np

    pixels = np.asarray(source)
    if pixels.ndim == 1 and pixels.dtype == np.uint8:
        return pixels.tobytes()
    if pixels.ndim not in (2, 3) or not pixels.size or (pixels := np.atleast_3d(pixels)).shape[2] > 4:
        raise InputError(f"pixels have the shape (height, width) or (height, width, 1 to 4), not {pixels.shape}")
    if pixels.dtype.kind not in "bui":
        raise InputError(f"pixels of {pixels.dtype} have no low bits to read; give them as uint8 or uint16")
    if pixels.dtype.kind == "b":
        # Pillow's true is not always 1.
        most, pixels = 1, pixels.view(np.uint8) != 0
    elif pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        most = int(np.iinfo(pixels.dtype).max)
    elif pixels.min() >= 0 and pixels.max() <= 0xFFFF:
        most = 0xFF if pixels.max() <= 0xFF else 0xFFFF
    else:
        raise InputError("pixels must be from 0 to 65535")
    height, width, channels = pixels.shape
    header = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {most}\nENDHDR\n"
    return header.encode() + pixels.astype(">u2" if most > 0xFF else "u1", copy=False).tobytes()


def _failing(name: str, error: Exception) -> Input:
    def load() -> Content:
        raise error

    return Input(name, load)


def _found(path: str, folder: str) -> Input:
    return Input(path, lambda: load(path), os.path.relpath(path, folder), path)


def input_of(source: Source) -> Input:
    origin: str | int | None = os.fsdecode(source) if isinstance(source, str | os.PathLike) else None
    if hasattr(source, "fileno"):
        # A file in memory has none.
        with suppress(OSError, ValueError):
            origin = source.fileno()
    return Input(name_of(source), lambda: load(source), origin=origin)


def inputs_of(source: Source) -> list[Input]:
    """The source, or the files below it. All are listed first, so that what a run writes is not searched."""
    name = name_of(source)
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        return list(files_below(name)) or [_failing(name, FileNotFoundError(errno.ENOENT, "the folder holds no files"))]
    return [input_of(source)]


def files_below(folder: str) -> Iterator[Input]:
    """Links to files are read; links to folders, pipes and devices are passed over."""
    errors: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders.sort()
        paths = (os.path.join(parent, name) for name in sorted(names))
        yield from (_found(path, folder) for path in paths if os.path.isfile(path) or not os.path.exists(path))
    yield from (_failing(error.filename, error) for error in errors)
