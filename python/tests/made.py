"""Inputs that the tests make, and the installed command that they compare with."""

import io
import json
import struct
import subprocess
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

FLAG = "flag{seen_from_python}"
SCRIPTS = Path(sysconfig.get_path("scripts"))


def pixels(flag: str | None = FLAG, side: int = 48, channels: int = 3, dtype: type = np.uint8) -> NDArray[Any]:
    """Noise, with the flag in the lowest bits a little way in."""
    samples = np.random.default_rng(side).integers(0, np.iinfo(dtype).max, side * side * channels, dtype, endpoint=True)
    if flag is not None:
        bits = np.unpackbits(np.frombuffer(f"{flag}\0".encode(), np.uint8))
        samples[96 : 96 + bits.size] = samples[96 : 96 + bits.size] >> 1 << 1 | bits
    return samples.reshape(side, side, channels)


def png(flag: str | None = FLAG, side: int = 48) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels(flag, side)).save(file, "PNG")
    return file.getvalue()


def case(folder: Path, count: int, side: int = 48) -> dict[str, str]:
    """Writes pictures into nested folders, and gives the flag of each."""
    flags = {f"{number % 3}/picture-{number}.png": f"flag{{number_{number}_of_the_case}}" for number in range(count)}
    for name, flag in flags.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(png(flag, side))
    return flags


def command(*words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([SCRIPTS / "warpsmith", *map(str, words)], capture_output=True, text=True, check=False)


def command_json(*words: object) -> list[Any]:
    return [json.loads(line) for line in command(*words, "--json").stdout.splitlines()]


def wait_until(condition: Callable[[], object]) -> None:
    """The test's own time limit ends it."""
    while not condition():
        time.sleep(0.02)


def sections(magic: bytes, bodies: list[bytes]) -> bytes:
    """A file of circom's or snarkjs's, with its sections numbered from 1."""
    numbered = (struct.pack("<IQ", number, len(body)) + body for number, body in enumerate(bodies, 1))
    return magic + struct.pack("<II", 1, len(bodies)) + b"".join(numbered)
