"""How many workers a cluster gets, and what each of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from warpsmith.errors import DeviceError, OptionError

# Smaller workers lose less when they die, and larger ones finish a large file sooner.
USUAL_CPUS = 4


class Pool(NamedTuple):
    workers: int
    cpus: int
    gpus: int


def pool_for(nodes: Sequence[Mapping[str, float]], backend: str, workers: int | None, cpus: int | None) -> Pool:
    """`nodes` are the resources of each node. A cluster that scales itself may have none with CPUs yet."""
    sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes if node.get("CPU", 0) >= 1]
    if not sizes:
        return Pool(workers or 1, cpus or USUAL_CPUS, int(backend == "cuda"))
    with_gpus = [size for size in sizes if size[1] and backend != "cpu"]
    if with_gpus:
        cpus = cpus or max(1, min(cores // gpus for cores, gpus in with_gpus))
        room = sum(min(gpus, cores // cpus) for cores, gpus in with_gpus)
    elif backend == "cuda":
        raise DeviceError("the cluster has no GPU")
    else:
        counts = [cores for cores, _ in sizes]
        cpus = cpus or max(1, min(USUAL_CPUS, *counts, sum(counts) // (workers or 1)))
        room = sum(cores // cpus for cores in counts)
    if room == 0:
        raise OptionError(f"no node has {cpus} CPUs for a worker")
    return Pool(workers or room, cpus, int(bool(with_gpus)))
