"""A folder on a disk or in an object store."""

from __future__ import annotations

import errno
import os
import posixpath

import pyarrow
from pyarrow import fs

from warpsmith._native import MAX_FILE_BYTES
from warpsmith._output import Kind, writing
from warpsmith._sources import Content, files_below, load
from warpsmith.errors import CrashError, LimitError, OptionError


class Store:
    """A name is a path within it. It is sent to the workers, which open the files themselves."""

    def __init__(self, address: str) -> None:
        try:
            self._system, root = (
                fs.FileSystem.from_uri(address) if "://" in address else (fs.LocalFileSystem(), address)
            )
        except pyarrow.ArrowException as error:
            raise OptionError(str(error)) from None
        self.is_local = isinstance(self._system, fs.LocalFileSystem)
        self._root: str = os.path.realpath(root) if self.is_local else root.rstrip("/")
        # A URI may hold credentials, and this is shown and stored.
        self.title = self._root if self.is_local else f"{self._system.type_name}://{self._root}"

    def path(self, name: str) -> str:
        return posixpath.join(self._root, name)

    def exists(self) -> bool:
        if self.is_local:
            return os.path.isdir(self._root)
        return bool(self._system.get_file_info(self._root).type == fs.FileType.Directory)

    def is_within(self, other: Store) -> bool:
        return posixpath.join(self.title, "").startswith(posixpath.join(other.title, ""))

    def names(self) -> list[str]:
        """Of all files below it. A folder that cannot be listed is among them, and fails when it is loaded."""
        if self.is_local:
            # Arrow takes only names in UTF-8, and follows links to folders.
            paths = [file.name for file in files_below(self._root)]
        else:
            entries = self._system.get_file_info(fs.FileSelector(self._root, recursive=True, allow_not_found=True))
            paths = sorted(entry.path for entry in entries if entry.is_file)
        return [path.removeprefix(self.path("")) for path in paths]

    def load(self, name: str) -> Content:
        if self.is_local:
            return load(self.path(name))
        try:
            with self._system.open_input_file(self.path(name)) as file:
                if file.size() > MAX_FILE_BYTES:
                    raise LimitError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB")
                if len(content := bytes(file.read())) != file.size():
                    raise OSError(errno.EIO, "the store gave only a part of it")
                return content
        except MemoryError:
            raise CrashError("there is not enough memory for this input") from None
        except pyarrow.ArrowException as error:
            raise OSError(errno.EINVAL, str(error)) from None

    def is_broken_link(self, name: str, error: OSError) -> bool:
        """Whether that is why a file could not be loaded. Any other such error may pass."""
        leads_nowhere = error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
        return leads_nowhere and self.is_local and os.path.islink(self.path(name))

    def read(self, name: str) -> bytes:
        with self._system.open_input_file(self.path(name)) as file:
            return bytes(file.read())

    def create(self) -> None:
        if self.is_local:
            os.makedirs(self._root, exist_ok=True)

    def write(self, name: str, content: bytes) -> None:
        """The file appears whole or not at all, and replaces none that holds something else."""
        kind = Kind("the same", lambda file: file.read(len(content) + 1) == content)
        if not self.is_local:
            if self._system.get_file_info(self.path(name)).size and self.read(name) != content:
                raise kind.refusal(posixpath.join(self.title, name))
            with self._system.open_output_stream(self.path(name), compression=None) as stream:
                stream.write(content)
            return
        with writing(self.path(name), kind) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def label(name: str) -> str:
    """A name as text. No two get the same, even if they are not UTF-8."""
    return os.fsencode(name).replace(b"\\", b"\\\\").decode(errors="backslashreplace")
