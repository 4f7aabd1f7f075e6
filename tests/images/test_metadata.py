import io
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, PngImagePlugin

from imgsearch.images.metadata import MOST_CHARACTERS, MOST_VALUES, own_words
from imgsearch.images.thumbnail import render
from tests.images.edits import saved, scene

PHOTO = scene(1, (120, 90))
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
 xmlns:exif="http://ns.adobe.com/exif/1.0/" ps:DateCreated="2004-06-12T10:30+01:00" exif:GPSLatitude="38,42.5N">
<dc:creator><rdf:Seq><rdf:li>Agência Tejo</rdf:li></rdf:Seq></dc:creator>
<dc:subject><rdf:Bag>{}</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"""


def exif(**tags):
    made = Image.Exif()
    made.get_ifd(ExifTags.IFD.Exif).update({0x9003: tags.pop("taken", "2004:06:12 10:30:05"), 0xA431: "SERIAL9"})
    made.get_ifd(ExifTags.IFD.GPSInfo)[1] = "N"
    made.update({ExifTags.Base[name]: value for name, value in tags.items()})
    return made.tobytes()


def with_iptc(jpeg, *fields):
    record = b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(value)) + value for number, value in fields)
    block = b"Photoshop 3.0\08BIM\x04\x04\0\0" + struct.pack(">I", len(record)) + record
    return jpeg[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + jpeg[2:]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_exif_is_read_in_every_format_without_positions_or_serial_numbers(format):
    tags = exif(
        Artist="Agência Tejo".encode(), Copyright="© 2004".encode("latin-1") + b" Tejo", ImageDescription="Cheias"
    )
    told = {"imgCreator": ["Agência Tejo"], "imgRights": ["© 2004 Tejo"], "imgDescription": ["Cheias"]}
    assert own_words(saved(PHOTO, format, exif=tags)) == told | {"imgTaken": 20040612103005}


def test_xmp_and_iptc_are_read_and_what_they_repeat_counts_once():
    packet = XMP.format("<rdf:li>rio</rdf:li><rdf:li>2004</rdf:li>")
    told = {"imgCreator": ["Agência Tejo"], "imgKeywords": ["rio", "2004"], "imgTaken": 20040612103000}
    (chunks := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", packet, zip=True)
    assert (
        own_words(saved(PHOTO, "PNG", pnginfo=chunks)) == own_words(saved(PHOTO, "WEBP", xmp=packet.encode())) == told
    )
    both = with_iptc(
        saved(PHOTO, xmp=packet.encode()), (80, "Agência Tejo".encode("latin-1")), (25, b"rio"), (25, b"ponte")
    )
    assert own_words(both) == told | {"imgKeywords": ["rio", "2004", "ponte"]}


@pytest.mark.parametrize(
    "text", ["OLYMPUS DIGITAL CAMERA   ", "SONY DSC", "   ", "DCIM\\100GOPRO", "IMG_0042.JPG", "E-500"]
)
def test_what_a_camera_wrote_is_dropped(text):
    assert own_words(saved(PHOTO, exif=exif(ImageDescription=text, Model="E-500", taken="0000:00:00 00:00:00"))) == {}


@pytest.mark.parametrize(
    ("encoding", "keywords"),
    [
        ("cp1252", ["Fête de l’été à Nîmes", "© José"]),
        ("cp1252", ["Jürgen Weiß"]),
        ("mac_roman", ["Estúdio Gavião"]),
        ("mac_roman", ["Müller", "Jyväskylä"]),
        ("cp1250", ["Łódź", "zdjęcie z południa"]),
        ("cp1251", ["зима", "лёд", "мост"]),
        ("cp1253", ["Αθήνα", "Ακρόπολη"]),
        ("cp932", ["東京の桜"]),
    ],
)
def test_iptc_has_one_encoding_for_the_file(encoding, keywords):
    data = with_iptc(saved(PHOTO), *((25, keyword.encode(encoding)) for keyword in keywords))
    assert own_words(data) == {"imgKeywords": keywords}


def test_xmp_shows_the_encoding_of_iptc():
    jpeg = saved(PHOTO, xmp=XMP.format("<rdf:li>Dvořák</rdf:li>").encode())
    data = with_iptc(jpeg, (25, "Dvořák".encode("cp1250")), (25, "řeka".encode("cp1250")))
    assert own_words(data)["imgKeywords"] == ["Dvořák", "řeka"]


def with_camera_tags(tags, **others):
    made = Image.Exif()
    made.get_ifd(ExifTags.IFD.Exif).update(tags)
    made.update({ExifTags.Base[name]: value for name, value in others.items()})
    return saved(PHOTO, exif=made.tobytes())


@pytest.mark.parametrize(
    ("comment", "text"),
    [
        (b"ASCII\0\0\0Cais do Sodr\xe9   \0", "Cais do Sodré"),
        (b"UNICODE\0" + "Cais do Sodré".encode("utf-16-le"), "Cais do Sodré"),
        (b"UNICODE\0" + "Зимнее утро".encode("utf-16-be"), "Зимнее утро"),
        (bytes(8) + "Sodré".encode(), "Sodré"),
        (b"With no code at all", "With no code at all"),
        (b"ASCII\0\0\0" + b" " * 30, None),
        (bytes(8) + b"\x01\x9a\x02binary", None),
        (b"ASCII\0\0\0filter: 0; touch: (-1.0, -1.0); module: photo;", None),
        (b"ASCII\0\0\0Screenshot", None),
    ],
)
def test_a_user_comment_is_a_description_if_a_person_wrote_it(comment, text):
    assert own_words(with_camera_tags({0x9286: comment})) == ({"imgDescription": [text]} if text else {})


def test_the_digitised_date_stands_in_and_that_of_a_change_does_not():
    digitised = {0x9004: "2009:11:02 09:45:10"}
    assert own_words(with_camera_tags(digitised)) == {"imgTaken": 20091102094510}
    assert own_words(with_iptc(with_camera_tags(digitised), (55, b"19660310"))) == {"imgTaken": 19660310000000}
    assert own_words(with_camera_tags({}, DateTime="2009:11:02 09:45:10")) == {}
    (chunks := PngImagePlugin.PngInfo()).add_text("Creation Time", "Mon, 02 Nov 2009 09:45:10 +0100")
    assert own_words(saved(PHOTO, "PNG", pnginfo=chunks)) == {"imgTaken": 20091102094510}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("exif", exif(Artist="Agência Tejo".encode())),
        ("APP1", exif(Artist="Agência Tejo".encode())),
        ("xmp", XMP.format("").encode()),
        ("iptc", b"\x1c\x02\x50\0\x0cAg\xeancia Tejo"),
        ("8bim", b"8BIM\x04\x04\0\0\0\0\0\x11\x1c\x02\x50\0\x0cAg\xeancia Tejo\0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_raw_profiles_of_a_png_are_read(name, data):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text(f"Raw profile type {name}", f"\n{name}\n{len(data):8}\n{data.hex(chr(10), -36)}\n", zip=True)
    assert own_words(saved(PHOTO, "PNG", pnginfo=chunks))["imgCreator"] == ["Agência Tejo"]


def test_an_svg_gives_its_texts_and_no_file_that_it_names():
    svg = b"""<!DOCTYPE svg [<!ENTITY e SYSTEM "file:///etc/hostname">]><svg xmlns="http://www.w3.org/2000/svg"><title>Mapa</title>
    <desc>Linhas&e;</desc><style>a{}</style><text>Cais <tspan>d</tspan>o<tspan x="0">Sodr&#233;</tspan></text></svg>"""
    assert own_words(svg) == {"imgText": ["Mapa", "Linhas&e;", "Cais do Sodré"]}


def test_huge_metadata_is_cut_to_the_limits():
    packet = XMP.format("".join(f"<rdf:li>w{at} {'x' * 3000}</rdf:li>" for at in range(500)))
    keywords = own_words(data := saved(PHOTO, "WEBP", xmp=packet.encode()))["imgKeywords"]
    assert (len(keywords), len(keywords[0])) == (MOST_VALUES, MOST_CHARACTERS)
    assert Image.open(io.BytesIO(render(data).thumbnail)).size == PHOTO.size


@given(st.lists(st.tuples(st.integers(2, 900), st.integers(0, 255)), max_size=12))
def test_broken_metadata_gives_only_storable_text(changes):
    data = bytearray(with_iptc(saved(PHOTO, exif=exif(Artist="Tejo"), xmp=XMP.encode()), (120, b"Cheias")))
    for at, value in changes:
        data[at] = value
    texts = [text for name, values in own_words(bytes(data)).items() if name != "imgTaken" for text in values]
    assert all(text.encode() and "\0" not in text for text in texts)
