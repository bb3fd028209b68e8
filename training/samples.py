"""Draws what the models learn from: single lines for the readers, and pages for the finder."""

import math
from multiprocessing import get_context
from pathlib import Path
from random import Random

import cv2
import numpy as np
from fonts import Fonts, Setting, load
from looks import Painter, stroke_width
from texts import Texts

# A line is cut out so that it has 32 rows. These are its margins above the capitals and below the baseline, in
# heights of a capital. crates/warpsmith-reader/src/strip.rs cuts in the same way.
ROWS, COLUMNS, ABOVE, BELOW = 32, 384, 0.38, 0.47
LONGEST_TEXT = 64
LINE = np.dtype([("picture", np.uint8, (ROWS, COLUMNS, 3)), ("text", np.uint8, LONGEST_TEXT), ("flips", np.int8)])

# The finder has a cell for every 2 rows and 8 columns. It must find capitals of these heights, and may find a few more.
PAGE_SIZE, CELL = (192, 256), (2, 8)
LOWEST, HIGHEST, TOO_HIGH = 4.5, 22, 32
CELLS = (PAGE_SIZE[0] // CELL[0], PAGE_SIZE[1] // CELL[1])
# For each cell: whether it lies on the middle of a line, how far down that middle is, the logarithm of the height, and
# whether it lies in writing that runs up or down. The first and the last are -1 where either answer will do.
PAGE = np.dtype([("picture", np.uint8, (*PAGE_SIZE, 3)), ("truth", np.float16, (4, *CELLS))])


def between(rng: Random, low: float, high: float) -> float:
    """With equal odds for equal ratios."""
    return low * (high / low) ** rng.random()


class Studio:
    def __init__(self, folder: Path) -> None:
        cv2.setNumThreads(0)
        paths = sorted(folder.glob("*/*.woff"))
        with get_context("fork").Pool() as pool:
            self.fonts = Fonts(
                dict(zip(paths, pool.map(load, paths, 4), strict=True)), sorted(folder.glob("strokes/*"))
            )
        self.texts, self.painter = Texts(folder), Painter(folder)

    def roughened(self, rng: Random, ink: np.ndarray, setting: Setting, height: float) -> np.ndarray:
        self.painter.rng = rng
        if height >= 14 and rng.random() < 0.06:
            ink = cv2.dilate(ink, np.ones((rng.randint(1, 2), 2), np.uint8))
        if setting.shake and height >= 16 and stroke_width(ink) < height / 8 and rng.random() < 0.5:
            # A mouse draws with a round pen.
            pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (rng.randint(2, round(height / 7)),) * 2)
            ink = cv2.dilate(ink, pen)
        if setting.shake and rng.random() < 0.8:
            rows, columns = np.indices(ink.shape, np.float32)
            grain, reach = (max(2, 0.45 * height),) * 2, height * rng.uniform(0.02, 0.065)
            across, down = (self.painter.clouds(ink.shape, grain) * reach for _ in range(2))
            ink = cv2.remap(ink, columns + across, rows + down, cv2.INTER_LINEAR)
        return ink

    def line(self, rng: Random, sample: np.ndarray) -> None:
        setting = self.fonts.setting(rng, between(rng, 8, 50))
        cap = setting.cap_height
        # How much wider than the font's own shapes the picture has them, and how much wider again the cut makes them.
        stretch = rng.choices([1, between(rng, 0.7, 1.5), between(rng, 1.3, 2.8)], [12, 5, 2])[0]
        widening = between(rng, 0.85, 1.35)
        rows = (1 + ABOVE + BELOW) * cap * between(rng, 0.86, 1.3 if rng.random() < 0.3 else 1.1)
        width = round(COLUMNS * rows / ROWS / stretch / widening)
        ink, baseline = np.zeros((3 * cap, width), np.uint8), 2 * cap
        fits = int(
            width
            / (setting.font.glyph("n", setting.size, setting.is_smooth).advance + 1 + setting.spacing * setting.size)
        )
        length = rng.choices([fits, rng.randint(5, max(5, fits)), rng.randint(1, 4), 0], [70, 21, 6, 3])[0]
        shear = rng.uniform(-0.25, 0.45) if rng.random() < 0.13 else 0
        left = (
            cap * (rng.uniform(0, 1.5) + abs(shear))
            if length == fits
            else rng.uniform(0, width * (1 - length / max(5, fits)) * 0.5)
        )
        room = ink[:, : width - round(abs(shear) * cap)]
        text, end = setting.draw(rng, self.texts.line(rng, min(length, 56)), room, max(0, left), baseline)
        if text and rng.random() < 0.25:
            pitch = cap * rng.uniform(1.35, 2)
            for side in rng.choice([[-1], [1], [-1, 1]]):
                setting.draw(
                    rng, self.texts.line(rng, fits), ink, rng.uniform(0, 2 * cap), round(baseline + side * pitch)
                )
        if shear:
            ink = cv2.warpAffine(ink, np.array([[1, -shear, shear * 1.5 * cap], [0, 1, 0]]), ink.shape[::-1])
        ink = self.roughened(rng, ink, setting, cap)
        zoom = between(rng, max(0.55, min(1, 6 / cap)), 1) if rng.random() < 0.2 else 1
        if (zoom, stretch) != (1, 1):
            size = (round(width * stretch * zoom), round(3 * cap * zoom))
            ink = cv2.resize(ink, size, interpolation=cv2.INTER_AREA if zoom * stretch < 1 else cv2.INTER_LINEAR)
        picture, height = self.painter.paint(rng, ink, cap * zoom), len(ink) / 3
        if text and rng.random() < 0.1:
            # The picture ends close to its writing.
            outside = np.median(picture[::3, ::9].reshape(-1, 3), 0) if rng.random() < 0.6 else self.painter.colour()
            picture[: round(height * rng.uniform(0.5, 0.95))] = picture[round(height * rng.uniform(2.3, 2.7)) :] = (
                outside
            )
            picture[:, round((end + cap * rng.uniform(0.3, 1)) * stretch * zoom) :] = outside
        if height < 10 and rng.random() < 0.15:
            picture, height = picture.repeat(3, 0).repeat(3, 1), 3 * height

        tilt = rng.gauss(0, 0.09) * height if rng.random() < 0.4 else 0
        # The first bit says that it is mirrored, and the second that it is upside down.
        flips = rng.randint(1, 3) if len(text) >= 4 and rng.random() < 0.06 else 0
        middle = height * (1.5 + (BELOW - ABOVE) / (-2 if flips & 2 else 2) + rng.gauss(0, 0.06))
        if height > 22:
            # The same halving as before a cut, which keeps fine detail from aliasing.
            picture, height, middle, tilt = (
                cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
                height / 2,
                middle / 2,
                tilt / 2,
            )
        across, down = picture.shape[1] / COLUMNS, rows * height / cap / ROWS
        to_picture = [
            [across, 0, across / 2 - 0.5],
            [2 * tilt / COLUMNS, down, middle - tilt - down * (ROWS - 1) / 2 - 0.5],
        ]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(
            picture, np.array(to_picture), (COLUMNS, ROWS), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        sample["picture"], sample["flips"] = cut[:: -1 if flips & 2 else 1, :: -1 if flips & 1 else 1], flips
        sample["text"] = [ord(character) - 31 for character in text[:LONGEST_TEXT]] + [0] * (LONGEST_TEXT - len(text))

    def paragraph(self, rng: Random, ink: np.ndarray, truth: np.ndarray, zoom: int) -> float:
        """Adds some lines where there is room. The ink is `zoom` times as large as the page. Gives their height."""
        height = between(rng, 4.6, 25) if rng.random() < 0.93 else between(rng, 32, 70)
        setting = self.fonts.setting(rng, 1.4 * height * zoom)
        cap = setting.cap_height
        scale = 1 if abs(math.log(height * zoom / cap)) < 0.15 else height * zoom / cap
        stretch = rng.choices([1, between(rng, 0.6, 1.6), between(rng, 1.5, 3)], [14, 4, 1])[0]
        count, pitch = rng.choices([1, 2, rng.randint(3, 12)], [5, 2, 3])[0], round(cap * rng.uniform(1.35, 2.3))
        count = max(1, min(count, int(len(ink) / scale / pitch)))
        width = round(1.15 * ink.shape[1] / scale / stretch) + 2 * cap
        own, lines = np.zeros((pitch * count + 2 * cap, width), np.uint8), []
        # The letters of a narrow column stand under each other, as those of a turned line do.
        narrow = rng.randint(2, 7) * (count > 2 and rng.random() < 0.4)
        for number in range(count):
            length = (
                narrow or rng.choices([rng.randint(1, 4), rng.randint(5, 20), int(1.3 * width / cap) + 3], [2, 4, 5])[0]
            )
            left, baseline = (
                2 if narrow else rng.choice([2, rng.uniform(2, width / 2)]),
                pitch * number + round(1.6 * cap),
            )
            text, right = setting.draw(rng, self.texts.line(rng, length), own, left, baseline)
            if text:
                lines.append((left, right, baseline - cap / 2, any(map(str.isalnum, text))))
        own = self.roughened(rng, own, setting, cap)
        if scale < 0.75:
            own = cv2.GaussianBlur(own, (0, 0), 0.4 / scale)

        is_turned = not narrow and rng.random() < 0.1
        angle = rng.choices([0, rng.gauss(0, 0.05), rng.uniform(-0.6, 0.6)], [14, 2, 3])[0] + is_turned * math.pi / 2
        shape = np.array([[scale * stretch, scale * rng.uniform(-0.4, 0.25) * (rng.random() < 0.1)], [0, scale]])
        flips = np.diag(rng.choices([(1, 1), (-1, 1), (1, -1), (-1, -1)], [20 - 19 * is_turned, 1, 1, 1])[0])
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        matrix, centre = (
            turn @ flips @ shape,
            np.array([max([right for _, right, _, _ in lines], default=0), len(own)]) / 2,
        )
        shift = np.round(
            np.array([rng.uniform(0.25, 0.75) * ink.shape[1], rng.uniform(0.05, 0.95) * len(ink)]) - matrix @ centre
        )
        placed = cv2.warpAffine(own, np.column_stack([matrix, shift]), ink.shape[::-1])
        if cv2.bitwise_and(cv2.dilate(placed, np.ones((7 * zoom, 15 * zoom), np.uint8)), ink).any():
            return math.inf
        np.maximum(ink, placed, out=ink)

        height = cap * scale / zoom
        y, x = ((np.indices(truth.shape[1:])[axis] + 0.5) * CELL[axis] for axis in range(2))
        for left, right, middle, has_letters in lines:
            start, end = ((matrix @ (own_x, middle) + shift) / zoom for own_x in (left, right))
            length = max(1e-3, float(np.hypot(*(end - start))))
            cos, sin = (end - start) / length
            along, off = (x - start[0]) * cos + (y - start[1]) * sin, (y - start[1]) * cos - (x - start[0]) * sin
            is_near = (along > -5) & (along < length + 5) & (np.abs(off) < 0.55 * height + 4 * is_turned)
            is_sure = has_letters and LOWEST <= height <= HIGHEST
            if height > TOO_HIGH:
                continue
            if is_turned:
                truth[3][is_near] = 1 if is_sure and length > 3 * height else -1
                truth[0][is_near] = 0 if length > 3 * height else -1
                continue
            truth[0][is_near & (np.abs(off) < 0.36 * height) & (truth[0] == 0)] = -1
            is_on = (along > -2) & (along < length + 2) & (np.abs(off) <= max(1.05, 0.24 * height))
            truth[0][is_on], truth[2][is_on] = 1 if is_sure else -1, math.log(height / 10)
            truth[1][is_on] = -off[is_on] / cos / 4
        return height * zoom

    def panel(self, rng: Random, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        zoom = 2 if rng.random() < 0.15 else 1
        ink = np.zeros((zoom * size[0], zoom * size[1]), np.uint8)
        truth = np.zeros((4, size[0] // CELL[0], size[1] // CELL[1]), np.float32)
        heights = [self.paragraph(rng, ink, truth, zoom) for _ in range(rng.choices([0, 1, 2, 3], [3, 3, 3, 1])[0])]
        picture = self.painter.paint(rng, ink, min([30, *heights]))
        return cv2.resize(picture, size[::-1], interpolation=cv2.INTER_AREA), truth

    def page(self, rng: Random, sample: np.ndarray) -> None:
        border = rng.choice([0, 8 * rng.randint(4, PAGE_SIZE[0] // 8 - 4)])
        panels = [self.panel(rng, (rows, PAGE_SIZE[1])) for rows in (border, PAGE_SIZE[0] - border) if rows]
        sample["picture"] = np.concatenate([picture for picture, _ in panels])
        sample["truth"] = np.concatenate([truth for _, truth in panels], 1)
        if rng.random() < 0.12:
            # At the last levels a whole picture is as small as a word, and stands on a flat ground as one does.
            whole, (rows, columns) = sample["picture"].copy(), PAGE_SIZE
            sample["picture"], sample["truth"] = np.median(whole[::8, ::8].reshape(-1, 3), 0), 0
            for top in range(4, rows - 40, 48):
                size = (rng.randint(16, columns // 2), rng.randint(10, 40))
                part = whole if size[0] < 40 and size[1] < 30 else self.painter.ground((80, 160), is_bare=True)
                left = rng.randrange(columns - size[0])
                sample["picture"][top : top + size[1], left : left + size[0]] = cv2.resize(
                    part, size, interpolation=cv2.INTER_AREA
                )
