"""The primitives against NumPy: on the emulator, and on a GPU with each library's arrays."""

import importlib
import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NoReturn
from unittest.mock import MagicMock

import numpy as np
import pytest
import warpsmith
from numpy.testing import assert_array_equal
from warpsmith import _libraries, primitives

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

DTYPES = ["int32", "uint32", "float32", "int64", "uint64", "float64"]


@dataclass
class Library:
    module: ModuleType
    put: Callable[[np.ndarray], Any]
    get: Callable[[Any], np.ndarray]
    size: int = 300_001

    @property
    def is_torch(self) -> bool:
        return self.module.__name__ == "torch"

    def items(self, dtype: str, has_nan: bool = True) -> tuple[np.ndarray, Any]:
        """Small whole numbers, so that they repeat and their sums are exact."""
        items = np.random.default_rng(5).integers(-40, 41, self.size).astype(dtype)
        if has_nan and "float" in dtype:
            items[3:8] = np.nan, -0.0, -np.nan, np.inf, -np.inf
        array = self.put(items)
        if array.dtype.itemsize != items.itemsize:
            pytest.skip("JAX has no 64-bit types by default")
        return items, array


@pytest.fixture(scope="session")
def on_gpu(has_gpu: bool, skip_gpu: Callable[[str], NoReturn]) -> Callable[[str], ModuleType]:
    def load(name: str) -> ModuleType:
        if not has_gpu or not importlib.util.find_spec(name):
            skip_gpu(f"there is no GPU, or no {name}")
        return importlib.import_module(name)

    return load


@pytest.fixture(params=["numpy", "torch", "cupy", "jax", "torch on the host", "jax on the host"])
def library(request: pytest.FixtureRequest, on_gpu: Callable[[str], ModuleType]) -> Library:
    if request.param == "numpy":
        return Library(np, np.array, np.asarray, 3001)
    if request.param == "torch on the host":
        return Library(torch := pytest.importorskip("torch"), torch.tensor, torch.Tensor.numpy, 3001)
    if request.param == "jax on the host":
        jax = pytest.importorskip("jax")
        return Library(jax.numpy, lambda items: jax.device_put(items, jax.devices("cpu")[0]), np.asarray, 3001)
    module = on_gpu(request.param)
    if request.param == "torch":
        return Library(module, lambda items: module.from_numpy(items).cuda(), lambda tensor: tensor.cpu().numpy())
    if request.param == "cupy":
        return Library(module, module.asarray, module.asnumpy)
    return Library(module.numpy, module.numpy.asarray, np.asarray)


@pytest.mark.parametrize("dtype", DTYPES)
def test_ordering(library: Library, dtype: str) -> None:
    (items, array), get = library.items(dtype), library.get
    ordered, ranks = primitives.sort(array), np.unique(items, return_inverse=True)[1]
    assert type(ordered) is type(array) and ordered.dtype == array.dtype
    assert_array_equal(get(ordered), np.sort(items))
    assert_array_equal(get(primitives.sort(array, descending=True)), np.sort(items)[::-1])
    assert_array_equal(get(primitives.argsort(array)), np.argsort(items, kind="stable"))
    assert_array_equal(get(primitives.argsort(array, descending=True)), np.argsort(-ranks, kind="stable"))
    for largest, expected in (True, np.sort(items)[::-1]), (False, np.sort(items)):
        best, indices = map(get, primitives.top_k(array, 70, largest=largest))
        assert_array_equal(best, expected[:70])
        assert_array_equal(items[indices], best)
        assert len(set(indices)) == 70
    assert get(array).tobytes() == items.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_sums_are_the_librarys_own(library: Library, dtype: str) -> None:
    (items, array), get = library.items(dtype, has_nan=False), library.get
    if "int32" in dtype:
        array = library.put(items + np.array(1 << 30, dtype))
    totals = get(library.module.cumsum(array, 0))
    assert_array_equal(get(primitives.scan(array)), totals, strict=True)
    assert_array_equal(get(primitives.scan(array, exclusive=True)), np.insert(totals[:-1], 0, 0), strict=True)
    assert_array_equal(get(primitives.reduce(array)), get(library.module.sum(array)), strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_extremes_keep_nan(library: Library, dtype: str) -> None:
    (items, _), get = library.items(dtype, has_nan=False), library.get
    for own in [items, np.insert(items, len(items) // 2, -np.nan)] if "float" in dtype else [items]:
        for op, function in ("min", np.minimum), ("max", np.maximum):
            array, totals = library.put(own), function.accumulate(own)
            assert_array_equal(get(primitives.scan(array, op)), totals, strict=True)
            assert_array_equal(get(primitives.scan(array, op, exclusive=True))[1:], totals[:-1])
            assert_array_equal(get(primitives.reduce(array, op)), totals[-1], strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_selection(library: Library, dtype: str) -> None:
    (items, array), get = library.items(dtype), library.get
    for mask in items > 30, items != 7:
        assert_array_equal(get(primitives.select(array, library.put(mask))), items[mask], strict=True)
    distinct, counts = np.unique(items, return_counts=True, equal_nan=not library.is_torch)
    assert_array_equal(get(primitives.unique(array)), distinct, strict=True)
    assert_array_equal(get(primitives.unique(array, return_counts=True)[1]), counts)
    assert_array_equal(get(primitives.unique(array, consecutive=True)), items[np.r_[True, items[1:] != items[:-1]]])


def test_nan_is_unique_as_in_the_library(library: Library) -> None:
    array, get = library.put(np.array([1, np.nan, np.nan, np.nan, 1, 2], "float32")), library.get
    assert len(primitives.unique(array)) == len(library.module.unique(array))
    counts = get(primitives.unique(array, consecutive=True, return_counts=True)[1])
    assert list(counts) == ([1] * 6 if library.is_torch else [1, 3, 1, 1])


@pytest.mark.parametrize("dtype", ["uint8", *DTYPES])
def test_a_histogram_holds_its_upper_edge(library: Library, dtype: str) -> None:
    items, array = library.items(dtype)
    for bins, ends in (8, (0, 32)), (256, (0, 256)), (16, (-0.5, 15.5)), (3, (-(2**40), 2**40)):
        counts = library.get(primitives.histogram(array, bins, ends))
        assert_array_equal(counts, np.histogram(items, bins, ends)[0])


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_an_item_on_an_edge_lands_where_the_library_puts_it(library: Library, dtype: str) -> None:
    if library.module.__name__ == "jax.numpy":
        pytest.skip("JAX's compiler chooses how its edges are rounded")
    array = library.put((np.arange(-50, 400) / (1 if dtype == "int32" else 100)).astype(dtype))
    if library.is_torch and dtype == "int32" and not array.is_cuda:
        pytest.skip("PyTorch counts integers only on a GPU")
    ranges = [(0, 30), (-7, 391), (0, 300)] if dtype == "int32" else [(0, 1), (-0.3, 2.7), (0.1, 3.4)]
    for (low, high), bins in itertools.product(ranges, [3, 10, 30, 33, 49, 100]):
        if library.is_torch:
            expected = library.module.histc(array, bins, low, high)
        else:
            expected = library.module.histogram(array, bins, (low, high))[0]
        counts = primitives.histogram(array, bins, (low, high))
        assert_array_equal(library.get(counts), library.get(expected), f"{bins} bins from {low} to {high}")


def test_pytorchs_lazy_views_are_read_as_they_show(library: Library) -> None:
    if not library.is_torch:
        pytest.skip("only PyTorch has such views")
    items, get = np.array([3, -1, 2], "float32"), library.get
    negated, conjugated = library.put(items)._neg_view(), library.put(items[:1] * 1j).conj()
    assert negated.is_neg() and conjugated.imag.is_neg()
    assert_array_equal(get(primitives.sort(negated)), [-3, -2, 1])
    assert_array_equal(get(primitives.select(negated, library.put(items > 0))), [-3, -2])
    assert_array_equal(get(primitives.scan(conjugated.imag)), [-3])
    with pytest.raises(TypeError, match="integers or floats"):
        primitives.sort(conjugated)


def test_cupy_works_on_the_arrays_own_gpu() -> None:
    """With a stand-in, since the real thing needs two GPUs."""
    calls = MagicMock()
    library, array = _libraries.CuPy(calls.cupy), calls.array
    for call in library.copy, library.capsule, lambda array: library.empty_counts(array, 1):
        calls.reset_mock()
        array.__dlpack__ = calls.dlpack
        call(array)
        names = [name for name, *_ in calls.mock_calls]
        assert names[::2] == ["array.device.__enter__", "array.device.__exit__"] and len(names) == 3


def test_empty_arrays_and_unaligned_views(library: Library) -> None:
    (items, array), get = library.items("int32"), library.get
    for part in slice(0, 0), slice(1, None), slice(3, 4):
        assert_array_equal(get(primitives.sort(array[part])), np.sort(items[part]))
        assert_array_equal(get(primitives.argsort(array[part])), np.argsort(items[part], kind="stable"))
        assert_array_equal(get(primitives.scan(array[part])), np.cumsum(items[part]))
        assert_array_equal(get(primitives.unique(array[part])), np.unique(items[part]))
        assert get(primitives.reduce(array[part])) == items[part].sum()
        assert get(primitives.histogram(array[part], 1, (-50, 50))) == len(items[part])
        assert len(primitives.top_k(array[part], 0)[0]) == 0


@pytest.mark.parametrize("dtype", ["int32", "float16", "float32", "float64"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_along_an_axis_of_a_strided_array(library: Library, dtype: str, axis: int) -> None:
    def cut(whole: Any) -> Any:  # noqa: ANN401
        return whole[:2940].reshape(14, 6, 35)[::2, 1:]

    (items, array), (finite, summable), get = library.items(dtype), library.items(dtype, has_nan=False), library.get
    items, array, finite, summable = map(cut, (np.roll(items, 40), library.put(np.roll(items, 40)), finite, summable))
    assert_array_equal(get(primitives.sort(array, axis=axis)), np.sort(items, axis), strict=True)
    assert_array_equal(get(primitives.argsort(array, axis=axis)), np.argsort(items, axis, kind="stable"))
    best, indices = map(get, primitives.top_k(array, 3, axis=axis))
    assert_array_equal(best, np.sort(items, axis).take([-1, -2, -3], axis), strict=True)
    assert_array_equal(np.take_along_axis(items, indices, axis), best)
    assert_array_equal(get(primitives.scan(array, "max", axis=axis)), np.maximum.accumulate(items, axis), strict=True)
    assert_array_equal(get(primitives.reduce(array, "min", axis=axis)), items.min(axis), strict=True)
    assert_array_equal(get(primitives.scan(summable, exclusive=True, axis=axis)), finite.cumsum(axis) - finite)
    assert_array_equal(get(primitives.reduce(summable, axis=axis)), finite.sum(axis))
    assert_array_equal(get(primitives.select(array, array > 3)), items[items > 3], strict=True)
    assert_array_equal(get(primitives.unique(summable)), np.unique(finite), strict=True)
    assert_array_equal(get(primitives.histogram(summable, 4, (0, 32))), np.histogram(finite, 4, (0, 32))[0])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 3), (3, 1)])
def test_few_rows_and_short_ones(library: Library, shape: tuple[int, int]) -> None:
    items = -np.arange(shape[0] * shape[1], dtype="int32").reshape(shape)
    array, get = library.put(items), library.get
    assert_array_equal(get(primitives.sort(array)), np.sort(items))
    assert_array_equal(get(primitives.argsort(array)), np.argsort(items))
    assert_array_equal(get(primitives.scan(array, axis=1)), items.cumsum(1))
    assert_array_equal(get(primitives.reduce(array, axis=1)), items.sum(1))


def test_brain_floats_are_summed_in_32_bits(library: Library) -> None:
    if not hasattr(library.module, "bfloat16"):
        pytest.skip("the library has no such type")
    ones = library.put(np.ones(1024, "float32"))
    total = primitives.reduce(ones.bfloat16() if library.is_torch else ones.astype(library.module.bfloat16))
    assert total.dtype == library.module.bfloat16 and float(total) == 1024


def test_what_cannot_be_done_is_refused() -> None:
    items = np.arange(8, dtype=np.int32)
    for call, error, cause in [
        (lambda: primitives.sort([3, 1]), TypeError, "list"),
        (lambda: primitives.sort(items.astype(np.int16)), TypeError, "32 or 64"),
        (lambda: primitives.sort(items, axis=1), warpsmith.OptionError, "no axis 1"),
        (lambda: primitives.scan(items.reshape(2, 4)), warpsmith.InputError, "give an axis"),
        (lambda: primitives.sort(np.zeros(1 << 20)), warpsmith.LimitError, "not on a GPU"),
        (lambda: primitives.scan(items, "product"), warpsmith.OptionError, "product"),
        (lambda: primitives.select(items, items), TypeError, "boolean"),
        (lambda: primitives.select(items, items[1:] > 0), warpsmith.InputError, "shape"),
        (lambda: primitives.top_k(items, 9), warpsmith.OptionError, "0 to 8"),
        (lambda: primitives.histogram(items, 4, (5, 1)), warpsmith.OptionError, "must rise"),
        (lambda: primitives.histogram(items, 4, (0, np.inf)), warpsmith.OptionError, "finite"),
        (lambda: primitives.reduce(items[:0], "max"), warpsmith.InputError, "empty array has no max"),
        (lambda: primitives.reduce(np.ma.masked_less(items, 3)), TypeError, "masked"),
    ]:
        with pytest.raises(error, match=cause):
            call()


@pytest.mark.parametrize("is_default", [True, False])
def test_work_follows_pytorchs_stream(on_gpu: Callable[[str], ModuleType], is_default: bool) -> None:
    """The input is written late and wiped at once, so work that is out of order sees zeros."""
    torch, size = on_gpu("torch"), 1 << 24
    with torch.cuda.stream(torch.cuda.default_stream() if is_default else torch.cuda.Stream()):
        for _ in range(3):
            items = torch.zeros(size, dtype=torch.int32, device="cuda")
            torch.cuda._sleep(100_000_000)
            items.fill_(1)
            totals = primitives.sort(primitives.scan(items), descending=True)
            items.zero_()
            assert torch.equal(totals, torch.arange(size, 0, -1, device="cuda"))


def test_work_follows_cupys_stream(on_gpu: Callable[[str], ModuleType]) -> None:
    cupy, size = on_gpu("cupy"), 1 << 26
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(3):
            items = cupy.zeros(size, cupy.int64)
            for _ in range(200):
                items += 1
            total = primitives.reduce(primitives.sort(items))
            items.fill(0)
            assert int(total) == 200 * size


def test_jax_arrays_are_waited_for_and_never_shared(on_gpu: Callable[[str], ModuleType]) -> None:
    jax, size = on_gpu("jax"), 1 << 24
    slowly = jax.jit(lambda items: jax.lax.fori_loop(0, 101, lambda _, items: items[::-1] + 1, items))
    results = [primitives.sort(slowly(jax.numpy.arange(size) + step)) for step in range(3)]
    results += [primitives.reduce(jax.numpy.ones(count, "int32")) for count in (5, 6)]
    assert [int(result.max()) for result in results] == [size + 100, size + 101, size + 102, 5, 6]
    assert int(jax.numpy.zeros((), "int32")) == int(jax.numpy.zeros(size, "int32").max()) == 0
    with jax.enable_x64():
        assert int(primitives.reduce(jax.numpy.full(1000, 1 << 30, "int32"))) == 1000 << 30
        assert_array_equal(primitives.argsort(jax.numpy.array([2.0**60, -1.0, 3.0])), np.array([1, 2, 0]), strict=True)
