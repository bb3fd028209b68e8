"""What DLPack leaves to each array library: making an array, and saying which stream is current."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

from warpsmith import _native

Array: TypeAlias = Any

# DLPack's numbers for kinds of device, and for streams.
CUDA_DEVICES = (2, 13)
DEFAULT_STREAM, NO_STREAM = 1, -1


class Library:
    """Any library that follows the array API standard, such as JAX or NumPy. A call waits until its work is done."""

    def __init__(self, module: Any) -> None:  # noqa: ANN401
        self.module = module

    def empty(self, like: Array, shape: tuple[int, ...]) -> Array:
        return self.module.empty(shape, dtype=like.dtype, device=like.device)

    def empty_counts(self, like: Array, length: int) -> Array:
        """Room for so many 64-bit indices or counts."""
        return self.module.empty(length, dtype=self.module.int64, device=like.device)

    def counts(self, filled: Array) -> Array:
        """Those, in the library's usual type."""
        return filled

    def head(self, array: Array, length: int) -> Array:
        """The start of an array. One that is so short that a copy costs little does not keep the rest alive."""
        return array[:length] if 8 * length >= array.shape[0] else self.copy(array[:length])

    def copy(self, array: Array) -> Array:
        return self.module.asarray(array, copy=True)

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

    def empty_counts(self, like: Array, length: int) -> Array:
        return self.module.empty(2 * length, dtype=self.module.int32, device=like.device)

    def counts(self, filled: Array) -> Array:
        return filled[::2]


class Torch(Library):
    def empty(self, like: Array, shape: tuple[int, ...]) -> Array:
        return like.new_empty(shape)

    def copy(self, array: Array) -> Array:
        return array.clone()

    def capsule(self, array: Array) -> object:
        return self.module.to_dlpack(array)

    def stream(self, array: Array) -> int | None:
        # Triton asks in this way too. `torch.cuda.current_stream` builds an object, which is slow beside a scan.
        return int(self.module._C._cuda_getCurrentRawStream(array.get_device())) if array.is_cuda else None


class CuPy(Library):
    def empty(self, like: Array, shape: tuple[int, ...]) -> Array:
        with like.device:
            return self.module.empty(shape, like.dtype)

    def empty_counts(self, like: Array, length: int) -> Array:
        with like.device:
            return self.module.empty(length, self.module.int64)

    def copy(self, array: Array) -> Array:
        return array.copy()

    def capsule(self, array: Array) -> object:
        return array.__dlpack__(stream=NO_STREAM)

    def stream(self, array: Array) -> int | None:
        return int(self.module.cuda.get_current_stream(array.device.id).ptr)


def library_of(array: Array) -> Library:
    # A library that has not been imported cannot have made it.
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return Torch(torch)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return CuPy(cupy)
    if not (hasattr(array, "__dlpack__") and hasattr(array, "__array_namespace__")):
        raise TypeError(f"{type(array).__name__} is not an array of PyTorch, CuPy, JAX or a like library")
    module = array.__array_namespace__()
    is_narrow = module.__name__ == "jax.numpy" and not sys.modules["jax"].config.jax_enable_x64
    return NarrowJax(module) if is_narrow else Library(module)
