"""Times explodethosebits 0.3.0 on the cases of benches/paths.rs. It needs `pip install explodethosebits==0.3.0`.

The package scores one path at a time, on one core. It can finish only the smallest case, so its time for all paths of
up to 24 bits is worked out from its rate there, which is its best: it reports no string of one byte.
"""

import math
import random
import time

import etb


def seconds(size: int, paths: int) -> float:
    data = random.Random(1).randbytes(size)
    start = time.perf_counter()
    etb.extract(data, max_paths=paths)
    return time.perf_counter() - start


def main() -> None:
    paths = 9**8 - 1
    elapsed = seconds(8, paths)
    best_rate = paths / elapsed
    print(f"8 B, all paths: {paths} in {elapsed:.2f} s, {best_rate:.3g} a second")

    for name, size in [("1 kB", 1000), ("100 kB", 100_000)]:
        paths = 10_000  # Later paths through a long input are longer and slower.
        elapsed = seconds(size, paths)
        print(f"{name}, default, first {paths} paths: {elapsed:.2f} s, {paths / elapsed:.3g} a second")
        paths = sum(math.comb(size, bits) * 8**bits for bits in range(1, 25))
        print(f"{name}, all paths to 24 bits: {paths:.3g}, which would take {paths / best_rate:.3g} s")


if __name__ == "__main__":
    main()
