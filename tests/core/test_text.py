import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.encodings import misread
from imgsearch.core.text import decode, decode_typed, mend

PORTUGUESE = "Comemorações do coração de São João, uma “tradição” à beira-mar"
RUSSIAN = "Старый мост через реку на рассвете, фотография из городского архива"
LEGACY = [
    (PORTUGUESE, "cp1252"),
    (RUSSIAN, "cp1251"),
    (RUSSIAN, "koi8-r"),
    (RUSSIAN, "iso8859-5"),
    ("ภาพถ่ายของวัดริมแม่น้ำเจ้าพระยาในตอนเช้า ที่กรุงเทพมหานคร", "tis-620"),
    ("東京の桜が満開になりました。これは川の近くで撮った写真です。", "shift_jis"),
    ("東京の桜が満開になりました。これは川の近くで撮った写真です。", "euc-jp"),
    ("这是我们在北京拍摄的一张照片，可以看到长城和远处的山。", "gb2312"),
    ("這是我們在台北拍攝的一張照片，可以看到遠處的山和河流。", "big5"),
    ("이것은 서울에서 찍은 사진입니다. 멀리 한강과 다리가 보입니다.", "euc-kr"),
]


@pytest.mark.parametrize(("text", "encoding"), LEGACY)
@pytest.mark.parametrize("label", [None, "iso-8859-1", "utf-8", "utf-16", "none", "right"])
def test_a_page_reads_whatever_its_server_says(text, encoding, label):
    label = encoding if label == "right" else label
    page = f'<html><title>Photo</title><img src="a.png" alt="{text}">'
    assert decode(page.encode(encoding), label, html=True)[0] == page


@pytest.mark.parametrize("label", [None, "iso-8859-1", "windows-1251", "shift_jis", "utf-16", "zlib", "\0"])
def test_utf8_wins_over_a_label(label):
    assert decode(PORTUGUESE.encode(), label) == (PORTUGUESE, "utf-8")


@pytest.mark.parametrize("text", ["é", "café", "Página", "© 2004", "it’s", "Câmara à noite", "\xa0" * 9, "PROMOÇÃO"])
def test_a_few_accents_under_a_latin1_label_are_western(text):
    page = f'<html><head><title>Photo</title></head><body><img src="a.png" alt="{text}">'
    assert decode(page.encode("cp1252"), "ISO-8859-1", html=True)[0] == page


@pytest.mark.parametrize("text", [*dict(LEGACY), "café", "Мост"])
@pytest.mark.parametrize(("start", "label"), [(b"", "utf-8"), (b"<meta charset=utf8>", None), (b"\xef\xbb\xbf", None)])
@pytest.mark.parametrize("stray", [b" \xa9 2004", b"\xff", b"\xe2\x80"])
def test_a_stray_byte_does_not_spoil_utf8(text, start, label, stray):
    found, encoding = decode(start + text.encode() + stray, label, html=True)
    assert (text in found, encoding) == (True, "utf-8")


@pytest.mark.parametrize("label", [None, "iso-8859-1"])
def test_nearly_valid_utf8_needs_no_label(label):
    assert decode(RUSSIAN.encode() + b" \xa9", label)[0] == f"{RUSSIAN} \ufffd"


@pytest.mark.parametrize(
    ("text", "encoding", "stray"),
    [
        (PORTUGUESE, "windows-1252", b"\x81"),
        (RUSSIAN, "windows-1251", b"\x98"),
        ("ΤΟ ΠΑΛΙΟ ΛΙΜΑΝΙ ΤΗΣ ΠΟΛΗΣ", "iso-8859-7", b"\xff"),
        ("הנמל הישן של העיר בבוקר", "windows-1255", b"\xff"),
        *((text, encoding, b"\xdb" if encoding == "tis-620" else b"\xe0") for text, encoding in LEGACY[4:]),
    ],
)
def test_a_label_that_fits_all_but_a_byte_stands(text, encoding, stray):
    page = f'<html><img src="a.png" alt="{text}"><p>'
    assert decode(page.encode(encoding) + stray + b"...", encoding, html=True)[0] == page + "\ufffd..."


@pytest.mark.parametrize(("text", "encoding"), LEGACY[1:])
@pytest.mark.parametrize("label", ["shift_jis", "euc-kr", "gb2312", "big5", "windows-1252", "windows-1253"])
def test_a_false_label_that_misses_some_bytes_is_overruled(text, encoding, label):
    data = text.encode(encoding)
    fits = "\ufffd" not in data.decode(label, "replace")
    assert decode(data, label)[0] == (data.decode(label) if fits else text)


def test_utf16_that_is_cut_within_a_letter():
    assert decode(RUSSIAN.encode("utf-16")[:-1])[0] == RUSSIAN[:-1] + "\ufffd"


def test_the_pages_label_wins_over_a_servers_default():
    page = f'<meta charset="koi8-r">{RUSSIAN}'
    assert decode(page.encode("koi8-r"), "iso-8859-1", html=True) == (page, "koi8-r")


@pytest.mark.parametrize(("text", "encoding"), LEGACY)
def test_a_pages_own_latin1_label_is_doubted_too(text, encoding):
    page = f"<meta charset=iso-8859-1><p>{text}"
    assert decode(page.encode(encoding), html=True)[0] == page


def test_a_western_page_with_some_utf8_in_it_stays_western():
    data = PORTUGUESE.encode("cp1252") * 5 + "ação".encode()
    assert decode(data, "iso-8859-1", html=True)[1] == "cp1252"


def test_a_vendors_signs_read_under_the_standard_label():
    text = "①" + LEGACY[5][0]
    assert decode(text.encode("cp932"), "Shift_JIS")[0] == text


def test_among_narrows_detection():
    assert decode(RUSSIAN.encode("cp1251"), among=["koi8-r"])[1] == "koi8-r"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_typed_files(encoding, end):
    assert decode_typed(f"coleções/a.warc{end}b.warc{end}".encode(encoding)) == "coleções/a.warc\nb.warc\n"


def test_mend():
    assert mend("EleiÃ§Ãµes em SÃ£o JoÃ£o") == "Eleições em São João"
    assert mend("IRMÃ “NÃO”") == "IRMÃ “NÃO”"


@given(st.binary(), st.sampled_from([None, "utf-8", "utf-16", "utf-7", "unicode_escape", "big5", "idna"]))
def test_any_bytes_give_storable_text(data, label):
    text, encoding = decode(data, label, html=True)
    assert b"\0" not in text.encode()
    assert "a".encode(encoding)


def test_real_files(shared_data):
    wrong, total = misread(shared_data / "encodings", None)
    assert total - len(wrong) >= 119, wrong
