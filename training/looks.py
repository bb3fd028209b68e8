"""Turns a mask of ink into a picture, such as print on a photo, a bit plane or a spectrogram, and then spoils it."""

from pathlib import Path
from random import Random

import cv2
import numpy as np

Size = tuple[int, int]  # Rows, then columns.
LUMA = np.array([0.3, 0.59, 0.11])


def coloured(grey: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def to_bytes(values: np.ndarray) -> np.ndarray:
    return np.clip(values, 0, 255).astype(np.uint8)


def blended(ground: np.ndarray, paint: np.ndarray, cover: np.ndarray, opacity: float = 1) -> np.ndarray:
    weight = cover.astype(np.float32) * (opacity / 255)
    return cv2.blendLinear(paint, ground, weight, 1 - weight)


def stroke_width(ink: np.ndarray) -> float:
    edges = cv2.norm(ink[1:], ink[:-1], cv2.NORM_L1) + cv2.norm(ink[:, 1:], ink[:, :-1], cv2.NORM_L1)
    return 2.4 * cv2.norm(ink, cv2.NORM_L1) / edges if edges else 2.0


class Painter:
    def __init__(self, folder: Path) -> None:
        self.photos = [cv2.imread(str(path)) for path in sorted((folder / "pictures").iterdir())]
        noise = np.random.default_rng(0)
        self.uniform = noise.random((1024, 4096), np.float32)
        self.normal = noise.standard_normal((1024, 4096), np.float32)
        self.rng = Random()

    def cut_from(self, field: np.ndarray, size: Size) -> np.ndarray:
        if size[1] > field.shape[1]:
            return np.hstack([self.cut_from(field, (size[0], part)) for part in (size[1] // 2, (size[1] + 1) // 2)])
        y, x = (self.rng.randint(0, field.shape[axis] - size[axis]) for axis in range(2))
        return field[y : y + size[0], x : x + size[1]]

    def clouds(self, size: Size, grain: tuple[float, float]) -> np.ndarray:
        """Noise that is smooth over `grain` rows and columns."""
        coarse = self.cut_from(self.normal, (int(size[0] / grain[0]) + 2, int(size[1] / grain[1]) + 2))
        return cv2.resize(coarse, size[::-1])

    def colour(self) -> np.ndarray:
        rng, grey = self.rng, self.rng.randrange(256)
        choices = [[255] * 3, [0] * 3, [grey] * 3, rng.choices(range(256), k=3), rng.choices([0, 255], k=3)]
        return np.array(rng.choices(choices, [3, 3, 2, 4, 1])[0])

    def colour_against(self, other: np.ndarray, least: float) -> np.ndarray:
        for _ in range(50):
            colour = self.colour()
            if abs(LUMA @ (colour - other)) + 0.3 * np.abs(colour - other).max() >= least:
                break
        return colour

    def flat(self, size: Size, *colours: np.ndarray) -> np.ndarray:
        """One colour, or several that run into each other from left to right."""
        return cv2.resize(np.array([colours], np.uint8), (size[1], 1)).repeat(size[0], 0)

    def photo(self, size: Size) -> np.ndarray:
        rng, photo = self.rng, self.rng.choice(self.photos)
        zoom = max(size[0] / photo.shape[0], size[1] / photo.shape[1], rng.choice([0.5, 1, 1, 1, 2, 3]))
        part = self.cut_from(photo, (max(1, int(size[0] / zoom)), max(1, int(size[1] / zoom))))
        part = cv2.resize(part, size[::-1])[:: rng.choice([1, -1]), :: rng.choice([1, -1]), :: rng.choice([1, -1])]
        return np.ascontiguousarray(part)

    def clutter(self, picture: np.ndarray, count: int, thickest: int, are_lines: bool = False) -> np.ndarray:
        rng, (height, width) = self.rng, picture.shape[:2]
        colour = self.colour().tolist()
        for _ in range(count):
            colour = self.colour().tolist() if rng.random() < 0.4 else colour
            x, y, thickness = rng.randrange(width), rng.randrange(height), rng.randint(1, thickest)
            far = (x + rng.randint(-width, width) // 2, y + rng.randint(-height, height) * rng.choice([0, 1]))
            kind = 0 if are_lines else rng.randrange(3)
            if kind == 0:
                cv2.line(picture, (x, y), far, colour, thickness, cv2.LINE_AA)
            elif kind == 1:
                cv2.rectangle(picture, (x, y), far, colour, rng.choice([-1, thickness]))
            else:
                cv2.circle(picture, (x, y), rng.randint(2, 40), colour, rng.choice([-1, thickness]), cv2.LINE_AA)
        return picture

    def pattern(self, size: Size) -> np.ndarray:
        """Cells, bars or a repeated tile, which have edges as writing has."""
        rng, cell = self.rng, self.rng.randint(1, 9)
        period = (rng.choice([1, rng.randint(2, 9), 99]), rng.choice([1, rng.randint(2, 9), 99]))
        tile = (
            to_bytes(255 * (self.cut_from(self.uniform, period) < rng.uniform(0.1, 0.6)))
            .repeat(cell, 0)
            .repeat(cell, 1)
        )
        cells = np.tile(tile[: size[0], : size[1]], (size[0] // len(tile) + 1, size[1] // tile.shape[1] + 1))
        return blended(self.flat(size, self.colour()), self.flat(size, self.colour()), cells[: size[0], : size[1]])

    def ground(self, size: Size, is_bare: bool) -> np.ndarray:
        rng = self.rng
        kind = rng.choices(
            ["flat", "ramp", "photo", "clutter", "pattern"], [1, 0, 8, 3, 3] if is_bare else [10, 2, 8, 1, 1]
        )[0]
        if kind == "flat":
            return self.flat(size, self.colour())
        if kind == "photo":
            busy = self.photo(size)
        elif kind == "clutter":
            busy = self.clutter(self.flat(size, self.colour()), rng.randint(2, 30), 4)
        else:
            busy = self.pattern(size) if kind == "pattern" else self.flat(size, self.colour(), self.colour())
        weight = (
            1
            if is_bare or kind == "photo" and rng.random() < 0.6
            else rng.uniform(0.08, 0.7 if kind == "photo" else 0.35)
        )
        return cv2.addWeighted(busy, weight, self.flat(size, self.colour()), 1 - weight, 0)

    def printed(self, ink: np.ndarray, height: float) -> np.ndarray:
        rng, size, is_bare = self.rng, ink.shape, not ink.any()
        ground = self.ground(size, is_bare)
        if is_bare:
            return ground
        mean, spread = cv2.meanStdDev(ground, mask=ink)
        least = min(140, rng.choice([18, 50, 90, 120]) + 1.6 * spread.max())
        colours = [self.colour_against(mean[:, 0], least) for _ in range(rng.choices([1, 2, 7], [20, 1, 1])[0])]
        if stroke_width(ink) > 1.3 and rng.random() < 0.14:
            ink = cv2.threshold(ink, rng.randint(70, 135), 255, cv2.THRESH_BINARY)[1]
        if height >= 10 and rng.random() < 0.16:
            reach = rng.randint(1, max(1, round(height / 9)))
            rim = cv2.dilate(ink, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2))
            rim = rng.choice([rim, rim, cv2.blur(rim, (reach + 2,) * 2), np.roll(ink, (reach, reach), (0, 1))])
            # With a rim, the ink may be of the ground's own colour.
            colours = [self.colour()] if spread.max() > 20 or rng.random() < 0.3 else colours
            ground = blended(ground, self.flat(size, self.colour_against(colours[0], 110)), rim)
        opacity = rng.uniform(0.45, 1) if rng.random() < 0.12 else 1
        picture = blended(ground, self.flat(size, *colours), ink, opacity)
        if height >= 12 and rng.random() < 0.07:
            self.clutter(picture, rng.randint(1, 8), max(1, round(height / 14)), are_lines=True)
        return picture

    def plane(self, ink: np.ndarray, height: float) -> np.ndarray:
        rng, size, stroke = self.rng, ink.shape, stroke_width(ink)
        is_ink = ink > (rng.choice([60, 110, 130]) if stroke > 1.8 else 70)
        noise = self.cut_from(self.uniform, size)
        kinds = ["clean", "speckled", "noisy ink", "over noise", "over photo", "into photo", "smoothed", "ragged"]
        kind = rng.choices(
            kinds, [3, 4, stroke > 1.8, 2 * (stroke > 2.2), 2 * (stroke > 1.8), 1, stroke > 2, stroke > 2.2]
        )[0]
        if kind == "speckled":
            bits = is_ink ^ (noise < rng.uniform(0, min(0.33, 0.06 * stroke**1.5)))
        elif kind == "noisy ink":
            bits = is_ink & (noise < 0.5)
        elif kind == "over noise":
            bits = is_ink | (noise < 0.5)
        elif kind == "smoothed":
            bits = ink >> rng.randrange(3) & 1 == 1
        elif kind == "ragged":
            bits = cv2.blur(ink, (round(stroke) + 1, 1)) + self.clouds(size, (1.3, stroke)) * rng.uniform(15, 50) > 110
        elif kind == "clean" and ink.any():
            bits = is_ink
        else:
            is_over = kind != "into photo"
            photo = self.photo(size)[..., 0] >> (rng.randint(0, 5) if is_over else rng.randint(5, 7)) & 1 == 1
            if is_over and is_ink.any() and photo[is_ink].mean() > 0.5:
                photo = ~photo
            bits = is_ink | photo if is_over else is_ink ^ photo
        picture = coloured((bits ^ (rng.random() < 0.5)).astype(np.uint8) * 255)
        if rng.random() < 0.08:
            picture[..., rng.randrange(3)] = 255 * (self.cut_from(self.uniform, size) < 0.5)
        return picture

    def spectrogram(self, ink: np.ndarray, height: float) -> np.ndarray:
        rng, size, stroke = self.rng, ink.shape, stroke_width(ink)
        power = (ink.astype(np.float32) / 255) ** rng.choice([1, 2, 2])
        power = 1 - power if rng.random() < 0.07 else power
        if rng.random() < 0.5 and height >= 10:
            # Each row of the painting is a tone of its own.
            period = rng.uniform(2, max(2.2, min(height / 6, 1.3 * stroke)))
            power = power * ((np.arange(size[0]) + rng.random() * period) % period < 1.01)[:, None]
        if rng.random() < 0.5:
            # A tone that starts or stops at once clicks.
            clicks = np.abs(np.diff(power, axis=1, prepend=power[:, :1]))
            power = power + rng.uniform(0.003, 0.12) * cv2.blur(clicks, (1, rng.randint(3, 4 + 3 * round(height))))
        power = cv2.GaussianBlur(power, (0, 0), rng.uniform(0.2, 0.25 * stroke + 0.2), sigmaY=rng.uniform(0.2, 0.7))
        speckle = np.exp(
            self.clouds(size, (rng.uniform(1, 2), rng.uniform(1, 3))) * rng.uniform(0, min(1.3, 0.45 * stroke))
        )
        floor = self.clouds(size, (rng.uniform(1, 1.6), rng.uniform(1, 2))) * rng.uniform(0.1, 1.2)
        for grain in ((2, rng.uniform(20, 300)), (rng.uniform(20, 300), rng.uniform(2, 12)), (40, 60)):
            floor += self.clouds(size, grain) * rng.choice([0, 0, 0.5, 1.3])
        depth = rng.uniform(1.6, 5) + 1.3 * float(floor.std())
        level = cv2.log((power * speckle + np.exp(floor - depth)).astype(np.float32))
        low, high = -depth + rng.uniform(-5, 1), rng.uniform(-0.3, 2.5)
        grey = to_bytes((level - low) * (255 / max(1.5, high - low)))
        if rng.random() < 0.1:
            return cv2.applyColorMap(grey, rng.choice([cv2.COLORMAP_INFERNO, cv2.COLORMAP_VIRIDIS]))[..., ::-1].copy()
        return coloured(grey)

    def dotted(self, ink: np.ndarray, height: float) -> np.ndarray:
        """As a plot of points, a display of lamps or a halftone shows it."""
        rng, size = self.rng, ink.shape
        cell = rng.randint(2, max(2, min(round(height / 7), round(stroke_width(ink)))))
        coarse = cv2.resize(ink, (size[1] // cell + 1, size[0] // cell + 1), interpolation=cv2.INTER_AREA) > 90
        dots = cv2.resize(coarse.astype(np.uint8) * 255, size[::-1], interpolation=cv2.INTER_NEAREST)
        if rng.random() < 0.6:
            dots[::cell] = 0
            dots[:, :: cell if rng.random() < 0.7 else size[1]] = 0
        ground = self.colour()
        return blended(self.flat(size, ground), self.flat(size, self.colour_against(ground, 90)), dots)

    def spoilt(self, picture: np.ndarray, height: float) -> np.ndarray:
        rng, size = self.rng, picture.shape[:2]
        if rng.random() < 0.05 and height >= 8:
            # The lines of slow-scan television do not all start at the same moment.
            columns = np.arange(size[1], dtype=np.float32) + self.cut_from(
                self.normal, (size[0], 1)
            ) * height * rng.uniform(0.02, 0.06)
            rows = np.arange(size[0], dtype=np.float32)[:, None].repeat(size[1], 1)
            picture = cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if rng.random() < 0.22:
            picture = cv2.GaussianBlur(
                picture, (0, 0), rng.uniform(0.3, 0.3 + 0.065 * height), sigmaY=rng.uniform(0.3, 0.3 + 0.05 * height)
            )
        if rng.random() < 0.22:
            strength = rng.uniform(0.03, min(1.1, height / 18)) * min(70, float(cv2.meanStdDev(picture)[1].max()) + 2)
            grain = self.cut_from(self.normal, (size[0], 3 * size[1])).reshape(*size, 3) * strength
            picture = to_bytes(picture + (grain if rng.random() < 0.5 else grain[..., :1]))
        if rng.random() < 0.03 and height >= 10:
            picture[self.cut_from(self.uniform, size) < rng.uniform(0.02, 0.02 * min(height, 25))] = self.colour()
        if rng.random() < 0.25:
            quality = rng.randint(12 if height > 12 else 45, 92)
            picture = cv2.imdecode(
                cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR
            )
        return picture

    def faint(self, ink: np.ndarray, height: float) -> np.ndarray:
        """Writing a few levels from its ground that has been through JPEG, with its contrast stretched again."""
        levels = self.rng.randint(2, 12)
        grey = 240 + cv2.convertScaleAbs(ink, alpha=levels / 255)
        coded = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, self.rng.randint(96 - 2 * levels, 97)])[1]
        grey = cv2.imdecode(coded, cv2.IMREAD_GRAYSCALE).astype(np.float32)
        return coloured(to_bytes((grey - self.rng.randint(238, 241)) * (255 / levels) * self.rng.uniform(0.6, 1.5)))

    def paint(self, rng: Random, ink: np.ndarray, height: float) -> np.ndarray:
        """`height` is that of the capitals. The less it is, the less the picture may be spoilt."""
        self.rng = rng
        ways = [self.printed, self.plane, self.spectrogram, self.dotted, self.faint]
        way = rng.choices(ways, [64, 16 * (height >= 6), 15 * (height >= 7), 3 * (height >= 14), 4 * (height >= 9)])[0]
        picture = way(ink, height)
        return self.spoilt(picture, height) if way == self.printed or rng.random() < 0.1 else picture
