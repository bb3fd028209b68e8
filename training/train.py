"""Trains the finder, or the skimmer and the reader, on pictures that other processes draw meanwhile."""

import argparse
import gc
import mmap
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, groupby
from multiprocessing import get_context
from pathlib import Path
from random import Random

import cv2
import numpy as np
import torch
from models import CHARACTERS, Finder, Reader, Skimmer, export
from torch import Tensor, nn
from torch.nn import functional

from samples import LINE, PAGE, Studio

DEVICE = torch.device("cuda" if torch.cuda.device_count() else "cpu")
Draw = Callable[[Random, np.ndarray], None]
Batch = dict[str, Tensor]


def started(draw: Draw, kind: np.dtype, length: int, workers: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A store in which new samples replace the oldest, since a GPU learns faster than processors draw. With it comes
    the number that each worker has drawn."""
    store = np.frombuffer(mmap.mmap(-1, length // workers * workers * kind.itemsize), kind)
    drawn = np.frombuffer(mmap.mmap(-1, 8 * workers), np.int64)

    def work(worker: int) -> None:
        os.nice(10)
        rng, sample = Random(f"{seed} {worker}"), np.zeros((), kind)
        while True:
            try:
                draw(rng, sample)
            # Some odd mix of sizes must not leave the GPU with the same samples for the rest of its time.
            except (ValueError, cv2.error) as error:
                print(f"a sample is left out: {error}")
                continue
            store[(drawn[worker] * workers + worker) % len(store)] = sample
            drawn[worker] += 1

    # Otherwise each worker's collector would touch, and so copy, all glyphs.
    gc.freeze()
    for worker in range(workers):
        get_context("fork").Process(target=work, args=[worker], daemon=True).start()
    return store, drawn


def batches(store: np.ndarray, drawn: np.ndarray, size: int, seed: int) -> Iterator[Batch]:
    """Each field of some samples, on the device. The next are fetched while those are learnt from."""
    rng, rows = Random(seed), store.view(np.uint8).reshape(len(store), -1)
    staging = torch.empty((2, size, rows.shape[1]), dtype=torch.uint8, pin_memory=DEVICE.type == "cuda")

    def fetch(step: int) -> Tensor:
        while (ready := min(len(store), int(drawn.min()) * len(drawn))) < 8 * size:
            time.sleep(0.1)
        start = rng.randint(0, ready - size)
        staging[step % 2].numpy()[:] = rows[start : start + size]
        return staging[step % 2]

    with ThreadPoolExecutor(1) as fetcher:
        coming = fetcher.submit(fetch, 0)
        for step in count(1):
            fetched, coming = coming.result(), fetcher.submit(fetch, step)
            own = fetched.to(DEVICE, copy=True)
            yield {
                name: own[:, start : start + kind.itemsize]
                .contiguous()
                .view(getattr(torch, kind.base.name))
                .view(size, *kind.shape)
                for name, (kind, start) in store.dtype.fields.items()
            }


def chances(pictures: Tensor, low: float, high: float, *shape: int) -> Tensor:
    return torch.empty((len(pictures), *(shape or (1, 1, 1))), device=DEVICE).uniform_(low, high)


def pictures_of(batch: Batch) -> Tensor:
    """From -1 to 1. Their tones change and half become negatives, so that a sample is seldom seen twice in one way."""
    pictures = batch["picture"].permute(0, 3, 1, 2).roll(int(torch.randint(3, ())), 1) / 255
    return (2 * pictures ** chances(pictures, -0.4, 0.4).exp() - 1) * chances(pictures, -1, 1).sign()


def shaken(pictures: Tensor) -> Tensor:
    """A little narrower, slanted and shifted. Nothing leaves a line by its ends."""
    moves = torch.eye(2, 3, device=DEVICE) + chances(pictures, -1, 1, 2, 3) * torch.tensor(
        [[0.04, 0.006, 0.005], [0.04, 0.06, 0.05]], device=DEVICE
    )
    moves[:, 0, 0] += 0.045
    grid = functional.affine_grid(moves, pictures.shape, align_corners=False)
    return functional.grid_sample(pictures, grid, "bicubic", "border", align_corners=False)


def finder_losses(models: dict[str, nn.Module], batch: Batch, is_told: bool) -> Tensor:
    truth = batch["truth"].float()
    scores = models["finder"](pictures_of(batch)).float().unflatten(1, (4, 4)).transpose(2, 3).flatten(2, 3)
    is_on = truth[:, 0] == 1
    marks = truth[:, ::3]
    weights = (marks == 0) + 2.0 * (marks == 1)
    marking = functional.binary_cross_entropy_with_logits(scores[:, ::3], marks.clamp(min=0), weights)
    errors = functional.smooth_l1_loss(scores[:, 1:3], truth[:, 1:3], reduction="none", beta=0.1)
    placing = ((errors[:, 0] * 0.5 + errors[:, 1]) * is_on).sum() / (is_on.sum() + 1)
    if is_told:
        is_found = (scores[:, 0] > 0) & (truth[:, 0] >= 0)
        right = (is_found & is_on).sum()
        print(f"finder: recall {right / is_on.sum():.3f}, precision {right / is_found.sum():.3f}, error {placing:.3f}")
    return 20 * marking + placing


def reader_losses(models: dict[str, nn.Module], batch: Batch, is_told: bool) -> Tensor:
    texts, flips, total = batch["text"].long(), batch["flips"].long(), 0
    lengths = (texts > 0).sum(1).tolist()
    with torch.autocast(DEVICE.type, enabled=False):
        pictures = shaken(pictures_of(batch)).contiguous(memory_format=torch.channels_last)
    pictures = pictures - pictures.mean((2, 3), keepdim=True)
    pictures = pictures / (pictures.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.02)
    for name, model in models.items():
        scores = model(pictures).float().squeeze(2)
        odds = scores[:, :CHARACTERS].permute(2, 0, 1).log_softmax(2)
        losses = functional.ctc_loss(
            odds, texts, [len(odds)] * len(texts), lengths, reduction="none", zero_infinity=True
        )
        total += (losses * (flips == 0)).mean() / 20 + 0.2 * functional.cross_entropy(
            scores[:, CHARACTERS:].mean(2), flips
        )
        if is_told:
            read = [[own for own, _ in groupby(row) if own] for row in odds.argmax(2).T.tolist()]
            exact = [own == text[text > 0].tolist() for own, text in zip(read, texts.cpu(), strict=True)]
            share = np.mean(exact, where=flips.cpu().numpy() == 0)
            print(f"{name}: loss {losses[flips == 0].mean():.2f}, exact {share:.3f}")
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["finder", "readers"])
    parser.add_argument("data", type=Path, help="the folder that gather.py has filled")
    parser.add_argument("out", type=Path, help="a folder for the ONNX files, and for weights to go on from")
    parser.add_argument("--seconds", type=float, required=True, help="the learning rate falls to zero over this time")
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--rate", type=float, default=3e-3)
    parser.add_argument("--resume", type=Path, help="the folder of an earlier run")
    arguments = parser.parse_args()
    start, studio, is_finder = time.monotonic(), Studio(arguments.data), arguments.what == "finder"
    draw, kind, losses = (studio.page, PAGE, finder_losses) if is_finder else (studio.line, LINE, reader_losses)
    # The workers must be forked before CUDA starts.
    store, drawn = started(draw, kind, 150 * arguments.batch, arguments.workers, arguments.seed)

    torch.manual_seed(arguments.seed)
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    models = nn.ModuleDict({"finder": Finder()} if is_finder else {"skimmer": Skimmer(), "reader": Reader()})
    if arguments.resume:
        models.load_state_dict(torch.load(arguments.resume / f"{arguments.what}.pt", "cpu"))
    models.to(DEVICE, memory_format=torch.channels_last)
    groups = [
        {"params": [own for own in models.parameters() if (own.ndim > 1) == is_large], "weight_decay": 0.03 * is_large}
        for is_large in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    for step, batch in enumerate(batches(store, drawn, arguments.batch, arguments.seed)):
        left = 1 - (time.monotonic() - start) / arguments.seconds
        if left <= 0:
            break
        if step % 1000 == 0:
            print(f"step {step}, {drawn.sum()} samples, {time.monotonic() - start:.0f} s", flush=True)
        for group in optimiser.param_groups:
            group["lr"] = arguments.rate * min(1, step / 300, left / 0.6)
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=DEVICE.type == "cuda"):
            loss = losses(models, batch, step % 1000 == 0)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(models.parameters(), 2)
        optimiser.step()

    print(f"{step} steps, {drawn.sum()} samples", flush=True)
    arguments.out.mkdir(parents=True, exist_ok=True)
    torch.save(models.state_dict(), arguments.out / f"{arguments.what}.pt")
    for name, model in models.items():
        export(model, arguments.out / f"{name}.onnx")


if __name__ == "__main__":
    main()
