"""Holds `warpsmith extract --unpack` against tshark and The Sleuth Kit, for equal files and for speed.

Needs those two, and the programs that make and fill file systems without mounting them: dosfstools, mtools, e2fsprogs,
ntfs-3g, exfatprogs, xorriso and squashfs-tools.
"""

import argparse
import hashlib
import json
import random
import re
import shutil
import statistics
import struct
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Word = str | int | Path
MEBIBYTE = 1 << 20


def run(*words: Word, given: bytes | None = None) -> bytes:
    return subprocess.run([str(word) for word in words], input=given, capture_output=True, check=False).stdout


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digests(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_size > 0)
    return {str(path.relative_to(folder)): digest(path.read_bytes()) for path in files}


def unpack(binary: Path, file: Path, folder: Path, *flags: Word) -> list[dict[str, Any]]:
    """The rows of the index."""
    run(binary, "extract", file, "--unpack", folder, *flags)
    return [json.loads(line) for index in folder.glob("*/index.jsonl") for line in index.read_text().splitlines()]


def streams(capture: Path, protocol: str) -> Iterator[bytes]:
    """Each side of each stream as tshark follows it, with zeros where it says that bytes are missing."""
    numbers = set(run("tshark", "-nr", capture, "-Tfields", f"-e{protocol}.stream", "-Eoccurrence=l").split())
    followed = run("tshark", "-nqr", capture, *(f"-zfollow,{protocol},raw,{int(number)}" for number in numbers))
    for stream in followed.decode().split("Follow: ")[1:]:
        sides = [bytearray(), bytearray()]
        for line in re.findall(r"^\t?[0-9a-f]+$", stream, re.MULTILINE):
            data = bytes.fromhex(line.strip())
            missing = re.fullmatch(rb"\[(\d+) bytes missing in capture file\]\0?", data)
            sides[line.startswith("\t")] += (
                bytes(int(missing[1]) * (int(missing[1]) <= 16 * MEBIBYTE)) if missing else data
            )
        yield from (bytes(side) for side in sides if side.strip(b"\0"))


def compare_captures(binary: Path, captures: Path) -> None:
    counts: Counter[str] = Counter()
    for capture in sorted(captures.iterdir()):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            rows = unpack(binary, capture, folder / "ours", "--depth=1")
            ours = {row["sha256"] for row in rows}
            sides = [next(folder.glob("ours/*")) / row["path"] for row in rows if row["name"].startswith("tcp/")]
            holed = [own for side in sides if b"\0" in (own := side.read_bytes())]
            run(
                "tshark", "-nqr", capture, "-otcp.reassemble_out_of_order:TRUE", f"--export-objects=http,{folder / 'b'}"
            )
            followed = {kind: list(streams(capture, kind)) for kind in ("tcp", "udp")}
            theirs = {kind: [digest(side) for side in own] for kind, own in followed.items()}
            theirs["http"] = list(digests(folder / "b").values())
        # Where a segment is missing and was never acknowledged, tshark's stream ends, and ours goes on.
        cut = [side for side in followed["tcp"] if digest(side) not in ours]
        cut = [side for side in cut if any(own.startswith(side) and own[len(side) :][:1] == b"\0" for own in holed)]
        counts["tcp that tshark ends at a gap"] += len(cut)
        ours |= set(map(digest, cut))
        unequal = {kind: sum(own not in ours for own in hashes) for kind, hashes in theirs.items()}
        counts.update({kind: len(hashes) for kind, hashes in theirs.items()})
        counts.update({f"unequal {kind}": count for kind, count in unequal.items()})
        counts.update(["captures", *["captures that are all equal"] * (not any(unequal.values()))])
        if any(unequal.values()):
            print(
                capture.name,
                {kind: f"{unequal[kind]} of {len(theirs[kind])}" for kind in theirs if unequal[kind]},
                flush=True,
            )
    print(dict(counts))


def make_tree(folder: Path, count: int, largest: int) -> None:
    """Files of all sizes, half of them text, with long and foreign names, in folders three deep."""
    chance = random.Random(1)
    words = [bytes(chance.choices(b"etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(500)]
    text = b" ".join(chance.choices(words, k=largest // 3))
    for number in range(count):
        name = chance.choice(["F{}.TXT", "a rather long name, number {}.data", "Übung-{}.bin"]).format(number)
        path = folder.joinpath(*(f"dir{chance.randrange(4)}" for _ in range(chance.randrange(4))), name)
        path.parent.mkdir(parents=True, exist_ok=True)
        size = int(largest ** chance.random())
        path.write_bytes(chance.randbytes(size) if number % 2 else (b"%d " % number + text)[:size])


def make_disk(kind: str, tree: Path, image: Path, mebibytes: int) -> None:
    """`kind` is a file system and the options that make it."""
    system, *options = kind.split()
    files = sorted(path.relative_to(tree) for path in tree.rglob("*") if path.is_file())
    with image.open("wb") as empty:
        empty.truncate(0 if system in ("iso", "squashfs") else mebibytes * MEBIBYTE)
    if system == "fat":
        run("mkfs.fat", *options, image)
        run("mcopy", "-si", image, *tree.iterdir(), "::")
        # Files that are written into the holes of deleted ones come in fragments.
        run("mdel", "-i", image, *(f"::{path}" for path in files[::5]))
        for path in files[::10]:
            run("mcopy", "-i", image, tree / path, f"::again {path.name}")
    elif system.startswith("ext"):
        run(f"mkfs.{system}", "-qF", *options, "-d", tree, image)
        run("debugfs", "-wf-", image, given="".join(f'rm "{path}"\n' for path in files[::5]).encode())
    elif system == "ntfs":
        run("mkntfs", "-qQF", *options, image)
        for path in files:
            run("ntfscp", image, tree / path, path.name)
    elif system == "iso":
        run("xorriso", "-as", "mkisofs", *options, "-o", image, tree)
    else:
        run("mksquashfs", tree, image, "-noappend", *options)


DISKS = [
    *("fat -F12 -s64", "fat -F16", "fat -F32 -s1", "fat -F16 -S4096 -s1"),
    *("ext2 -b1024", "ext3 -b2048", "ext4", "ext4 -b4096 -O^64bit", "ext4 -Ometa_bg,^resize_inode -g256"),
    *("ext4 -Oinline_data", "ext4 -Obigalloc -C16384", "ntfs", "ntfs -c512", "ntfs -c65536", "ntfs -C"),
    *("iso", "iso -J", "iso -R -J", *(f"squashfs -comp {own}" for own in ("gzip", "lzo", "lz4", "xz", "zstd", "lzma"))),
]


def compare_disks(binary: Path, others: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as name:
        tree, image, ours, theirs = (Path(name, own) for own in ("tree", "disk.img", "ours", "theirs"))
        make_tree(tree, 300, MEBIBYTE)
        for kind in [*DISKS, *others]:
            make_disk(kind, tree, image, 100) if isinstance(kind, str) else shutil.copy(kind, image)
            rows = unpack(binary, image, ours, "--depth=1")
            # The Sleuth Kit does not read SquashFS.
            is_squashed = str(kind).startswith("squashfs")
            run("unsquashfs", "-d", theirs, image) if is_squashed else run("tsk_recover", "-e", image, theirs)
            hashes, written = {row["sha256"] for row in rows}, set(digests(tree).values())
            recovered = {name: own for name, own in digests(theirs).items() if not Path(name).name.startswith("$")}
            unequal = [name for name, own in recovered.items() if own not in hashes]
            print(f"{kind}: {len(recovered) - len(unequal)} of {len(recovered)} equal {unequal[:3]}", end="; ")
            print(
                f"of the files written, we give {len(hashes & written)} and it {len({*recovered.values()} & written)}"
            )
            for folder in (ours, theirs):
                shutil.rmtree(folder, ignore_errors=True)


def make_capture(path: Path, tree: Path) -> None:
    """Each file of the tree is fetched over a connection of its own."""
    with path.open("wb") as capture:
        capture.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101))
        for number, file in enumerate(path for path in sorted(tree.rglob("*")) if path.is_file()):
            body, ends, sent = file.read_bytes(), [(0x0A000001, 2000 + number), (0x0A000002, 80)], [0, 0]
            request = b"GET /%d HTTP/1.1\r\nHost: example.org\r\n\r\n" % number
            head = b"HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\nContent-Length: %d\r\n\r\n"
            response = head % len(body) + body
            answers = [(1, 0x18, response[at : at + 1460]) for at in range(0, len(response), 1460)]
            for side, flags, data in [(0, 0x02, b""), (1, 0x12, b""), (0, 0x18, request), *answers]:
                (source, port), (target, other) = ends[side], ends[1 - side]
                ip = struct.pack(">BBHIBBHII", 0x45, 0, 40 + len(data), 0, 64, 6, 0, source, target)
                tcp = struct.pack(">HHIIBBHI", port, other, sent[side], sent[1 - side], 0x50, flags, 65535, 0)
                capture.write(struct.pack("<IIII", number, 0, 40 + len(data), 40 + len(data)) + ip + tcp + data)
                sent[side] += len(data) or 1


def race(title: str, out: Path, rounds: int, commands: dict[str, Callable[[], object]]) -> None:
    """The commands take turns, and the first is the peer. Ours must give every file that it gives."""
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    given = []
    for number in range(rounds):
        for name, command in commands.items():
            started = time.perf_counter()
            command()
            seconds[name].append(time.perf_counter() - started)
            given += [{own for path, own in digests(out).items() if "$" not in path}] if number == 0 else []
            shutil.rmtree(out)
    if not given[0] or any(not given[0] <= own for own in given):
        raise SystemExit(f"{title}: the files differ")
    medians = {name: statistics.median(own) for name, own in seconds.items()}
    peer = next(iter(medians.values()))
    print(title, *(f"{name} {own:.2f} s ({peer / own:.2f}x)" for name, own in medians.items()), sep="; ")


def compare_speed(binary: Path, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        tree, file, out = (Path(name, own) for own in ("tree", "input", "out"))
        make_tree(tree, 2000, 4 * MEBIBYTE)
        print(f"2000 files of {sum(path.stat().st_size for path in tree.rglob('*')) // MEBIBYTE} MiB")

        def on_one_core(*words: Word) -> Callable[[], object]:
            return lambda: run("taskset", "-c", "0", *words)

        unpacking: list[Word] = [binary, "extract", file, "--unpack", out]
        ours = {"ours": on_one_core(*unpacking), "ours with --depth 1": on_one_core(*unpacking, "--depth=1")}
        make_capture(file, tree)
        race(
            "capture",
            out,
            rounds,
            {"tshark": on_one_core("tshark", "-nqr", file, f"--export-objects=http,{out}")} | ours,
        )
        for kind in ("fat -F32", "ext4", "ntfs"):
            make_disk(kind, tree, file, 1024)
            race(kind, out, rounds, {"tsk_recover": on_one_core("tsk_recover", "-a", file, out)} | ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--captures", type=Path, help="compare the streams and bodies of the captures in this folder")
    parser.add_argument("--disks", type=Path, nargs="*", help="compare the files of disks that are made, and of these")
    parser.add_argument("--speed", type=int, metavar="ROUNDS", help="time both on one core")
    arguments = parser.parse_args()
    if arguments.captures:
        compare_captures(arguments.binary, arguments.captures)
    if arguments.disks is not None:
        compare_disks(arguments.binary, arguments.disks)
    if arguments.speed:
        compare_speed(arguments.binary, arguments.speed)


if __name__ == "__main__":
    main()
