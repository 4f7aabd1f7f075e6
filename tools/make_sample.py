"""Writes the demo's WARC files from tools/sample.toml. The same libraries give the same bytes.

pip install --no-deps --target /tmp/photos scikit-image==0.26.0
.venv/bin/python tools/make_sample.py /tmp/photos/skimage/data
"""

import base64
import ctypes
import gzip
import hashlib
import io
import re
import sys
import tomllib
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import pypdfium2 as pdfium
from PIL import ExifTags, Image, ImageDraw, ImageFont, ImageOps

from imgsearch.images.probe import sniff
from imgsearch.images.svg import draw_svg

CONTENT = tomllib.loads(Path(__file__).with_name("sample.toml").read_text(encoding="utf-8"))
SAMPLE = Path(__file__).parents[1] / "include" / "imgsearch" / "sample"
_PICTURE_PATH = re.compile(r"[\w./-]+\.(?:jpg|png|gif|webp|svg)")
_REVISIT_PROFILE = "http://netpreserve.org/warc/1.1/revisits/identical-payload-digest"


def picture(name: str, photos: Path) -> bytes:
    recipe = CONTENT["pictures"][name]
    if "like" in recipe:
        return picture(recipe["like"], photos)
    if "drawing" in recipe:
        svg = CONTENT["drawings"][recipe["drawing"]].replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"').encode()
        if name.endswith(".svg"):
            return svg
        image = draw_svg(svg, recipe["side"])
    else:
        image = Image.open(photos / recipe["photo"]).convert("RGB").crop(recipe.get("crop"))
        image.thumbnail((recipe["side"], recipe["side"]), Image.Resampling.LANCZOS)
    image = ImageOps.mirror(image) if recipe.get("mirror") else image
    for at, line in enumerate(lines := recipe.get("lines", ())):
        place = image.width / 2, image.height * (0.5 if len(lines) == 1 else 0.1 + 0.8 * at)
        ImageDraw.Draw(image).text(
            place, line, "white", ImageFont.load_default(32), "mm", stroke_width=2, stroke_fill="black"
        )
    image.info.clear()
    (exif := Image.Exif()).update({ExifTags.Base[tag]: text for tag, text in recipe.get("exif", {}).items()})
    kind = Image.registered_extensions()[Path(name).suffix]
    (image if kind == "PNG" else image.convert("RGB")).save(out := io.BytesIO(), kind, quality=82, exif=exif or b"")
    return out.getvalue()


def leaflet(page: dict[str, Any], photos: Path) -> bytes:
    """Returns a PDF with a page for each of the leaflet's pictures, which has its caption under it."""
    document = pdfium.PdfDocument.new()
    for name, caption in page["leaflet"].items():
        sheet = document.new_page(420, 595)
        image = pdfium.PdfImage.new(document)
        data = picture(name, photos)
        if name.endswith(".jpg"):
            image.load_jpeg(io.BytesIO(data), inline=True)
        else:
            image.set_bitmap(pdfium.PdfBitmap.from_pil(Image.open(io.BytesIO(data)).convert("RGB")))
        width, height = image.get_px_size()
        bottom = 490 - 340 * height / width
        image.set_matrix(pdfium.PdfMatrix(340, 0, 0, 490 - bottom, 40, bottom))
        sheet.insert_obj(image)
        for text, size, baseline in ((page["title"], 20, 545), (caption, 10, bottom - 14)):
            line = pdfium.raw.FPDFPageObj_NewTextObj(document, b"Helvetica", size)
            pdfium.raw.FPDFText_SetText(line, (ctypes.c_ushort * (len(text) + 1))(*map(ord, text)))
            pdfium.raw.FPDFPageObj_Transform(line, 1, 0, 0, 1, 40, baseline)
            pdfium.raw.FPDFPage_InsertObject(sheet, line)
        sheet.gen_content()
    document.save(out := io.BytesIO())
    # PDFium writes the present time and a random id. What replaces them has the same length.
    data = re.sub(rb"(?<=/CreationDate\(D:)\d{14}", f"{page['date']:%Y%m%d%H%M%S}".encode(), out.getvalue())
    return re.sub(rb"(?<=<)[0-9A-F]{32}(?=>)", b"0" * 32, data)


def record(kind: str, url: str, date: datetime, http: str, body: bytes, **more: str) -> bytes:
    """Returns one gzip member. A revisit states the digest of `body` and leaves it out."""
    block = f"HTTP/1.1 {http}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + (b"" if kind == "revisit" else body)
    fields = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{uuid.uuid5(uuid.NAMESPACE_URL, f'{date} {url}').urn}>",
        "WARC-Date": warc_date(date),
        "WARC-Target-URI": url,
        "WARC-Payload-Digest": "sha1:" + base64.b32encode(hashlib.sha1(body).digest()).decode(),
        **{name.replace("_", "-"): value for name, value in more.items()},
        "Content-Type": "application/http; msgtype=response",
        "Content-Length": len(block),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return gzip.compress(f"WARC/1.1\r\n{head}\r\n".encode() + block + b"\r\n\r\n", mtime=0)


def warc_date(date: datetime) -> str:
    return f"{date:%Y-%m-%dT%H:%M:%SZ}"


def crawl(page: dict[str, Any], photos: Path, captured: dict[str, datetime]) -> Iterator[bytes]:
    """Yields the records of a page and of what it shows. `captured` holds the pictures already in its collection."""
    url, date = page["url"], page["date"]
    if "leaflet" in page:
        yield record("response", url, date, "200 OK\r\nContent-Type: application/pdf", leaflet(page, photos))
        return
    site = CONTENT["sites"][urlsplit(url).hostname]
    html, charset = site["frame"].format(**page), site.get("charset", "utf-8")
    yield record("response", url, date, f"200 OK\r\nContent-Type: text/html; charset={charset}", html.encode(charset))
    wanted = [urljoin(url, path) for path in _PICTURE_PATH.findall(html)]
    for path, css in site.get("files", {}).items():
        yield record("response", urljoin(url, path), date, "200 OK\r\nContent-Type: text/css", css.encode())
        wanted += [urljoin(urljoin(url, path), name) for name in _PICTURE_PATH.findall(css)]
    for source in dict.fromkeys(wanted):
        date += timedelta(seconds=2)
        if moved := page.get("redirects", {}).get(urlsplit(source).path):
            yield record("response", source, date, f"301 Moved Permanently\r\nLocation: {urljoin(url, moved)}", b"")
            source = urljoin(url, moved)
        body = picture(source.rpartition("/")[2], photos)
        http = f"200 OK\r\nContent-Type: {sniff(body)}"
        if source in captured:
            original = {"WARC_Refers_To_Target_URI": source, "WARC_Refers_To_Date": warc_date(captured[source])}
            yield record("revisit", source, date, http, body, WARC_Profile=_REVISIT_PROFILE, **original)
        else:
            captured[source] = date
            yield record("response", source, date, http, body)


def main(photos: Path) -> None:
    files: dict[str, bytes] = defaultdict(bytes)
    captured: dict[str, dict[str, datetime]] = defaultdict(dict)
    for page in CONTENT["pages"]:
        files[page["file"]] += b"".join(crawl(page, photos, captured[page["file"].partition("/")[0]]))
    for name, data in files.items():
        path = SAMPLE / f"{name}.warc.gz"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        print(f"{len(data):>9,}  {name}.warc.gz")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
