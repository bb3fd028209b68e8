"""What DLPack leaves to each array library: making an array, its current stream, and where its results differ."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, TypeAlias

from warpsmith import _native

Array: TypeAlias = Any

# DLPack's numbers for kinds of device, and for streams.
CUDA_DEVICES = (2, 13)
DEFAULT_STREAM, NO_STREAM = 1, -1


class Library:
    """Any library that follows the array API standard, such as JAX or NumPy. A call waits until its work is done."""

    # Whether sums of 32-bit integers have 64 bits.
    widens_sums = True
    # Whether `unique` takes all NaNs for one item.
    merges_nan = True
    # How its histogram rounds, which decides the bin of an item on an edge.
    bin_rule: Literal["edges", "fused edges", "quotient"] = "edges"

    def __init__(self, module: Any) -> None:  # noqa: ANN401
        self.module = module

    def empty(self, like: Array, shape: tuple[int, ...], dtype: object = None) -> Array:
        return self.module.empty(shape, dtype=like.dtype if dtype is None else dtype, device=like.device)

    def empty_sums(self, like: Array, shape: tuple[int, ...]) -> Array:
        kind = type_name(like).removesuffix("32")
        is_wider = self.widens_sums and kind in ("int", "uint")
        return self.empty(like, shape, getattr(self.module, f"{kind}64") if is_wider else None)

    def empty_counts(self, like: Array, length: int) -> Array:
        """Room for so many 64-bit indices or counts."""
        return self.empty(like, (length,), self.module.int64)

    def counts(self, filled: Array) -> Array:
        """Those, in the library's usual type."""
        return filled

    def head(self, array: Array, length: int) -> Array:
        """The start of an array. One that is so short that a copy costs little does not keep the rest alive."""
        return array[:length] if 8 * length >= array.shape[0] else self.copy(array[:length])

    def copy(self, array: Array) -> Array:
        return self.module.asarray(array, copy=True)

    def working_on(self, array: Array) -> AbstractContextManager[object]:
        """Within this, the library's own calls take place on the array's device."""
        return nullcontext()

    def contiguous(self, array: Array) -> Array:
        """The array, or a copy if it has strides. Those of JAX have none, and no flags."""
        return array.copy() if hasattr(array, "flags") and not array.flags.c_contiguous else array

    def cast(self, array: Array, dtype: object) -> Array:
        return array if array.dtype == dtype else array.astype(dtype)

    def plain(self, array: Array) -> Array:
        """The same items as the kernels take them: contiguous, and with floats of at least 32 bits."""
        is_narrow = type_name(array) in ("float16", "bfloat16")
        return self.contiguous(self.cast(array, self.module.float32) if is_narrow else array)

    def lend(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> _native.Arrays:
        capsules = [self.capsule(array) for array in inputs], [self.capsule(array) for array in outputs]
        return _native.Arrays(*capsules, self.stream(inputs[0]))

    def capsule(self, array: Array) -> object:
        stream = DEFAULT_STREAM if array.__dlpack_device__()[0] in CUDA_DEVICES else None
        return array.__dlpack__(stream=stream, max_version=(1, 0))

    def stream(self, array: Array) -> int | None:
        return None


class NarrowJax(Library):
    """JAX with its 64-bit types off, as they are by default."""

    widens_sums = False

    def empty_counts(self, like: Array, length: int) -> Array:
        return self.empty(like, (2 * length,), self.module.int32)

    def counts(self, filled: Array) -> Array:
        return filled[::2]


class Torch(Library):
    merges_nan = False
    bin_rule = "quotient"

    def empty(self, like: Array, shape: tuple[int, ...], dtype: object = None) -> Array:
        return like.new_empty(shape, dtype=dtype)

    def empty_sums(self, like: Array, shape: tuple[int, ...]) -> Array:
        return self.empty(like, shape, None if like.is_floating_point() else self.module.int64)

    def copy(self, array: Array) -> Array:
        return array.clone()

    def contiguous(self, array: Array) -> Array:
        return array.contiguous()

    def cast(self, array: Array, dtype: object) -> Array:
        return array if array.dtype == dtype else array.detach().to(dtype)

    def capsule(self, array: Array) -> object:
        # DLPack drops the mark of a view that is negated lazily. One that is conjugated is complex, and is refused.
        return self.module.to_dlpack(array.resolve_neg() if array.is_neg() else array)

    def stream(self, array: Array) -> int | None:
        # Triton asks in this way too. `torch.cuda.current_stream` builds an object, which is slow beside a scan.
        return int(self.module._C._cuda_getCurrentRawStream(array.get_device())) if array.is_cuda else None


class CuPy(Library):
    """It works on the current GPU, wherever an array lies."""

    bin_rule = "fused edges"

    def empty(self, like: Array, shape: tuple[int, ...], dtype: object = None) -> Array:
        with like.device:
            return self.module.empty(shape, like.dtype if dtype is None else dtype)

    def working_on(self, array: Array) -> AbstractContextManager[object]:
        device: AbstractContextManager[object] = array.device
        return device

    def copy(self, array: Array) -> Array:
        with array.device:
            return array.copy()

    def capsule(self, array: Array) -> object:
        with array.device:
            return array.__dlpack__(stream=NO_STREAM)

    def stream(self, array: Array) -> int | None:
        return int(self.module.cuda.get_current_stream(array.device.id).ptr)


def type_name(array: Array) -> str:
    return str(array.dtype).rpartition(".")[2]


def library_of(array: Array) -> Library:
    # A library that has not been imported cannot have made it.
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return Torch(torch)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return CuPy(cupy)
    if not (hasattr(array, "__dlpack__") and hasattr(array, "__array_namespace__")):
        raise TypeError(f"{type(array).__name__} is not an array of PyTorch, CuPy, JAX or a like library")
    if (masked := sys.modules.get("numpy.ma")) and isinstance(array, masked.MaskedArray):
        raise TypeError("the mask of a masked array would be passed over; give its `compressed()` or `filled()`")
    module = array.__array_namespace__()
    is_narrow = module.__name__ == "jax.numpy" and not sys.modules["jax"].config.jax_enable_x64
    return NarrowJax(module) if is_narrow else Library(module)
