"""Times the primitives beside PyTorch's and CuPy's own, in turn, on the same arrays, and compares the results."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import cupy
import torch
from warpsmith import primitives

Call = Callable[[Any], Any]

# Ours, PyTorch's and CuPy's. A sum keeps the type of its items in all three.
CASES: dict[str, tuple[Call, Call, Call]] = {
    "sort": (primitives.sort, torch.msort, cupy.sort),
    "argsort": (primitives.argsort, lambda items: torch.argsort(items, stable=True), cupy.argsort),
    "scan": (primitives.scan, lambda items: torch.cumsum(items, 0), cupy.cumsum),
    "unique": (primitives.unique, torch.unique, cupy.unique),
}


def tensor_for(case: str, dtype: torch.dtype, size: int) -> torch.Tensor:
    if case == "scan":
        # Such sums are exact in any order.
        return torch.randint(-1, 2, (size,), device="cuda").to(dtype)
    if case == "unique":
        return torch.randint(0, size // 4, (size,), device="cuda").to(dtype)
    if dtype.is_floating_point:
        return torch.randn(size, dtype=dtype, device="cuda")
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, (size,), dtype=dtype, device="cuda")


def seconds(call: Call, items: object) -> float:
    torch.cuda.synchronize()
    started = time.perf_counter()
    call(items)
    torch.cuda.synchronize()
    return time.perf_counter() - started


def compare(ours: Call, theirs: Call, items: object, rounds: int) -> str:
    if not torch.equal(torch.from_dlpack(ours(items)), torch.from_dlpack(theirs(items))):
        raise SystemExit("the results differ")
    times = [(seconds(ours, items), seconds(theirs, items)) for _ in range(rounds)]
    own, peer = map(statistics.median, zip(*times, strict=True))
    return f"{own * 1e3:.3f} ms | {peer / own:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--powers", type=int, nargs="+", default=[24, 28], help="of two, for the sizes")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}\n")
    print("| call | items | on a tensor | times PyTorch's speed | on a CuPy array | times CuPy's speed |")
    print("| --- " * 6 + "|")
    for case, (ours, of_torch, of_cupy) in CASES.items():
        for dtype in torch.int32, torch.float32, torch.int64, torch.float64:
            for power in arguments.powers:
                tensor = tensor_for(case, dtype, 1 << power)
                cells = (
                    compare(ours, of_torch, tensor, arguments.rounds),
                    compare(ours, of_cupy, cupy.from_dlpack(tensor), arguments.rounds),
                )
                print(f"| {case} | 2^{power} {str(dtype).removeprefix('torch.')} | {' | '.join(cells)} |", flush=True)
            torch.cuda.empty_cache()
            cupy.get_default_memory_pool().free_all_blocks()


if __name__ == "__main__":
    main()
