"""Files that are empty, cut short or encrypted, in each family of formats."""

import gzip
import io
import random
import tarfile
import zipfile
from email.message import EmailMessage

import pytest
from PIL import Image

from imgsearch.enricher import Content, Rejected
from imgsearch.enricher.config import Job
from imgsearch.enricher.formats.extract import extract
from tests.enricher.samples import DUTCH, odt, pdf

OFFICE = "http://schemas.openxmlformats.org"
MAIL = "From: a@example.org\nTo: b@example.org\nSubject: Nota\nMIME-Version: 1.0\nContent-Type: {}\n\n{}\n"


def read(data, name="document"):
    return extract(Content(data.encode() if isinstance(data, str) else data, name), Job("job"), (), 1)[1]


def zipped(parts):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


def docx(text):
    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    types = (
        f'<Types xmlns="{OFFICE}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/word/document.xml" ContentType="{main}"/></Types>'
    )
    relations = (
        f'<Relationships xmlns="{OFFICE}/package/2006/relationships"><Relationship Id="a" Target="word/document.xml" '
        f'Type="{OFFICE}/officeDocument/2006/relationships/officeDocument"/></Relationships>'
    )
    body = f'<document xmlns="{OFFICE}/wordprocessingml/2006/main"><body><p><r><t>{text}</t></r></p></body></document>'
    return zipped({"[Content_Types].xml": types, "_rels/.rels": relations, "word/document.xml": body})


def scan(kind):
    Image.frombytes("L", (64, 64), random.Random(0).randbytes(4096)).save(packed := io.BytesIO(), kind)
    return packed.getvalue()


def tar(text):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        (entry := tarfile.TarInfo("a.txt")).size = len(text)
        archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def mail_with(attachment):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "a@example.org", "Nota"
    mail.add_attachment(attachment, maintype="application", subtype="octet-stream", filename="nota")
    return mail.as_bytes()


WHOLE = {
    "a.zip": zipped({"a.docx": docx(DUTCH), "empty.txt": "", "part.html": "<html><head>"}),
    "a.pdf": pdf(DUTCH),
    "a.docx": docx(DUTCH),
    "a.odt": odt(DUTCH),
    "a.tar": tar(DUTCH * 1000),
    "a.rtf": rf"{{\rtf1{{\fonttbl{{\f0 Arial;}}}}\pard \{{ {DUTCH}}}",
    "a.xml": f"<nota><p>{DUTCH}</p></nota>",
    "a.rdf": f'<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><a>{DUTCH}</a></r:RDF>',
    "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{DUTCH}</p></body></html>',
    "a.eml": MAIL.format("multipart/mixed; boundary=b", f"--b\n\n{DUTCH * 2}\n--b--"),
    **{f"scan.{kind}": scan(kind) for kind in ("pdf", "tiff", "jpeg", "png")},
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_is_read_whole_or_not_at_all(name):
    data = WHOLE[name]
    assert ("begroting" in read(data, name).text) != name.startswith("scan")
    for share in (0.3, 0.6, 0.9):
        with pytest.raises(Rejected, match="cut short"):
            read(data[: int(share * len(data))], name)


@pytest.mark.parametrize("data", [b"", b" \r\n", b"\xef\xbb\xbf", bytes(4096)], ids=len)
@pytest.mark.parametrize("name", ["a.pdf", "a.txt", "a.html", "a.eml"])
def test_empty(name, data):
    with pytest.raises(Rejected, match="empty"):
        read(data, name)


CUT = {
    "signature": b"%PD",
    "later-revision": pdf(DUTCH) + b"7 0 obj\n<< /Length 99 >>\nstream\n",
    "padded": pdf(DUTCH)[:600] + bytes(600),
    "after-an-inner-zip": zipped({"inner.odt": odt("a"), "b.txt": DUTCH})[:-200],
    "in-a-zip": zipped({"a.txt": DUTCH, "b.docx": docx(DUTCH)[:-100]}),
    "checksum": docx(DUTCH).replace(b"minister", b"        "),
    "old-office": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(700, b"\0"),
    "in-a-tag": f'<html><p>{DUTCH}<a href="/no',
    "in-a-script": f"<html><p>{DUTCH}<script>if (a > b",
    "before-any-text": "<!doctype html><html><head><title>Nota</title>",
}


@pytest.mark.parametrize("name", CUT)
def test_other_signs_of_a_cut(name):
    with pytest.raises(Rejected, match="cut short"):
        read(CUT[name])


def locked_zip():
    data = bytearray(zipped({"a.txt": DUTCH}))
    data[6] = data[data.index(b"PK\1\2") + 8] = 1
    return bytes(data)


def locked_odt():
    space = "urn:oasis:names:tc:opendocument:xmlns:manifest:1.0"
    entry = '<m:file-entry m:full-path="content.xml"><m:encryption-data/></m:file-entry>'
    manifest = f'<m:manifest xmlns:m="{space}">{entry}</m:manifest>'
    kind = "application/vnd.oasis.opendocument.text"
    return zipped({"mimetype": kind, "content.xml": random.Random(0).randbytes(99), "META-INF/manifest.xml": manifest})


LOCKED = {
    "a.pdf": pdf(DUTCH, locked=True),
    "a.zip": locked_zip(),
    "a.odt": locked_odt(),
    "a.eml": MAIL.format("application/pkcs7-mime; smime-type=enveloped-data", "abcd"),
    "pdf.zip": zipped({"a.txt": DUTCH, "b.pdf": pdf(DUTCH, locked=True)}),
    "twice.zip": zipped({"a.zip": zipped({"b.pdf": pdf(DUTCH, locked=True)})}),
    "pdf.gz": gzip.compress(pdf(DUTCH, locked=True)),
    "pdf.eml": mail_with(pdf(DUTCH, locked=True)),
    "pgp.eml": MAIL.format("text/plain", "Dear B,\n-----BEGIN PGP MESSAGE-----\n\nhQEM\n-----END PGP MESSAGE-----"),
    "a.asc": "-----BEGIN PGP MESSAGE-----\n\nhQEM\n-----END PGP MESSAGE-----",
}


@pytest.mark.parametrize("name", LOCKED)
def test_encrypted(name):
    with pytest.raises(Rejected, match="encrypted"):
        read(LOCKED[name], name)


@pytest.mark.parametrize(
    "data",
    [pdf(DUTCH) + b"\0\0<p>Served in 3 ms</p>", docx(DUTCH) + b"\n", f"<?xml version='1.0'?><a>{DUTCH}<br></a>"],
    ids=["pdf", "docx", "xml"],
)
def test_a_sloppy_file_that_is_whole_is_read(data):
    assert "begroting" in read(data).text


def test_a_page_that_may_be_cut_is_read_with_a_warning():
    page = f"<html><head></head><body><p>{DUTCH}"
    assert "may be cut short" in read(page).warning and not read(f"{page}</body>").warning


def test_a_part_in_no_known_format_is_told_of():
    assert not read(mail_with(pdf(DUTCH)), "a.eml").unread
    extracted = read(zipped({"a.txt": DUTCH, "b.bin": random.Random(0).randbytes(999)}))
    assert "begroting" in extracted.text and "b.bin" in extracted.unread


def test_office_files_whose_second_half_was_never_written(shared_data):
    files = [file for file in (shared_data / "documents").rglob("*") if file.suffix in (".xls", ".doc", ".ppt")]
    assert files
    for file in files:
        data = file.read_bytes()
        assert not read(data, file.name).unread
        with pytest.raises(Rejected, match="damaged"):
            read(data[: len(data) // 2].ljust(len(data), b"\0"), file.name)
