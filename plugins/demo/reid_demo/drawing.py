"""Draw one synthetic pedestrian as one camera sees them."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from reid_core.contracts import Images
from reid_core.data.pictures import resize

WIDTH, HEIGHT = 64, 128
Colour = tuple[int, ...]

# Few colours, so that many people dress alike.
_TOPS = (
    (35, 35, 40),
    (225, 225, 220),
    (125, 125, 130),
    (165, 45, 45),
    (45, 70, 140),
    (60, 115, 70),
    (205, 180, 70),
)
_BOTTOMS = ((30, 30, 35), (55, 70, 110), (110, 110, 115), (160, 140, 105))
_SKINS = ((235, 195, 165), (195, 145, 110), (115, 80, 60))
_HAIRS = ((25, 20, 20), (90, 60, 35), (190, 165, 110))


def _near(colour: Colour, spread: float, rng: Generator) -> Colour:
    return tuple(np.clip(rng.normal(colour, spread), 0, 255).astype(int).tolist())


def _pick(palette: tuple[Colour, ...], rng: Generator) -> Colour:
    return _near(palette[rng.integers(len(palette))], 4, rng)


class Person:
    def __init__(self, rng: Generator) -> None:
        self.top, self.trim, self.bag = (_pick(_TOPS, rng) for _ in range(3))
        self.bottom, self.shoes = (_pick(_BOTTOMS, rng) for _ in range(2))
        self.skin, self.hair = _pick(_SKINS, rng), _pick(_HAIRS, rng)
        self.pattern = ("plain", "plain", "hoops", "open", "badge")[rng.integers(5)]
        self.has_bag = rng.random() < 0.4
        self.half_width = rng.uniform(10, 14)
        self.waist = rng.uniform(60, 72)
        self.sleeve = int(rng.choice([40, 66]))
        self.hem = int(rng.choice([92, 118, 118]))


class Camera:
    def __init__(self, rng: Generator) -> None:
        self.wall, self.ground = (_near((130, 130, 125), 30, rng) for _ in range(2))
        self.gain = rng.uniform(0.8, 1.15) * rng.uniform(0.88, 1.12, 3)
        self.gamma = rng.uniform(0.8, 1.25)
        self.sharpness = rng.uniform(0.5, 0.9)


def photograph(person: Person, camera: Camera, rng: Generator) -> Images:
    image = Image.new("RGB", (WIDTH, HEIGHT), _near(camera.wall, 12, rng))
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, rng.uniform(50, 100), WIDTH, HEIGHT), _near(camera.ground, 12, rng))
    for x, y, width, height in rng.uniform((-10, -10, 5, 10), (60, 110, 25, 50), (3, 4)):
        pen.rectangle((x, y, x + width, y + height), _near(camera.wall, 35, rng))
    _draw_figure(pen, person, rng)
    if rng.random() < 0.3:  # Something is in the way.
        x = rng.uniform(-10, 45)
        pen.rectangle((x, rng.uniform(70, 105), x + 30, HEIGHT), _pick(_TOPS, rng))

    coarse = (round(HEIGHT * camera.sharpness), round(WIDTH * camera.sharpness))
    pixels = np.asarray(resize(resize(image, coarse), (HEIGHT, WIDTH)))
    tones = 255 * (np.arange(256, dtype=np.float32) / 255) ** camera.gamma
    gain = camera.gain * rng.uniform(0.75, 1.2) * rng.normal(1, 0.05, 3)
    lit = tones[pixels] * gain.astype(np.float32)
    lit += 14 * rng.random(lit.shape, np.float32) - 7
    return lit.clip(0, 255).astype(np.uint8)


def _draw_figure(pen: ImageDraw.ImageDraw, person: Person, rng: Generator) -> None:
    centre, drop, scale = rng.normal(WIDTH / 2, 4), rng.normal(0, 5), rng.uniform(0.8, 1.1)
    half, waist = person.half_width * rng.uniform(0.7, 1), person.waist
    faces_camera = rng.random() < 0.5

    def box(left: float, top: float, right: float, bottom: float) -> tuple[float, ...]:
        """From body coordinates, with x measured from the spine, to the picture's."""
        xs = sorted(centre + x * scale for x in (left, right))
        ys = [drop + HEIGHT / 2 + (y - HEIGHT / 2) * scale for y in (top, bottom)]
        return xs[0], ys[0], xs[1], ys[1]

    for side in (-1, 1):
        inner = side * rng.uniform(0, 4)
        outer = inner + side * 0.8 * half
        pen.rectangle(box(inner, waist, outer, 118), person.skin)
        pen.rectangle(box(inner, waist, outer, person.hem), person.bottom)
        pen.rectangle(box(inner, 118, outer + side, 124), person.shoes)
        pen.rectangle(box(side * half, 26, side * (half + 5), 72), person.skin)
        pen.rectangle(box(side * half, 24, side * (half + 5), person.sleeve), person.top)
    pen.rectangle(box(-half, waist, half, waist + 10), person.bottom)
    pen.rectangle(box(-half, 22, half, waist), person.top)

    if person.pattern == "hoops":
        for y in range(27, int(waist) - 3, 9):
            pen.rectangle(box(-half, y, half, y + 3), person.trim)
    elif person.pattern == "open" and faces_camera:
        pen.rectangle(box(-3, 22, 3, waist), person.trim)
    elif person.pattern == "badge" and faces_camera:
        pen.ellipse(box(-6, 32, 6, 46), person.trim)
    if person.has_bag:
        edges = (half, 46, half + 8, 66) if faces_camera else (-0.7 * half, 30, 0.7 * half, 56)
        pen.rectangle(box(*edges), person.bag)

    pen.ellipse(box(-7, 4, 7, 22), person.hair)
    if faces_camera:
        pen.ellipse(box(-5, 10, 5, 23), person.skin)
