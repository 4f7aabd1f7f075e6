"""Small PDFs, written by hand so that each test says exactly what is in one."""

import io
import zlib

from PIL import Image

_SPACES = {"RGB": "/DeviceRGB", "L": "/DeviceGray", "CMYK": "/DeviceCMYK"}


class Pdf:
    """The pages and their list are written last, as many programs do."""

    def __init__(self):
        self.objects = []
        self.images = []
        self.pages = []

    def add(self, head, stream=None):
        body = head.encode("cp1252")
        if stream is not None:
            body = b"<< %s /Length %d >>\nstream\n%s\nendstream" % (body, len(stream), stream)
        self.objects.append(body)
        return len(self.objects)

    def image(self, picture, more=""):
        """Takes the bytes of a JPEG or a JPEG 2000, or a Pillow image."""
        if isinstance(picture, bytes):
            header = Image.open(io.BytesIO(picture))
            coding = "/DCTDecode" if header.format == "JPEG" else "/JPXDecode"
        else:
            header, picture, coding = picture, zlib.compress(picture.tobytes()), "/FlateDecode"
        colors = "/ImageMask true" if header.mode == "1" else f"/ColorSpace {_SPACES[header.mode]} /BitsPerComponent 8"
        head = f"/Subtype /Image /Width {header.width} /Height {header.height} {colors} /Filter {coding} {more}"
        self.images.append(self.add(head, picture))
        return self.images[-1]

    def resources(self):
        names = " ".join(f"/I{number} {number} 0 R" for number in self.images)
        font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"
        return f"/Resources << /XObject << {names} >> /Font << /F {font} >> >>"

    def page(self, *content, more=""):
        contents = self.add("", "\n".join(content).encode("cp1252"))
        page = f"<< /Type /Page /MediaBox [0 0 600 800] {self.resources()} /Contents {contents} 0 R {more} >>"
        self.pages.append(self.add(page))
        return self

    def saved(self, title="", catalog="", trailer=""):
        tree = self.add(f"<< /Type /Pages /Count {len(self.pages)} /Kids [{' 0 R '.join(map(str, self.pages))} 0 R] >>")
        root = self.add(f"<< /Type /Catalog /Pages {tree} 0 R {catalog} >>")
        info = self.add(f"<< /Title ({title}) >>")
        data = b"%PDF-1.5\n"
        table = b"xref\n0 %d\n0000000000 65535 f \n" % (len(self.objects) + 1)
        for number, body in enumerate(self.objects, 1):
            table += b"%010d 00000 n \n" % len(data)
            data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
        end = f"trailer\n<< /Size {len(self.objects) + 1} /Root {root} 0 R /Info {info} 0 R {trailer} >>\n"
        return data + table + f"{end}startxref\n{len(data)}\n%%EOF\n".encode()


def draw(image, left=100, top=100, width=200, height=150):
    """Places are from the top left corner of the page."""
    return f"q {width} 0 0 {height} {left} {800 - top - height} cm /I{image} Do Q"


def write(text, left, top, size=9, mode=0):
    lines = " T* ".join(f"({line}) Tj" for line in text.split("\n"))
    return f"BT /F {size} Tf {size * 1.2} TL {mode} Tr {left} {800 - top - size * 0.8} Td {lines} ET "
