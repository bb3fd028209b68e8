"""An array with any strides and floats, seen as the plain rows that the kernels take."""

from __future__ import annotations

import math
import operator

from warpsmith._libraries import Array, library_of
from warpsmith.errors import OptionError


class Rows:
    """The items along `axis` make a row. With no axis, all items make one. It is used in a `with` statement."""

    def __init__(self, array: Array, axis: int | None = None) -> None:
        self.library, self._array = library_of(array), array
        if axis is not None and not -array.ndim <= operator.index(axis) < array.ndim:
            raise OptionError(f"an array of {array.ndim} dimensions has no axis {axis}")
        self._is_flat, self._moved = axis is None, None if axis in (None, -1, array.ndim - 1) else axis
        self._device = self.library.working_on(array)

    def __enter__(self) -> Rows:
        self._device.__enter__()
        try:
            turned = self._array if self._moved is None else self.library.module.moveaxis(self._array, self._moved, -1)
            self.items = self.library.plain(turned)
        except BaseException:
            self.__exit__()
            raise
        self.shape: tuple[int, ...] = tuple(self.items.shape)
        self.count = 1 if self._is_flat else math.prod(self.shape[:-1])
        self.length = math.prod(self.shape) if self._is_flat else self.shape[-1]
        return self

    def __exit__(self, *_: object) -> None:
        self._device.__exit__(None, None, None)

    def narrowed(self, result: Array) -> Array:
        """Items or totals, as floats of 16 bits again if the array has such."""
        return result if self.items.dtype == self._array.dtype else self.library.cast(result, self._array.dtype)

    def turned_back(self, result: Array) -> Array:
        """A result for each row, along the array's own axis."""
        return result if self._moved is None else self.library.module.moveaxis(result, -1, self._moved)

    def columns(self, places: Array) -> Array:
        """Where in their rows these places of the whole array are."""
        return places % self.length if self.count > 1 and self.length > 0 else places
