"""A generated street at night, with noise, lights and depth, as two cameras see it."""

import numpy as np
from frames import Image

WIDTH, HEIGHT, HORIZON = 640, 360, 250
MARGIN = 64  # room for the right camera to look further

Color = tuple[float, float, float]


class Canvas:
    """BGR and disparity, painted from far to near."""

    def __init__(self, shift: int) -> None:
        self.shift = shift
        self.rows, self.columns = np.mgrid[:HEIGHT, :WIDTH]
        self.pixels = np.zeros((HEIGHT, WIDTH, 3))
        self.grain = np.kron(
            np.random.default_rng(1).normal(0, 1, (HEIGHT // 3, WIDTH)), np.ones((3, 3))
        )

    def x_at(self, disparity: Image | int) -> Image:
        """Each pixel's column in the left view, for something at that disparity."""
        return np.asarray(self.columns + self.shift * disparity)

    def paint(self, mask: Image, x: Image, color: Color | Image, grain: float) -> None:
        shade = 1 + grain * self.grain[self.rows, x % WIDTH]
        self.pixels[mask] = (shade[:, :, None] * np.asarray(color))[mask]


def _paint_houses(canvas: Canvas) -> None:
    random = np.random.default_rng(2)
    y = canvas.rows
    for house, left in enumerate(range(-20, WIDTH + MARGIN, 88)):
        top, disparity = int(random.integers(60, 170)), 6 + 3 * (house % 3)
        x = canvas.x_at(disparity) - left
        wall = (x >= 0) & (x < 80) & (y >= top) & (y < HORIZON)
        canvas.paint(wall, x + left, 55 + 30 * random.random(3), 0.12)
        panes = (
            wall & (x % 20 >= 6) & (x % 20 < 14) & ((y - top) % 26 >= 10) & ((y - top) % 26 < 22)
        )
        lit = (x // 20 * 7 + (y - top) // 26 * 3 + house) % 5 < 2
        canvas.paint(panes, x, (45, 35, 30), 0.1)
        canvas.paint(panes & lit, x, (95, 160, 195), 0.05)


def _paint_street(canvas: Canvas, index: int) -> None:
    y = canvas.rows
    x = canvas.x_at(12 + np.maximum(y - HORIZON, 0) // 3)
    canvas.paint(y >= HORIZON, x, (70, 64, 62), 0.15)
    canvas.paint((abs(y - 325) < 3) & (x % 90 < 50), x, (160, 165, 165), 0.08)

    x = canvas.x_at(20)
    for post in (120, 340, 560):
        canvas.paint((abs(x - post) < 3) & (y > 130) & (y < 275), x, (40, 40, 42), 0.1)
        canvas.paint(np.hypot(x - post, y - 126) < 6, x, (235, 255, 255), 0)

    x = canvas.x_at(32) - (160 + 9 * index) % (WIDTH + 160) + 80
    body = ((abs(x) < 70) & (abs(y - 288) < 14)) | (np.hypot((x + 8) / 46, (y - 276) / 26) < 1)
    canvas.paint(body, x, (50, 55, 165), 0.1)
    canvas.paint(np.hypot(abs(x) - 42, y - 303) < 12, x, (25, 25, 25), 0.2)
    canvas.paint(np.hypot(x - 67, y - 285) < 5, x, (255, 255, 255), 0)


def view(index: int, shift: int) -> Image:
    """Frame `index` of the left camera (shift 0) or the right (shift 1)."""
    canvas = Canvas(shift)
    dusk = np.array([70, 35, 25]) + canvas.rows[:, :, None] / HORIZON * np.array([45, 45, 75])
    canvas.paint(canvas.rows < HORIZON, canvas.x_at(2), dusk, 0.05)
    _paint_houses(canvas)
    _paint_street(canvas, index)
    return np.asarray(np.clip(canvas.pixels, 0, 255).astype(np.uint8))


def floating_disc(left: Image) -> Image:
    """A right view for any picture, as if its middle floated in front of the rest."""
    height, width = left.shape[:2]
    y, x = np.mgrid[:height, :width]
    shift = np.where(np.hypot(x + 32 - width / 2, y - height / 2) < height / 3, 32, 8)
    return np.asarray(left[y, np.minimum(x + shift, width - 1)])


def panned(frames: list[Image]) -> list[Image]:
    """As if the camera turned by six pixels a frame."""
    wide = (np.pad(frame, ((0, 0), (6 * len(frames), 0), (0, 0)), "reflect") for frame in frames)
    return [frame[:, -WIDTH - 6 * i :][:, :WIDTH] for i, frame in enumerate(wide)]


def with_dust(frame: Image, random: np.random.Generator) -> Image:
    """Blotches of up to 11 pixels, as on old film."""
    dusty, (y, x) = frame.copy(), np.ogrid[:HEIGHT, :WIDTH]
    for row, column, radius, is_light in random.integers(
        (0, 0, 1, 0), (HEIGHT, WIDTH, 6, 2), (40, 4)
    ):
        dusty[(x - column) ** 2 + (y - row) ** 2 <= radius**2] = 245 if is_light else 10
    return dusty


def with_grain(frame: Image, random: np.random.Generator) -> Image:
    """Noise like a camera's at night: wider than a pixel, and strongest in the shadows."""
    grain = random.normal(0, 1, frame.shape)
    for axis in (0, 1):
        grain = grain + 0.36 * (np.roll(grain, 1, axis) + np.roll(grain, -1, axis))
    deviation = np.interp(frame, (16, 80, 160, 235), (14, 11, 6, 3))
    return np.asarray(np.rint(frame + grain / grain.std() * deviation).clip(0, 255), np.uint8)
