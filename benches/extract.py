"""Times `warpsmith extract` beside an earlier build, in turn, on files made from one large photo.

Needs Pillow and NumPy.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import wave
import zipfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Pixels = NDArray[np.uint8]

FLAG = "flag{timed_and_found}"
WORDS = b"Meet me at the old mill when the second train has left, and bring the blue folder. "
SMALL, LARGE = (1155, 866), (4000, 3000)


@dataclass
class Run:
    """Medians, with the reports of the last round."""

    seconds: float
    sweep_seconds: float
    host_seconds: float
    mebibytes: float
    reports: list[dict[str, Any]]


# A child's peak memory starts from its parent's, so a small process stands between this one and the command.
METER = """import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))"""


def run_once(command: list[str], one_core: bool) -> Run:
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))] if one_core else []
    process = subprocess.run([sys.executable, "-S", "-c", METER, *pinned, *command], capture_output=True, check=False)
    if process.returncode > 1:
        raise SystemExit(f"failed: {' '.join(command)}")
    *lines, measures = process.stdout.splitlines()
    reports, (seconds, host_seconds, mebibytes) = [json.loads(line) for line in lines], map(float, measures.split())
    return Run(seconds, reports[0]["stats"]["sweep_ms"] / 1e3, host_seconds, mebibytes, reports)


@dataclass
class Bench:
    new: str
    old: str
    rounds: int
    photo: Pixels
    folder: Path

    def time(self, path: Path, backend: str, *commands: list[str], one_core: bool = True) -> list[Run]:
        """Each command is a program and its flags. The CPU back end gets one core, unless told otherwise."""
        lines = [
            [program, "extract", str(path), "--json", "--backend", backend, *flags] for program, *flags in commands
        ]
        rounds = [[run_once(line, backend == "cpu" and one_core) for line in lines] for _ in range(self.rounds)]
        return [
            Run(
                statistics.median(run.seconds for run in runs),
                statistics.median(run.sweep_seconds for run in runs),
                statistics.median(run.host_seconds for run in runs),
                statistics.median(run.mebibytes for run in runs),
                runs[-1].reports,
            )
            for runs in zip(*rounds, strict=True)
        ]

    def crop(self, size: tuple[int, int], number: int = 0) -> Pixels:
        """The middle of the photo, or for a later number some other part."""
        (width, height), (rows, columns, _) = size, self.photo.shape
        top, left = ((rows - height) // 2 + 97 * number), ((columns - width) // 2 + 389 * number)
        return self.photo[top % (rows - height + 1) :, left % (columns - width + 1) :][:height, :width]

    def save(self, name: str, pixels: Pixels, flag_at: int | None = None) -> Path:
        """With `flag_at`, the flag goes into the lowest bits from that sample on."""
        samples = pixels.flatten()
        if flag_at is not None:
            bits = np.unpackbits(np.frombuffer(f"{FLAG}\0".encode(), np.uint8))
            samples[flag_at : flag_at + bits.size] = samples[flag_at : flag_at + bits.size] & 0xFE | bits
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(samples.reshape(pixels.shape)).save(path, "PNG")
        return path


def with_flag(runs: list[Run]) -> list[Run]:
    for report in (report for run in runs for report in run.reports):
        if not any(FLAG in flag for finding in report["findings"] for flag in finding.get("flags", [])):
            raise SystemExit(f"the flag was missed in {report['file']}")
    return runs


def show(work: str, new: float, old: float, remark: str = "") -> None:
    print(f"| {work} | {new:.3f} s | {old:.3f} s | {old / new:.2f} | {remark} |", flush=True)


def on_one_core(bench: Bench, icons: Path | None) -> None:
    both, small = ([bench.new], [bench.old]), bench.crop(SMALL)
    path = bench.save("small.png", small, 10**6)
    photo, old, quick, old_quick = with_flag(bench.time(path, "cpu", *both, *([*own, "--quick"] for own in both)))
    show("1 MP photo, sweep", photo.sweep_seconds, old.sweep_seconds)
    show("1 MP photo, whole command", photo.seconds, old.seconds)
    show("1 MP photo, `--quick`", quick.seconds, old_quick.seconds)
    for name, size in ("1 MP", SMALL), ("12 MP", LARGE):
        path = bench.save("start.png", bench.crop(size), 0)
        first, decoding = bench.time(path, "cpu", [bench.new, "--first"], [bench.new, "--only", "open"])
        with_flag([first])
        print(f"| {name} photo, `--first` | {first.seconds:.3f} s | | | decoding takes {decoding.seconds:.3f} s |")

    noise = np.random.default_rng(1).normal(128, 4, (20_000, 16, 3))
    odd_pictures = {
        "narrow": (noise + 12 * np.sin(np.arange(16) / 3)[:, None]).astype(np.uint8),
        "flat": np.full_like(small, (40, 90, 160)),
        "repeating": np.tile(small[:30, :40], (29, 29, 1)),
        "all text": np.resize(
            np.frombuffer(b"".join(b"%d %s" % (n, WORDS) for n in range(9999)), np.uint8), (433, 577, 3)
        ),
    }
    for name, pixels in odd_pictures.items():
        new, old = bench.time(bench.save("odd.png", pixels), "cpu", *both)
        show(
            name, new.seconds, old.seconds, f"{new.seconds / pixels.size / (photo.seconds / small.size):.2f} of a photo"
        )
    if icons:
        new, old = bench.time(icons, "cpu", *both)
        show(f"{len(new.reports)} icons", new.seconds, old.seconds)


def on_archives(bench: Bench) -> None:
    def archive(name: str, members: Iterable[tuple[str, bytes]]) -> Path:
        with zipfile.ZipFile(bench.folder / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as written:
            for member in members:
                written.writestr(*member)
        return bench.folder / name

    def picture(number: int) -> tuple[str, bytes]:
        return f"{number}.png", bench.save("member.png", bench.crop((320, 240), number)).read_bytes()

    note = ("note.txt", FLAG.encode())
    pictures = archive("pictures.zip", [*map(picture, range(48)), note])
    one, old = with_flag(bench.time(pictures, "cpu", [bench.new], [bench.old]))
    [every] = with_flag(bench.time(pictures, "cpu", [bench.new], one_core=False))
    remark = f"{one.seconds / every.seconds:.2f} times as fast on {len(os.sched_getaffinity(0))} cores"
    show("a ZIP of 48 pictures", one.seconds, old.seconds, remark)
    new, old = with_flag(bench.time(pictures, "cpu", [bench.new, "--first"], [bench.old, "--first"]))
    show("the same with `--first`, and a note at its end", new.seconds, old.seconds)

    def noise(number: int) -> tuple[str, bytes]:
        return f"{number}.bin", np.random.default_rng(number).bytes(4 << 20)

    large = archive("large.zip", itertools.chain(map(noise, range(256)), [note]))
    [new] = with_flag(bench.time(large, "cpu", [bench.new], one_core=False))
    print(f"| a ZIP of 1 GiB, on all cores | {new.seconds:.1f} s | | | {new.mebibytes:.0f} MiB |")


def on_drawings_and_sounds(bench: Bench) -> None:
    """The old program runs those of the same detectors that it has."""
    older = "views,frames,thumbnail,siblings,barcodes,spectrogram,morse,dtmf,sstv"
    commands = [bench.new, "--only", f"{older},writing,pixels,modem,tones,flags"], [bench.old, "--only", older]
    for across, down, size in (1, 1, SMALL), (1, 1, LARGE), (5, 2, LARGE):
        pixels = np.tile(bench.crop(size), (down, across, 1))
        Image.fromarray(pixels).save(bench.folder / "photo.bmp")
        new, old = bench.time(bench.folder / "photo.bmp", "cpu", *commands)
        megapixels = pixels.size / 3e6
        remark = f"{(new.seconds - old.seconds) / megapixels:.3f} s more a megapixel; {new.mebibytes:.0f} MiB"
        show(f"{megapixels:.0f} MP photo", new.seconds, old.seconds, remark)

    screen, source = Image.new("RGB", (1920, 1080), "#202428"), Path(__file__).read_text().splitlines()
    lines = [*filter(None, source[30:])][:110]
    lines[70] = f"the answer is {FLAG}"
    for number, line in enumerate(lines):
        corner = (10 + 960 * (number // 55), 10 + 19 * (number % 55))
        ImageDraw.Draw(screen).text(corner, line, "#d8dee9", ImageFont.load_default(15))
    new, old = bench.time(bench.save("screen.png", np.asarray(screen)), "cpu", *commands)
    with_flag([new])
    show("a screen of 1920 × 1080 with 110 lines of code", new.seconds, old.seconds)

    rng, moments = np.random.default_rng(1), np.arange(11_025) / 44_100
    notes = 220 * 2 ** (rng.integers(20, size=(2400, 1, 2)) / 12)
    tune = sum(np.sin(2 * np.pi * own * notes * moments[:, None]) for own in (1, 2, 3)) * np.exp(-8 * moments[:, None])
    with wave.open(str(bench.folder / "tune.wav"), "wb") as file:
        file.setparams((2, 2, 44_100, 0, "NONE", ""))
        file.writeframes((3000 * tune + rng.normal(0, 10, tune.shape)).astype(np.int16).tobytes())
    new, old = bench.time(bench.folder / "tune.wav", "cpu", *commands)
    show("a tune of 10 minutes in stereo", new.seconds, old.seconds, f"{new.mebibytes:.0f} MiB")


def on_a_gpu(bench: Bench) -> None:
    both, large = ([bench.new], [bench.old]), bench.save("large.png", bench.crop(LARGE), 10**7)
    dot = bench.save("dot.png", bench.crop((8, 8)))
    bench.time(dot, "cuda", *both)  # The driver compiles each kernel once.
    new, old = with_flag(bench.time(large, "cuda", *both))
    rate = new.reports[0]["stats"]["offsets"] / new.sweep_seconds
    show("12 MP photo, sweep", new.sweep_seconds, old.sweep_seconds, f"{rate:.2e} offsets a second")
    [starting] = bench.time(dot, "cuda", [bench.new, "--only", "open"])
    [decoding] = bench.time(large, "cpu", [bench.new, "--only", "open"])
    remark = f"starting takes {starting.seconds:.3f} s and decoding {decoding.seconds:.3f} s"
    show("12 MP photo, whole command", new.seconds, old.seconds, f"{remark}; {new.mebibytes:.0f} MiB")

    def save(number: int) -> Path:
        return bench.save(f"photos/{number}.png", bench.crop(SMALL, number), 10**6)

    for numbers in range(100), range(100, 400):
        with ThreadPoolExecutor() as pool:
            list(pool.map(save, numbers))
        new, old = with_flag(bench.time(bench.folder / "photos", "cuda", *both))
        host = f"{new.host_seconds / new.seconds:.1f} cores busy"
        remark = f"{numbers.stop / new.seconds:.0f} a second; {host}; {new.mebibytes:.0f} MiB"
        show(f"{numbers.stop} photos of 1 MP", new.seconds, old.seconds, remark)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("new", help="the program to time")
    parser.add_argument("old", help="the program to compare it with")
    parser.add_argument("photo", type=Path, help="a photo of at least 4000 x 3000 pixels")
    parser.add_argument("--icons", type=Path, help="a folder of small pictures")
    parser.add_argument("--gpu", action="store_true", help="time the GPU instead of one core")
    parser.add_argument("--media", action="store_true", help="time only the detectors of drawings and sounds")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    photo = np.asarray(Image.open(arguments.photo).convert("RGB"))
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.new, arguments.old, arguments.rounds, photo, Path(folder))
        print("| work | new | old | ratio | |\n| --- | --- | --- | --- | --- |")
        if arguments.gpu:
            on_a_gpu(bench)
        elif arguments.media:
            on_drawings_and_sounds(bench)
        else:
            on_one_core(bench, arguments.icons)
            on_archives(bench)


if __name__ == "__main__":
    main()
