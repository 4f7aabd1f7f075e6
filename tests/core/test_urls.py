import pytest
from hypothesis import given
from hypothesis import strategies as st
from surt import surt

from imgsearch.core.urls import exact_key, host_of, plain_url, resolve, site_of, surt_key, url_words

BASE = "http://a.example/dir/p.html"


@pytest.mark.parametrize(
    ("base", "href", "url"),
    [
        (BASE, "i.png#top", "http://a.example/dir/i.png"),
        (BASE, "../../i.png", "http://a.example/i.png"),
        (BASE, " img\\a b\n.png ", "http://a.example/dir/img/a%20b.png"),
        (BASE, "//B.example:80/i", "http://b.example/i"),
        (BASE, "?n=2", BASE + "?n=2"),
        (BASE + "?from=/x/y", "i.png", "http://a.example/dir/i.png"),
        ("http://a.example", "i.png", "http://a.example/i.png"),
        ("urn:x", "http://a.example/i.png", "http://a.example/i.png"),
        ("file:///tmp/p.html", "i.png", "file:///tmp/i.png"),
        (BASE, "http://x.example:abc/a.png", None),
        (BASE, "javascript:void(0)", None),
    ],
)
def test_resolve(base, href, url):
    assert resolve(base, href) == url


def test_accents_in_the_pages_encoding_leave_the_host_alone():
    assert resolve(BASE, "ação.png") == "http://a.example/dir/a%C3%A7%C3%A3o.png"
    assert resolve(BASE, "//pão.example/ação.png", "cp1252") == "http://xn--po-sia.example/a%E7%E3o.png"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("http://a.example/a b.png", "http://a.example/a%20b.png"),
        ("http://a.example/ação?q=é", "http://a.example/a%c3%a7%C3%A3o?q=%C3%A9"),
        ("http://a.example/a\udce7", "http://a.example/a%E7"),
        ("http://a.example/%7eana/a%2Cb", "http://a.example/~ana/a,b"),
        ("http://pão.example", "http://xn--po-sia.example/"),
        ("https://WWW.A.example:443/i#x", "http://a.example/i"),
        ("a.example:8080/i", "http://a.example:8080/i"),
    ],
)
def test_spellings_of_one_url_share_both_keys(one, other):
    assert (surt_key(one), exact_key(one)) == (surt_key(other), exact_key(other))


@pytest.mark.parametrize("other", ["/A.png?a&b", "/a.png?b&a", "//a.png?a&b"])
def test_only_the_exact_key_tells_these_apart(other):
    one, other = "http://a.example/a.png?a&b", "http://a.example" + other
    assert surt_key(one) == surt_key(other)
    assert exact_key(one) != exact_key(other)


@given(
    st.sampled_from(["http://www.Example.com", "https://www2.a.b.example:8443", "http://u:p@example.com:80"]),
    st.lists(st.sampled_from(["a", "B.png", "", "%20", "é", "%E9", "%2541", "~x", "a;b", "a+b"]), max_size=4),
    st.sampled_from(["", "?", "?b=2&A=1&a", "?q=a b", "?PHPSESSID=" + "a" * 32 + "&x=1", "#top"]),
)
def test_surt_is_the_standard_one(origin, segments, query):
    url = f"{origin}/{'/'.join(segments)}{query}"
    assert surt_key(url) == surt(url)


def test_keys_of_odd_urls():
    assert surt_key("http://x.example:abc/A.png") == "example,x:abc)/a.png"
    assert surt_key("file:///A b.png") == "file:/a%20b.png"
    assert surt_key("dns:a.example") == "dns:a.example"
    assert [host_of(url) for url in ("http://WWW.A.example:81/", "dns:a.example", "")] == ["www.a.example", "", ""]
    assert site_of("www.a.example") == "a.example"


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("TorreDeBelem_2004.jpg", "Torre De Belem 2004"),
        ("fotos/a%E7%E3o-S%E3oJo%E3o.GIF", "fotos ação São João"),
        ("NASALogo2/МостНочью.png", "NASA Logo 2 Мост Ночью"),
        ("ver.php?f=ponte+velha.jpg", "ver f ponte velha"),
        ("แม่น้ำ.png", "แม่น้ำ"),
    ],
)
def test_url_words(path, words):
    assert url_words(f"https://www.a.example/{path}") == f"a example {words}"


@given(
    st.sampled_from(["", "http://", "http://xn--", BASE]), st.text(st.characters() | st.sampled_from("%/:[@\0\ud800"))
)
def test_any_text_gives_storable_answers(start, rest):
    url = start + rest
    for answer in surt_key(url), exact_key(url), host_of(url), url_words(url), resolve(url, rest, "cp1252") or "":
        assert b"\0" not in answer.encode()


@pytest.mark.parametrize(
    "url", ["http://a.pt/i.png{}", "http://a.pt/{}", "http://a.pt/d/{}?x=1", "http://a.pt/d{}/i.png"]
)
@pytest.mark.parametrize("session", [";jsessionid=0AF3", ";JSESSIONID=x-Y_z!-12.node1"])
def test_a_session_in_a_path_is_no_part_of_the_surt_or_the_words(url, session):
    assert surt_key(url.format(session)) == surt_key(url.format(""))
    assert url_words(url.format(session)) == url_words(url.format(""))
    assert exact_key(url.format(session)) != exact_key(url.format(""))


def test_other_path_parameters_count():
    assert surt_key("http://a.pt/i;size=2;jsessionid=1") == "pt,a)/i;size=2"


@pytest.mark.parametrize(
    ("url", "plain"),
    [
        ("a.pt/i.png?format=750w", "a.pt/i.png"),
        ("a.pt/v1/5e/?format=750w", "a.pt/v1/5e/"),
        ("a.pt/i.png?v=17&width=300&auto=format%2Ccompress", "a.pt/i.png?v=17"),
        ("a.pt/i_360x.png?v=17", "a.pt/i.png?v=17"),
        ("a.pt/i_%7Bwidth%7Dx.png", "a.pt/i.png"),
        ("a.pt/i.png?w={width}", "a.pt/i.png"),
        ("a.pt/media/AbC?format=jpg&name=small", "a.pt/media/AbC.jpg"),
        ("a.pt/scale?f=i.png&amp;w=900", "a.pt/scale?f=i.png&w=900"),
        ("a.pt/_next/image?url=%2Fmedia%2Fi.png&w=1080&q=75", "a.pt/media/i.png"),
        ("a.pt/timthumb.php?src=http://b.pt/i.png&h=90&zc=1", "b.pt/i.png"),
        ("a.pt/cdn-cgi/image/width=80,fit=crop/media/i.png", "a.pt/media/i.png"),
        ("i0.wp.com/b.pt/i.png?resize=300%2C200&ssl=1", "b.pt/i.png"),
        ("a.pt/image/fetch/w_300/http%3A%2F%2Fb.pt%2Fi.png", "b.pt/i.png"),
        ("a.pt/i.png", None),
        ("a.pt/map.png?zone=3", None),
        ("a.pt/map.png?q=lisboa", None),
        ("a.pt/chart.php?w=3", None),
        ("a.pt/banner_728x90.png", None),
        ("a.pt/card?src=/i.png&text=Hello", None),
    ],
)
def test_a_plain_address_has_no_sizes_and_no_resizer(url, plain):
    assert plain_url(f"http://{url}") == (plain and f"http://{plain}")
