"""Sort, scan and their relatives on the GPU arrays of PyTorch, CuPy and JAX.

Each call reads its array where it lies, works in the order of the library's current stream, and returns new arrays of
the same library. Items are integers of 32 or 64 bits, or floats of 16 to 64.
"""

from __future__ import annotations

from typing import Literal, TypeVar, overload

from warpsmith._libraries import Array, library_of, type_name
from warpsmith._native import release_scratch
from warpsmith._options import natural
from warpsmith._rows import Rows
from warpsmith.errors import InputError

__all__ = ["argsort", "histogram", "reduce", "release_scratch", "scan", "select", "sort", "top_k", "unique"]

A = TypeVar("A")
Op = Literal["sum", "min", "max"]


def sort(items: A, *, descending: bool = False, axis: int = -1) -> A:
    """The items in order along an axis. NaN counts as the greatest."""
    with Rows(items, axis) as rows:
        ordered = rows.library.empty(rows.items, rows.shape)
        rows.library.lend([rows.items], [ordered]).sort(descending, rows.count)
        result: A = rows.turned_back(rows.narrowed(ordered))
    return result


def argsort(items: A, *, descending: bool = False, axis: int = -1) -> A:
    """The indices that put the items in order along an axis. Equal items keep their order."""
    with Rows(items, axis) as rows:
        indices: A = rows.turned_back(rows.columns(_places_in_order(rows, descending)))
    return indices


def scan(items: A, op: Op = "sum", *, exclusive: bool = False, axis: int | None = None) -> A:
    """The running totals along an axis. With `exclusive`, each leaves out its own item.

    A sum has the type that the library's own has, which for integers is of 64 bits. NaN stays in every later total.
    """
    with Rows(items, axis) as rows:
        if axis is None and len(rows.shape) != 1:
            raise InputError(f"the array has {len(rows.shape)} dimensions; give an axis, or flatten it first")
        totals = _room_for_totals(rows, op, rows.shape)
        rows.library.lend([rows.items], [totals]).scan(op, exclusive, rows.library.widens_sums, rows.count)
        result: A = rows.turned_back(rows.narrowed(totals))
    return result


def reduce(items: A, op: Op = "sum", *, axis: int | None = None) -> A:
    """The items along an axis, or all of them, combined as by `scan`. No items have a sum of 0, and no min or max."""
    with Rows(items, axis) as rows:
        if op in ("min", "max") and rows.length == 0:
            raise InputError(f"an empty array has no {op}")
        totals = _room_for_totals(rows, op, () if axis is None else rows.shape[:-1])
        rows.library.lend([rows.items], [totals]).reduce(op, rows.library.widens_sums, rows.count)
        result: A = rows.narrowed(totals)
    return result


def select(items: A, mask: A) -> A:
    """The items at which a boolean array of the same shape is true, in their order."""
    with Rows(items) as flat:
        _check_mask(items, mask)
        library, room = flat.library, flat.library.empty(flat.items, (flat.length,))
        count = library.lend([flat.items, library.contiguous(mask)], [room]).select()
        kept: A = flat.narrowed(library.head(room, count))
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
    with Rows(items) as flat:
        library, size = flat.library, flat.length
        rooms = [library.empty(flat.items, (size,)), *([library.empty_counts(items, size)] if return_counts else [])]
        count = library.lend([flat.items], rooms).unique(consecutive, library.merges_nan)
        distinct: A = flat.narrowed(library.head(rooms[0], count))
        return (distinct, library.head(library.counts(rooms[1]), count)) if return_counts else distinct


def top_k(items: A, k: int, *, largest: bool = True, axis: int = -1) -> tuple[A, A]:
    """The `k` greatest or least items along an axis, best first, and their indices.

    NaN counts as the greatest. Among equal items the choice and the order are arbitrary.
    """
    with Rows(items, axis) as rows:
        library, k = rows.library, natural("k", k, most=rows.length)
        if len(rows.shape) == 1:
            best, room = library.empty(rows.items, (k,)), library.empty_counts(items, k)
            library.lend([rows.items], [best, room]).top_k(largest)
            return rows.narrowed(best), library.counts(room)
        places = _places_in_order(rows, largest)[..., :k]
        best = rows.items.reshape(-1)[places]
        return rows.turned_back(rows.narrowed(best)), rows.turned_back(rows.columns(places))


def histogram(items: A, bins: int, range: tuple[float, float]) -> A:
    """How many items fall in each of so many equal bins. The items may be `uint8` too.

    The last bin holds the upper end of the range too. Items outside the range, and NaN, are not counted.
    """
    (low, high), bins = range, natural("bins", bins, least=1, most=2**32 - 1)
    with Rows(items) as flat:
        library, room = flat.library, flat.library.empty_counts(items, bins)
        library.lend([flat.items], [room]).histogram(bins, float(low), float(high), library.bin_rule)
        counts: A = library.counts(room)
    return counts


def _places_in_order(rows: Rows, descending: bool) -> Array:
    """For each row, the places of its items in the whole array, in the order of those items."""

    def order_of(keys: Array, descending: bool) -> Array:
        room = rows.library.empty_counts(keys, rows.count * rows.length)
        rows.library.lend([keys], [room]).argsort(descending)
        return rows.library.counts(room)

    places = order_of(rows.items, descending)
    if rows.count > 1 and rows.length > 0:
        # The sort is stable, so each row keeps its order when the rows are put together again.
        places = places[order_of(places // rows.length, False)]
    return places.reshape(rows.shape)


def _room_for_totals(rows: Rows, op: Op, shape: tuple[int, ...]) -> Array:
    return rows.library.empty_sums(rows.items, shape) if op == "sum" else rows.library.empty(rows.items, shape)


def _check_mask(items: Array, mask: Array) -> None:
    if type(library_of(mask)) is not type(library_of(items)) or type_name(mask) != "bool":
        raise TypeError("the mask must be a boolean array of the same library as the items")
    if mask.shape != items.shape:
        raise InputError(f"the mask has the shape {tuple(mask.shape)}, and the items {tuple(items.shape)}")
