"""Pictures with words drawn in, edited copies, and different pictures that share something."""

import io
import random
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

_FONTS = ("DejaVuSans-Bold", "DejaVuSerif", "DejaVuSans-Oblique", "STIXGeneralBol", "DejaVuSansMono-Bold")
_WORDS = (
    "grande concerto hoje praça eleições vote saldos inverno promoção grátis festival música theatre tickets summer "
    "library opening museum welcome freedom workers strike café município coração nobody expects monday weekend"
)
_INKS = [("white", "#b01818"), ("black", "#ffe040"), ("#ffe040", "#102060"), ("#204020", "#f0f0e0"), ("white", "black")]


def saved(image, format="JPEG", **options):
    image.save(out := io.BytesIO(), format, **options)
    return out.getvalue()


def write(image, text, at, size, ink, font=0, **options):
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{_FONTS[font % len(_FONTS)]}.ttf")
    size = min(size, 0.92 * image.width * 20 / ImageFont.truetype(file, 20).getlength(text))
    place = at[0] * image.width, at[1] * image.height
    ImageDraw.Draw(image).text(place, text, ink, ImageFont.truetype(file, int(size)), "mm", **options)
    return image


def scene(seed, size=(480, 360)):
    """A stand-in for a photo: shapes over noise of every scale."""
    chance = np.random.default_rng(seed)
    layers = (Image.fromarray(chance.integers(0, 256, (n * 3 // 4, n, 3), np.uint8)) for n in (4, 12, 40, 120))
    image = Image.fromarray(
        np.mean([each.resize(size, Image.Resampling.BICUBIC) for each in layers], 0).astype(np.uint8)
    )
    pen = ImageDraw.Draw(image, "RGBA")
    for corner in chance.random((40, 1, 2)) * size:
        pen.polygon([*(corner + chance.normal(0, 30, (3, 2))).ravel()], (*chance.integers(0, 256, 3).tolist(), 150))
    return image


def lettered(kind, seed, photo):
    """A banner, a meme or a poster, and its lines."""
    chance = random.Random(seed)
    lines = [
        " ".join(chance.sample(_WORDS.split(), chance.randint(2, 3)))
        for _ in range({"banner": 1, "meme": 2}.get(kind, 5))
    ]
    ink, ground = chance.choice(_INKS)
    if kind == "banner":
        size = chance.choice([(468, 60), (728, 90), (234, 60), (300, 250), (120, 60)])
        return write(Image.new("RGB", size, ground), lines[0], (0.5, 0.5), 36, ink, seed), lines
    if kind == "meme":
        image, lines = photo.copy(), [line.upper() for line in lines]
        for line, down in zip(lines, (0.09, 0.91), strict=True):
            write(image, line, (0.5, down), image.height / 9, "white", stroke_width=2, stroke_fill="black")
        return image, lines
    image = Image.new("RGB", (700, 1000), ground)
    image.paste(ImageOps.fit(photo, (560, 400)), (70, 170))
    for line, down, size in zip(lines, (0.08, 0.65, 0.75, 0.84, 0.92), (70, 48, 36, 26, 20), strict=True):
        write(image, line, (0.5, down), size, ink, seed)
    return image, lines


def cropped(image, share, chance):
    across, down = (round(side * share**0.5) for side in image.size)
    left, top = chance.randint(0, image.width - across), chance.randint(0, image.height - down)
    return image.crop((left, top, left + across, top + down))


def on_a_page(photo, size=(1280, 800), box=(380, 190, 440, 330)):
    """A screenshot of one site's template."""
    page, chance = Image.new("RGB", size, "white"), random.Random(1)
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, size[0], 90), "#23407a")
    pen.rectangle((0, 90, 240, size[1]), "#e8ebf0")
    write(page, "The Daily Example", (0.3, 45 / size[1]), 44, "white", 1)
    for down in range(130, size[1], 26):
        for across, count in ((0.09, 2), (0.55, 9)):
            write(page, " ".join(chance.sample(_WORDS.split(), count)), (across, down / size[1]), 16, "#222", 1)
    shown = ImageOps.contain(photo, box[2:])
    pen.rectangle((box[0] - 12, box[1] - 12, box[0] + shown.width + 12, box[1] + shown.height + 12), "white")
    page.paste(shown, box[:2])
    return page


def _captioned(photo):
    image = ImageOps.expand(photo.resize((480, 360)), (0, 0, 0, 80), "black")
    return write(image, "BREAKING: ministers meet again", (0.5, 0.91), 40, "white")


def _with_logo(photo):
    image = photo.resize((480, 360))
    image.paste(write(scene(0, (170, 110)), "NEWS 24", (0.5, 0.5), 40, "white"), (300, 10))
    return image


EDITS = {
    "cropped a little": lambda image, chance: cropped(image, 0.8, chance),
    "cropped to half": lambda image, chance: cropped(image, 0.5, chance),
    "mirrored": lambda image, _: ImageOps.mirror(image),
    "mirrored and cropped": lambda image, chance: ImageOps.mirror(cropped(image, 0.7, chance)),
    "rotated": lambda image, chance: image.rotate(chance.choice([-8, -3, 5]), Image.Resampling.BICUBIC),
    "framed": lambda image, chance: ImageOps.expand(
        image, image.width // chance.choice([6, 12]), chance.choice(_INKS)[1]
    ),
    "lettered": lambda image, chance: lettered("meme", chance.randrange(999), image)[0],
    "sepia": lambda image, _: ImageOps.colorize(image.convert("L"), "#301800", "#fff0d0"),
    "recoloured": lambda image, _: ImageEnhance.Contrast(Image.merge("RGB", image.split()[::-1])).enhance(1.4),
}
SHARING = {
    "a logo": _with_logo,
    "a caption": _captioned,
    "a meme's words": lambda photo: lettered("meme", 1, photo.resize((480, 360)))[0],
    "a poster": lambda photo: lettered("poster", 1, photo)[0],
    "a page's template": on_a_page,
}
