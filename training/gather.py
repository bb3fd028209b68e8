"""Downloads the fonts, pictures and words of sources.toml into one folder. It needs apt-get, dpkg-deb and npm.

python3 training/gather.py FOLDER
"""

import random
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

import tomllib
from fontTools import subset
from PIL import Image

SOURCES = {
    key: names.split() for key, names in tomllib.loads((Path(__file__).parent / "sources.toml").read_text()).items()
}
# Debian's packages also have mathematics, small capitals, and one design at many sizes.
UNWANTED = re.compile(r"math|caps|chorus|dunh|unsl|slant|quot|cyr|lm\D+(5|6|7|8|9|12|17)-", re.I)
STROKE_FONTS = ("futural.jhf", "futuram.jhf", "rowmand.jhf", "timesr.jhf", "cursive.jhf")


def debian_files(packages: Iterable[str], scratch: Path, suffixes: tuple[str, ...]) -> list[Path]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    subprocess.run(["apt-get", "download", "-qq", *packages], cwd=folder, check=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, folder / "files"], check=True)
    return sorted(
        path for path in (folder / "files").rglob("*") if path.name.endswith(suffixes) and not path.is_symlink()
    )


def keep_ascii(font: Path, target: Path) -> None:
    options = subset.Options(layout_features=[], flavor="woff")
    loaded, cutter = subset.load_font(str(font), options), subset.Subsetter(options)
    cutter.populate(unicodes=[*range(32, 127), 0xFB01, 0xFB02])
    cutter.subset(loaded)
    subset.save_font(loaded, str(target), options)


def fontsource(names: list[str], faces: tuple[str, ...], scratch: Path, target: Path) -> None:
    packages = [f"@fontsource/{name}@5" for name in names]
    packed = subprocess.run(
        ["npm", "pack", "--silent", *packages], cwd=scratch, check=True, capture_output=True, text=True
    )
    for name in packed.stdout.split():
        with tarfile.open(scratch / name) as archive:
            for member in archive:
                if member.name.endswith(tuple(f"-latin-{face}.woff" for face in faces)):
                    (target / Path(member.name).name).write_bytes(archive.extractfile(member).read())


def main(folder: Path, scratch: Path) -> None:
    usual, favourite, other, pictures = (folder / name for name in ("usual", "favourite", "other", "pictures"))
    for target in (usual, favourite, other, pictures, folder / "strokes"):
        target.mkdir(parents=True, exist_ok=True)
    for font in debian_files(SOURCES["debian-strokes"], scratch, STROKE_FONTS):
        shutil.copy(font, folder / "strokes")
    shutil.copy(debian_files(SOURCES["debian-words"], scratch, ("american-english",))[0], folder / "words.txt")
    for font in debian_files(SOURCES["debian-fonts"], scratch, (".ttf", ".otf")):
        if not UNWANTED.search(font.name):
            keep_ascii(font, usual / f"{font.stem}.woff")
    fontsource(SOURCES["usual-fonts"], ("400-normal", "700-normal"), scratch, usual)
    fontsource(SOURCES["favourite-fonts"], ("400-normal",), scratch, favourite)
    fontsource(SOURCES["other-fonts"], ("400-normal",), scratch, other)

    found = debian_files(SOURCES["debian-pictures"], scratch, (".jpg", ".png", ".webp"))
    found = [path for path in found if path.stat().st_size > 40_000 and not re.search("symbols|money|signs", str(path))]
    random.Random(0).shuffle(found)
    # The large ones are photos of whole scenes, and are all kept.
    for number, path in enumerate(sorted(found, key=lambda path: path.stat().st_size < 300_000)[:320]):
        picture = Image.open(path).convert("RGBA")
        picture.thumbnail((900, 900))
        paper = Image.new("RGBA", picture.size, "white")
        Image.alpha_composite(paper, picture).convert("RGB").save(pictures / f"{number}.jpg", quality=85)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
