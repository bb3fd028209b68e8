"""Sets a line of text in one of the fonts, as a mask of ink."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import product
from pathlib import Path
from random import Random

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont
from texts import PRINTABLE

LIGATURES = {"fi": "\ufb01", "fl": "\ufb02"}
# Fonts are rendered at these sizes, with their hinting, and then scaled a little.
SIZES = [8, 9, 10, 11, 12, 13, 14, 16, 18, 21, 24, 32, 44]
# Unusual shapes need more pixels.
FEW_SIZES = [16, 24, 44]


@dataclass(frozen=True)
class Glyph:
    ink: np.ndarray
    left: int
    top: int  # From the baseline, so it is mostly negative.
    advance: float


class Font:
    characters: frozenset[str] = frozenset(PRINTABLE)
    has_capitals_only = False
    is_by_hand = False

    def glyph(self, character: str, size: int, is_smooth: bool) -> Glyph:
        raise NotImplementedError

    def cap_height(self, size: int, is_smooth: bool) -> int:
        return max(3, sorted(-self.glyph(letter, size, is_smooth).top for letter in "HEDNK")[1])


def cut(ink: np.ndarray, origin: tuple[int, int], advance: float) -> Glyph:
    x, y, width, height = cv2.boundingRect(ink)
    return Glyph(ink[y : y + height, x : x + width].copy(), x - origin[0], y - origin[1], advance)


class Outlines(Font):
    """A TrueType or OpenType font."""

    def __init__(self, data: bytes, characters: frozenset[str], glyphs: dict | None = None) -> None:
        self.data, self.characters, self.sized, self.glyphs = data, characters, cache(self.sized), glyphs or {}
        self.has_capitals_only = sum(self.looks_like_capital(letter) for letter in "abdeghnqrt") >= 6

    def looks_like_capital(self, letter: str) -> bool:
        inks = (np.pad(self.glyph(own, 44, True).ink, (0, 1)) for own in (letter, letter.upper()))
        small, capital = (cv2.resize(ink, (10, 10)) for ink in inks)
        return np.abs(small / 255 - capital / 255).sum() < 0.45 * np.maximum(small, capital).sum() / 255

    def sized(self, size: int) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(BytesIO(self.data), size, layout_engine=ImageFont.Layout.BASIC)

    def glyph(self, character: str, size: int, is_smooth: bool) -> Glyph:
        key = (character, size, is_smooth)
        return self.glyphs.get(key) or self.glyphs.setdefault(key, self.rendered(*key))

    def rendered(self, character: str, size: int, is_smooth: bool) -> Glyph:
        font, picture = self.sized(size), Image.new("L", (3 * size, 3 * size))
        draw = ImageDraw.Draw(picture)
        draw.fontmode = "L" if is_smooth else "1"
        advance = 0.0
        # FreeType refuses the hinting of a few glyphs. They stay blank, and are left out of the text.
        with suppress(OSError):
            draw.text((size, 2 * size), character, 255, font, anchor="ls")
            advance = font.getlength(character)
        return cut(np.asarray(picture), (size, 2 * size), advance)


class Strokes(Font):
    """One of Hershey's fonts, which plotters and OpenCV draw with. Shaken, they pass for writing with a mouse."""

    is_by_hand = True

    def __init__(self, path: Path, weight: float) -> None:
        self.lines, self.weight, self.glyph = path.read_text().splitlines(), weight, cache(self.glyph)

    def glyph(self, character: str, size: int, is_smooth: bool) -> Glyph:
        # Each coordinate is a letter's distance from R. The first two are the edges, and " R" lifts the pen.
        line, scale = self.lines[ord(character) - 32][8:], size / 30
        left, right = (ord(own) - ord("R") for own in line[:2])
        ink, thickness = np.zeros((3 * size, 3 * size), np.uint8), max(1, round(self.weight * size))
        for stroke in filter(None, line[2:].split(" R")):
            points = np.array([ord(own) - ord("R") for own in stroke]).reshape(-1, 2) - (left, 9)
            points = np.round(16 * (points * scale + (size, 2 * size))).astype(np.int32)
            cv2.polylines(ink, [points], False, 255, thickness, cv2.LINE_AA if is_smooth else cv2.LINE_8, 4)
        return cut(ink, (size, 2 * size), (right - left) * scale)


class Pixels(Font):
    """The bitmap font that Pillow long drew with when it was given none."""

    def __init__(self) -> None:
        self.font, self.glyph = ImageFont.load_default_imagefont(), cache(self.glyph)

    def glyph(self, character: str, size: int, is_smooth: bool) -> Glyph:
        picture, scale = Image.new("L", (16, 16)), max(1, size // 11)
        ImageDraw.Draw(picture).text((2, 2), character, 255, self.font)
        return cut(np.asarray(picture).repeat(scale, 0).repeat(scale, 1), (2 * scale, 11 * scale), 6 * scale)


def load(path: Path) -> tuple[bytes, frozenset[str], dict[tuple[str, int, bool], Glyph]]:
    """With its smooth glyphs, which would take each worker longer to render than all else that it does."""
    file, data = TTFont(path), BytesIO()
    file.flavor = None
    file.save(data)
    font = Outlines(data.getvalue(), frozenset(map(chr, file.getBestCmap() or {})))
    for size, character in product(FEW_SIZES if path.parent.name == "other" else SIZES, PRINTABLE):
        font.glyph(character, size, True)
    return font.data, font.characters, font.glyphs


@dataclass(frozen=True)
class Setting:
    """All that the lines of one paragraph share."""

    font: Font
    size: int
    is_smooth: bool
    spacing: float
    shake: float
    has_ligatures: bool

    @property
    def cap_height(self) -> int:
        return self.font.cap_height(self.size, self.is_smooth)

    def draw(self, rng: Random, text: str, ink: np.ndarray, left: float, baseline: int) -> tuple[str, float]:
        """Draws as much of the text as fits. Gives that text, and where it ends."""
        text = text.upper() if self.font.has_capitals_only else text
        for letters, ligature in LIGATURES.items():
            text = text.replace(letters, ligature) if self.has_ligatures and ligature in self.font.characters else text
        drawn, end, drift = "", left, 0.0
        for character in text:
            if character not in self.font.characters:
                continue
            glyph = self.font.glyph(character, self.size, self.is_smooth)
            shape, top = glyph.ink, glyph.top
            if self.shake and shape.size:
                across, down = (1 + rng.uniform(-self.shake, self.shake) for _ in range(2))
                shape = cv2.resize(shape, (round(across * shape.shape[1]) or 1, round(down * shape.shape[0]) or 1))
                drift = 0.7 * drift + rng.gauss(0, 0.2 * self.shake * self.size)
                top = round(top * down + drift)
                left += rng.uniform(0, 0.5 * self.shake * self.size)
            x, y = max(0, round(left) + glyph.left), baseline + top
            if x + shape.shape[1] > ink.shape[1]:
                break
            if shape.size:
                shape = shape[max(0, -y) : max(0, ink.shape[0] - y)]
                place = ink[max(0, y) :][: len(shape), x : x + shape.shape[1]]
                np.maximum(place, shape, out=place)
                end = x + shape.shape[1]
            drawn += character * (shape.size > 0 or character == " ")
            left += glyph.advance + self.spacing * self.size + (character == " ") * 2 * self.spacing * self.size
        for letters, ligature in LIGATURES.items():
            drawn = drawn.replace(ligature, letters)
        return " ".join(drawn.split()), end


class Fonts:
    def __init__(self, files: dict[Path, tuple], stroke_files: list[Path]) -> None:
        def of(folder: str) -> list[Font]:
            fonts = [Outlines(*own) for path, own in files.items() if path.parent.name == folder]
            return [font for font in fonts if font.cap_height(44, True) > 18]

        def named(*starts: str) -> list[Font]:
            return [Outlines(*own) for path, own in files.items() if path.name.startswith(starts)]

        built_in = [Pixels(), Outlines(ImageFont.load_default(12).font_bytes, frozenset(PRINTABLE))]
        strokes = [Strokes(path, weight) for path in stroke_files for weight in (0.03, 0.06, 0.09)]
        strokes += 2 * [font for font, path in zip(strokes[1::3], stroke_files, strict=True) if path.stem == "futural"]
        everyday = named(
            "LiberationSans-R", "LiberationSans-Bold.", "LiberationSerif-R", "DejaVu", "Carlito-R", "texgyreheros-r"
        )
        self.groups = [everyday, of("usual"), of("favourite"), of("other"), built_in, strokes]
        self.weights = [14, 34, 12, 32, 3, 5]

    def setting(self, rng: Random, size: float) -> Setting:
        group = rng.choices(self.groups, self.weights)[0]
        font, is_plain = rng.choice(group), group in self.groups[:2]
        sizes = SIZES if is_plain else FEW_SIZES if group is self.groups[3] else SIZES[2:]
        nearest = min(sizes, key=lambda own: abs(own - size))
        # Only a few fonts are also drawn without smoothing, which keeps the store of glyphs small.
        is_rough = group is not self.groups[1] and group is not self.groups[3] and rng.random() < 0.3 and nearest >= 10
        return Setting(
            font,
            nearest,
            is_smooth=not is_rough,
            spacing=rng.choices([0, rng.uniform(-0.05, 0.05), rng.uniform(0, 0.3)], [12, 5, 2])[0],
            shake=rng.uniform(0.05, 0.3)
            * (nearest >= 16 and rng.random() < (0.6 if font.is_by_hand else 0.04 if is_plain else 0.3)),
            has_ligatures=rng.random() < 0.5,
        )
