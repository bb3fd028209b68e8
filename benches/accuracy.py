#!/usr/bin/env python3
"""Measures `warpsmith extract` on clean pictures of your own, which it fills: the shortest message that is found, and
the error of the embedding rate. Needs numpy and Pillow.

    accuracy.py WARPSMITH FOLDER
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

WORDS = (
    "the and meet me at old north gate after lunch bring green parcel under your coat tell nobody second train".split()
)
random = np.random.default_rng(1)


def pictures(folder: Path, side: int, most: int) -> list[np.ndarray]:
    """The middle of each picture that is large enough."""
    found = []
    for path in random.permutation(sorted(folder.iterdir())):
        image = Image.open(path)
        if min(image.size) >= side and len(found) < most:
            left, top = (image.width - side) // 2, (image.height - side) // 2
            found.append(np.array(image.convert("RGB").crop((left, top, left + side, top + side))))
    return found


def search(carriers: list[np.ndarray]) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        for number, carrier in enumerate(carriers):
            Image.fromarray(carrier).save(f"{folder}/{number:05}.png", compress_level=1)
        output = subprocess.run([sys.argv[1], "extract", folder, "--json"], capture_output=True, check=False).stdout
    return [json.loads(line) for line in output.splitlines()]


def hide(picture: np.ndarray, text: str, is_rare: bool, is_deep: bool) -> np.ndarray:
    """In b1,rgb,lsb,xy, or else in b0x02,bgr,msb,YX,inverted."""
    view = picture[::-1, ::-1, ::-1].transpose(1, 0, 2) if is_rare else picture
    samples = view.flatten()
    bits = np.unpackbits(np.frombuffer(text.encode(), np.uint8), bitorder="little" if is_rare else "big") ^ is_rare
    start = random.integers(1000, len(samples) - len(bits)) if is_deep else 0
    plane = np.uint8(is_rare)
    samples[start : start + len(bits)] = samples[start : start + len(bits)] & ~(1 << plane) | bits << plane
    filled = samples.reshape(view.shape)
    return np.ascontiguousarray(filled.transpose(1, 0, 2)[::-1, ::-1, ::-1] if is_rare else filled)


def shortest_messages(clean: list[np.ndarray]) -> None:
    lengths = (8, 10, 12, 14, 16, 18, 20, 24, 28, 32, 40)
    print(f"share found of {len(clean)} messages, by length", *lengths, sep="\t")
    for name, is_rare, is_deep in [
        ("common, start", 0, 0),
        ("rare, start", 1, 0),
        ("common, deep", 0, 1),
        ("rare, deep", 1, 1),
    ]:
        shares = []
        for length in lengths:
            texts = [" ".join(random.choice(WORDS, 20)).capitalize()[:length] for _ in clean]
            reports = search(
                [hide(picture, text, bool(is_rare), is_deep) for picture, text in zip(clean, texts, strict=True)]
            )
            shares.append(
                np.mean(
                    [any(text in f["preview"] for f in r["findings"]) for text, r in zip(texts, reports, strict=True)]
                )
            )
        print(name, *(f"{share:.0%}" for share in shares), sep="\t", flush=True)


def fill(picture: np.ndarray, rate: float, order: str) -> np.ndarray:
    in_sequence = np.linspace(0, 1, picture.size).reshape(picture.shape)
    turn = in_sequence if order == "in sequence" else random.random(picture.shape)
    return np.where(turn < rate, picture & 254 | random.integers(0, 2, picture.shape, np.uint8), picture)


def embedding_rates(clean: list[np.ndarray]) -> None:
    print(f"rate, in {len(clean)} pictures\tfilled\tmedian error\t90th percentile\thinted")
    for rate, order in [
        (0, "-"),
        (0.1, "scattered"),
        (0.25, "scattered"),
        (0.5, "scattered"),
        (0.5, "in sequence"),
        (1, "-"),
    ]:
        estimates = [report["embedding_rates"] for report in search([fill(picture, rate, order) for picture in clean])]
        errors = [abs(channel["rate"] - rate) for channels in estimates for channel in channels]
        hinted = np.mean([any(c["rate"] - 4 * c["error"] >= 0.15 for c in channels) for channels in estimates])
        print(
            rate,
            order,
            f"{np.median(errors):.3f}",
            f"{np.quantile(errors, 0.9):.3f}",
            f"{hinted:.0%}",
            sep="\t",
            flush=True,
        )


shortest_messages(pictures(Path(sys.argv[2]), 128, 40))
embedding_rates(pictures(Path(sys.argv[2]), 384, 100))
