"""Small archives for tests."""

import base64
import gzip
import hashlib
import io
import random
import uuid

from PIL import Image

DATE = "2010-06-01T12:00:00Z"


def picture(seed, size=(96, 64), format="PNG"):
    """A picture unlike that of any other seed."""
    noise = Image.frombytes("RGB", (12, 8), random.Random(seed).randbytes(12 * 8 * 3))
    noise.resize(size, Image.Resampling.BICUBIC).save(out := io.BytesIO(), format)
    return out.getvalue()


def digest(data):
    return hashlib.sha256(data).hexdigest()


def payload_digest(data):
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def record(kind, url, block, date=DATE, **fields):
    """Keyword names become WARC fields: `refers_to` is WARC-Refers-To."""
    head = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, f'{kind} {url} {date}')}>",
        "WARC-Date": date,
        "WARC-Target-URI": url,
        "Content-Type": fields.pop("content_type", "application/http; msgtype=response"),
        **{f"WARC-{name.replace('_', '-').title()}": value for name, value in fields.items()},
        "Content-Length": len(block),
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in head.items())
    return f"WARC/1.0\r\n{lines}\r\n".encode() + block + b"\r\n\r\n"


def http(body, content_type="image/png", status=200, headers=None):
    lines = "".join(f"{name}: {value}\r\n" for name, value in {"Content-Type": content_type, **(headers or {})}.items())
    return f"HTTP/1.1 {status} Whatever\r\n{lines}\r\n".encode() + body


def response(url, body, content_type="image/png", date=DATE, status=200, headers=None, **fields):
    block = http(body, content_type, status, headers)
    return record("response", url, block, date, **{"payload_digest": payload_digest(body), **fields})


def html(body, title="Page"):
    return f"<!DOCTYPE html><meta charset=utf-8><title>{title}</title><body>{body}".encode()


def page(url, body, date=DATE, title="Page"):
    return response(url, html(body, title), "text/html", date)


def revisit(url, original, date=DATE):
    """`original` is the payload that it stands for."""
    profile = "http://netpreserve.org/warc/1.0/revisits/identical-payload-digest"
    return record("revisit", url, b"", date, profile=profile, payload_digest=payload_digest(original))


def redirect(url, target, date=DATE):
    return response(url, b"", "text/html", date, 302, {"Location": target})


def write_warc(path, *records):
    """Gzipped per record if the name ends in .gz."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(gzip.compress(each, mtime=0) if path.suffix == ".gz" else each for each in records))
    return path
