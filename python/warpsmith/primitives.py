"""Sort, scan and their relatives on the GPU arrays of PyTorch, CuPy and JAX.

Each call reads its array where it lies, works in the order of the library's current stream, and returns new arrays of
the same library. Items are integers or floats of 32 or 64 bits, in a contiguous array.
"""

from __future__ import annotations

import math
from typing import Literal, TypeVar, overload

from warpsmith._libraries import Array, Library, library_of, type_name
from warpsmith._native import release_scratch
from warpsmith._options import natural
from warpsmith.errors import InputError

__all__ = ["argsort", "histogram", "reduce", "release_scratch", "scan", "select", "sort", "top_k", "unique"]

A = TypeVar("A")
Op = Literal["sum", "min", "max"]


def sort(items: A, *, descending: bool = False) -> A:
    """The items of a one-dimensional array in order. NaN counts as the greatest."""
    library = library_of(items)
    ordered: A = library.empty(items, (_length(items),))
    library.lend([items], [ordered]).sort(descending)
    return ordered


def argsort(items: A, *, descending: bool = False) -> A:
    """The indices that put a one-dimensional array in order. Equal items keep their order."""
    library = library_of(items)
    room = library.empty_counts(items, _length(items))
    library.lend([items], [room]).argsort(descending)
    indices: A = library.counts(room)
    return indices


def scan(items: A, op: Op = "sum", *, exclusive: bool = False) -> A:
    """The running totals of a one-dimensional array. With `exclusive`, each leaves out its own item.

    A sum has the type that the library's own has, which for integers is of 64 bits. NaN stays in every later total.
    """
    library = library_of(items)
    totals: A = _room_for_totals(library, items, op, (_length(items),))
    library.lend([items], [totals]).scan(op, exclusive, library.widens_sums)
    return totals


def reduce(items: A, op: Op = "sum") -> A:
    """All items combined as by `scan`, in an array with no dimensions. No items have a sum of 0, and no min or max."""
    library = library_of(items)
    if op in ("min", "max") and _size(items) == 0:
        raise InputError(f"an empty array has no {op}")
    total: A = _room_for_totals(library, items, op, ())
    library.lend([items], [total]).reduce(op, library.widens_sums)
    return total


def select(items: A, mask: A) -> A:
    """The items at which a boolean array of the same shape is true, in their order."""
    library = library_of(items)
    _check_mask(items, mask)
    room = library.empty(items, (_size(items),))
    kept: A = library.head(room, library.lend([items, mask], [room]).select())
    return kept


@overload
def unique(items: A, *, consecutive: bool = ..., return_counts: Literal[False] = ...) -> A: ...
@overload
def unique(items: A, *, consecutive: bool = ..., return_counts: Literal[True]) -> tuple[A, A]: ...
def unique(items: A, *, consecutive: bool = False, return_counts: bool = False) -> A | tuple[A, A]:
    """The different items in order, and with `return_counts` how often each occurs.

    With `consecutive` nothing is sorted, and the result has the first item of each run. All NaNs are one item, except
    with PyTorch, for which each is its own.
    """
    library, size = library_of(items), _size(items)
    rooms = [library.empty(items, (size,)), *([library.empty_counts(items, size)] if return_counts else [])]
    count = library.lend([items], rooms).unique(consecutive, library.merges_nan)
    distinct: A = library.head(rooms[0], count)
    return (distinct, library.head(library.counts(rooms[1]), count)) if return_counts else distinct


def top_k(items: A, k: int, *, largest: bool = True) -> tuple[A, A]:
    """The `k` greatest or least items of a one-dimensional array, best first, and their indices.

    NaN counts as the greatest. Among equal items the choice and the order are arbitrary.
    """
    library, k = library_of(items), natural("k", k, most=_length(items))
    best, indices = library.empty(items, (k,)), library.empty_counts(items, k)
    library.lend([items], [best, indices]).top_k(largest)
    return best, library.counts(indices)


def histogram(items: A, bins: int, range: tuple[float, float]) -> A:
    """How many items fall in each of so many equal bins. The items may be `uint8` too.

    The last bin holds the upper end of the range too. Items outside the range, and NaN, are not counted.
    """
    library, (low, high), bins = library_of(items), range, natural("bins", bins, least=1, most=2**32 - 1)
    room = library.empty_counts(items, bins)
    library.lend([items], [room]).histogram(bins, float(low), float(high), library.bin_rule)
    counts: A = library.counts(room)
    return counts


def _room_for_totals(library: Library, items: Array, op: Op, shape: tuple[int, ...]) -> Array:
    return library.empty_sums(items, shape) if op == "sum" else library.empty(items, shape)


def _size(array: Array) -> int:
    return int(math.prod(array.shape))


def _length(array: Array) -> int:
    if array.ndim != 1:
        raise InputError(f"the array has {array.ndim} dimensions, and this call takes one; flatten it first")
    return int(array.shape[0])


def _check_mask(items: Array, mask: Array) -> None:
    if type(library_of(mask)) is not type(library_of(items)) or type_name(mask) != "bool":
        raise TypeError("the mask must be a boolean array of the same library as the items")
    if mask.shape != items.shape:
        raise InputError(f"the mask has the shape {tuple(mask.shape)}, and the items {tuple(items.shape)}")
