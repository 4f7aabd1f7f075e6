"""Pictures made by formula, saved without loss, so that another runtime can be given the same pixels."""

import io
from itertools import cycle, islice

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from imgsearch.images.thumbnail import render


def png(image):
    image.save(out := io.BytesIO(), "PNG")
    return out.getvalue()


def _waves(width, height, colour, swing, pitch):
    y, x = np.mgrid[:height, :width] / pitch
    wave = np.stack([np.sin(x + np.sin(y * k)) * np.cos(y / k + k) for k in (1, 2, 3)], axis=-1)
    return Image.fromarray(np.clip(colour + swing * wave, 0, 255).astype(np.uint8))


def _rings(width, height):
    y, x = np.mgrid[:height, :width]
    shade = np.cos(np.hypot(x - 60, y - 100) / 30) * np.cos(np.hypot(x - 150, y - 40) / 45)
    return Image.fromarray(((0.7 + 0.3 * shade[..., None]) * (240, 180, 150)).astype(np.uint8))


def _cartoon():
    """A girl with blue hair and big eyes, in flat colours and black outlines."""
    image = Image.new("RGB", (768, 768), "#fdf1d0")
    pen = ImageDraw.Draw(image)
    line = {"outline": "black", "width": 6}
    pen.ellipse((130, 60, 640, 660), "#4a7be0", **line)
    pen.polygon([(300, 560), (470, 560), (600, 770), (170, 770)], "#e04a6a", **line)
    pen.ellipse((200, 170, 570, 580), "#ffe0c8", **line)
    fringe = [(190 + 39 * i, 330 if i % 2 == 0 else 220) for i in range(11)]
    pen.polygon([*fringe, (560, 170), (385, 100), (210, 170)], "#4a7be0", **line)
    for x in (250, 420):
        pen.ellipse((x, 335, x + 100, 465), "white", **line)
        pen.ellipse((x + 18, 350, x + 82, 460), "#2a9d6a", **line)
        pen.ellipse((x + 36, 380, x + 64, 435), "black")
        pen.ellipse((x + 25, 360, x + 52, 390), "white")
    pen.chord((350, 475, 420, 540), 0, 180, "#c03040", **line)
    return image.reduce(3)


PICTURES = {
    "waves": png(_waves(256, 171, (120, 140, 110), 110, 14)),
    "ripples": png(_waves(64, 90, (215, 160, 135), 35, 9)),
    "rings": png(_rings(224, 224)),
    "cartoon": png(_cartoon()),
}


def banners(count):
    """Thumbnails of slogans in the old web's sizes and colours."""
    slogans = "STOP ACTA NOW,FREE DOWNLOAD,Click here!,HOT DEALS,Vote sim,Under construction,SALE,Greve geral,ENTER"
    colors = [("white", "red"), ("black", "yellow"), ("white", "black"), ("red", "black"), ("#f0a", "white")]
    sizes = [(468, 60), (728, 90), (234, 60), (300, 250)]
    for slogan, (ink, ground), size in islice(
        zip(*map(cycle, (slogans.split(","), colors, sizes)), strict=True), count
    ):
        image, font = Image.new("RGB", size, ground), ImageFont.load_default(min(40, size[0] * 1.5 // len(slogan)))
        ImageDraw.Draw(image).text((size[0] / 2, size[1] / 2), slogan, ink, font, "mm")
        image.save(out := io.BytesIO(), "PNG")
        yield render(out.getvalue()).thumbnail
