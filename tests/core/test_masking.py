import subprocess
import sys

import pytest

from imgsearch.core.errors import UserError
from imgsearch.core.masking import masked
from imgsearch.core.progress import say


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("http://ana:SECRET@a.pt/a.warc: 403", "http://ana:***@a.pt/a.warc: 403"),
        ("ftp://ana@b.pt:SE@CR:ET@a.pt:21/a@2x.warc", "ftp://ana@b.pt:***@a.pt:21/a@2x.warc"),
        ("s3://AKID:SE/CR+ET@bucket/a.warc", "s3://AKID:***@bucket/a.warc"),
        ("'redis://:SECRET@redis:6379/0'", "'redis://:***@redis:6379/0'"),
        ("HTTPS://SECRET@a.pt/", "HTTPS://***@a.pt/"),
        ("postgresql://db/x?user=ana&password=SECRET.", "postgresql://db/x?user=ana&password=***."),
        ("https://a.pt/7?X-Amz-Signature=SECRET&X-Amz-Date=2020", "https://a.pt/7?X-Amz-Signature=***&X-Amz-Date=2020"),
        ("with url: /a.warc.gz?s=SECRET&e=1 (Caused by", "with url: /a.warc.gz?s=***&e=*** (Caused by"),
        ("https://a.pt/a.WACZ?SECRET: gone", "https://a.pt/a.WACZ?***: gone"),
        ("https://a.pt/get?file=a.warc&s=SECRET", "https://a.pt/get?file=a.warc&s=***"),
        ("https://a.pt/dl/7?h=Zk3x9Qw_81LmPq%2Bv7A%3D&n=1", "https://a.pt/dl/7?h=***&n=1"),
        ("url='https://a.pt/go?to=https://b.pt/7?sig=SECRET'", "url='https://a.pt/go?to=***'"),
        ("('Authorization': 'Basic U0VDUkVU')", "('Authorization': 'Basic ***')"),
    ],
)
def test_secrets_are_masked(text, shown):
    assert masked(text) == shown
    assert masked(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "http://127.0.0.1:8080/?q=cat&from=2001",
        "http://[::1]:8080/logo@2x.png",
        "http://a.pt:81/logo@2x.png or ana@a.pt",
        "http://127.0.0.1:8080/?image=" + "a1" * 32,
        "abfs://container@account/a.warc",
        "http://a.pt/photo.php?id=7",
        "Did you mean a.warc? Or crawl-??.warc.gz?",
    ],
)
def test_other_text_stays(text):
    assert masked(text) == text


def test_errors_and_messages_are_masked(capsys):
    assert str(UserError("http://ana:SECRET@a.pt/")) == "http://ana:***@a.pt/"
    say("http://ana:SECRET@a.pt/")
    assert capsys.readouterr().err == "http://ana:***@a.pt/\n"


def test_logs_and_tracebacks_are_masked():
    program = """
import logging, sys
from imgsearch.core.masking import mask_logs
mask_logs()
error = OSError(sys.argv[1])
logging.error("%s and %r", sys.argv[1], error, exc_info=error)
raise ValueError from error
"""
    ended = subprocess.run([sys.executable, "-c", program, "http://ana:SECRET@a.pt/"], capture_output=True, text=True)
    assert "SECRET" not in ended.stderr
    assert ended.stderr.count("http://ana:***@a.pt/") == 4
