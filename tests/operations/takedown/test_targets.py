from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.core.errors import UserError
from imgsearch.core.policy import Policy, Rule
from imgsearch.core.urls import surt_key
from imgsearch.core.wrapped import wrapped_host
from imgsearch.operations.takedown.access_lists import read_access_list
from imgsearch.operations.takedown.targets import rules_for

ACCESS_LIST = """\
pt,example)/private/open - {"access": "allow", "url": "http://example.pt/private/open"}
pt,example)/private - {"access": "block", "url": "http://example.pt/private"}
pt,example)/one### - {"access": "exclude"}
pt,example)/private - {"access": "allow", "user": "staff"}
org, - {"access": "block", "before": "2010"}
"""


def blocked(rules, *urls):
    return [not Policy(frozenset(rules)).shows_url(surt_key(url)) for url in urls]


@pytest.mark.parametrize(
    ("target", "covered", "spared"),
    [
        ("www.Example.pt", ["http://example.pt/a", "https://a.example.pt:8080/"], ["http://example.pt.com/"]),
        ("*.example.pt", ["http://a.example.pt/"], ["http://notexample.pt/"]),
        ("https://example.pt/a.jpg", ["http://www.example.pt/A.jpg"], ["http://example.pt/a.jpg2"]),
        ("http://example.pt/", ["http://example.pt"], ["http://example.pt/a"]),
        ("example.pt/fotos/*", ["http://example.pt/fotos/a", "http://example.pt/fotos/"], ["http://example.pt/fotos2"]),
        ("example.pt/fotos*", ["http://example.pt/fotos2"], ["http://example.pt/foto"]),
        ("http://example.pt/*", ["http://example.pt/", "http://example.pt/a"], ["http://a.example.pt/"]),
        ("https://wayback.example/web/20090601120000im_/http://a.pt/b.jpg", ["http://a.pt/b.jpg"], ["http://a.pt/"]),
        ("example.pt/São/*", ["http://example.pt/S%C3%A3o/a"], ["http://example.pt/Sao/a"]),
    ],
)
def test_what_a_target_covers(target, covered, spared):
    assert all(blocked(rules_for(target), *covered))
    assert not any(blocked(rules_for(target), *spared))


@pytest.mark.parametrize(
    "spell",
    [
        *(f"{wrapper}:{{}}".format for wrapper in ("urn:view", "urn:fullPageFinal", "Screenshot", "youtube-dl:00001")),
        lambda url: f"urn:X-wpull:snapshot?url={quote(url, safe='')}",
        lambda url: f"urn:X-wpull:snapshot?url={url.replace('&', '%26')}",
        lambda url: f"thumbnail:{url.partition('://')[2]}",
    ],
)
@pytest.mark.parametrize("target", ["example.pt", "example.pt/fotos/*", "http://example.pt/fotos/S%C3%A3o?a=1&b=2"])
def test_a_block_covers_the_uris_that_wrap_its_urls(spell, target):
    uris = [spell(f"https://www.{host}/fotos/São?b=2&a=1#top") for host in ("example.pt", "example.pt.com")]
    assert blocked(rules_for(target), *uris) == [True, False]
    assert wrapped_host(uris[0]) == "www.example.pt"


@pytest.mark.parametrize(
    "uri", ["urn:uuid:7f3a", "cid:part1@mail.example", "file:///a/b.png", "urn:view:http://a.pt/x"]
)
def test_a_uri_without_a_host_is_a_target(uri):
    assert blocked(rules_for(uri), uri, f"{uri}2", "http://a.pt/x") == [True, False, False]
    assert blocked(rules_for(f"{uri[:-2]}*"), uri, "http://a.pt/x") == [True, False]


def test_a_list_that_allows_one_site_allows_its_screenshots():
    rules = [Rule("prefix", ""), Rule("prefix", "pt,a)/", allow=True)]
    assert blocked(rules, "urn:view:http://a.pt/", "urn:view:http://b.pt/", "urn:uuid:1") == [False, True, True]


def test_digests_and_forced_kinds():
    assert rules_for(f" SHA256:{'AB' * 32} ") == [Rule("digest", "ab" * 32)]
    assert rules_for("http://example.pt/a", "host") == [Rule("host", "pt,example")]


@pytest.mark.parametrize("target", ["ab" * 31, "photo.jpg", "*", "two words", "/a/b", "http://*.example.pt/a"])
def test_a_doubtful_target_is_refused(target):
    with pytest.raises(UserError):
        rules_for(target)


@given(st.lists(st.text("abZ9é-_ %", min_size=1, max_size=5), min_size=1, max_size=3))
def test_a_url_and_its_folder_always_cover_it(segments):
    folder = "http://example.pt/" + "".join(f"{segment}/" for segment in segments)
    assert blocked(rules_for(f"{folder}x"), f"{folder}x") == blocked(rules_for(f"{folder}*"), f"{folder}x") == [True]


@pytest.mark.parametrize(
    "content",
    [
        ACCESS_LIST.encode(),
        ("\n" + ACCESS_LIST).replace("\n", "\r\n").encode("utf-8-sig"),
        ACCESS_LIST.upper().encode("utf-16"),
    ],
)
def test_an_access_list(tmp_path, content):
    (path := tmp_path / "list.aclj").write_bytes(content)
    listed = read_access_list(path)
    urls = [f"http://example.pt/{name}" for name in ("private/a", "private/open/a", "one", "one/more")]
    assert blocked(listed.rules, *urls, "http://a.org/") == [True, False, True, False, True]
    assert len(listed.warnings) == 2


@pytest.mark.parametrize(
    ("key", "covered", "spared"),
    [
        ("pt,a,www)/x", ["www.a.pt/x", "a.pt/x1"], ["b.a.pt/x"]),
        ("pt,a,www2:8080)/", ["www2.a.pt:8080/x"], ["a.pt/x"]),
        ("pt,a,www", ["www.a.pt/x"], ["b.a.pt/x"]),
        ("pt,a:80)/x", ["a.pt/x"], ["a.pt:8080/x"]),
        ("(pt,a,)/x", ["a.pt/x"], ["b.a.pt/x"]),
        ("pt,a)/fotos/*", ["a.pt/fotos/1"], ["a.pt/fotos2", "a.pt/fotos"]),
        ("pt,a)/fotos*", ["a.pt/fotos2"], ["a.pt/foto"]),
        ("pt,a)/*", ["a.pt/", "a.pt/x"], ["b.a.pt/"]),
        ("pt,a,*", ["b.a.pt/"], ["ab.pt/"]),
        ("*", ["a.pt/", "b.org/"], []),
        ("pt,a)/belém", ["a.pt/bel%C3%A9m/1", "a.pt/Belém"], ["a.pt/belem"]),
        ("pt,a)/Évora/", ["a.pt/%C3%89vora/1"], ["a.pt/Évora2"]),
        ("pt,a)/Bel%C3%A9m###", ["a.pt/belém"], ["a.pt/belém/1"]),
        ("pt,belém)/", ["xn--belm-dpa.pt/x"], ["belem.pt/x"]),
        ("pt,belém,", ["a.belém.pt/x"], ["a.belem.pt/x"]),
        ("pt,a)/fotos/###", ["a.pt/fotos/"], ["a.pt/fotos/1"]),
        ("pt,a)###", ["a.pt/"], ["a.pt/x"]),
        ("pt,a)/x?b=2&a=1###", ["a.pt/x?a=1&b=2"], ["a.pt/x?a=1"]),
        ("pt,a)/x?", ["a.pt/x?a=1"], ["a.pt/x1"]),
        ("pt,a)/%7Eana/.", ["a.pt/~ana/.secret"], ["a.pt/~ana/open"]),
        ("1,0,0,127:8080)/", ["127.0.0.1:8080/x"], ["127.0.0.1/x"]),
        ("urn:uuid:*", ["urn:uuid:1"], ["a.pt/"]),
    ],
)
def test_a_key_matches_what_it_means(tmp_path, key, covered, spared):
    (path := tmp_path / "list.aclj").write_text(f'{key} - {{"access": "block"}}', encoding="utf-8")
    assert blocked(read_access_list(path).rules, *covered, *spared) == [True] * len(covered) + [False] * len(spared)


BAD_KEYS = ["http://a.pt/", "a.pt/x", "a.pt)/x", "www,a,pt)/", "pt,a/x", "pt,a)x", "pt,*)/", "pt,a)/*.jpg", "pt,,a)/"]
BAD_KEYS += ["pt,a###", "pt,a)/x#top", "pt,a)/my file.jpg", "*.a.pt"]


@pytest.mark.parametrize(
    "line",
    ["nonsense", 'a)/ - {"access": "maybe"}', "a)/ - {", *(f'{key} - {{"access": "block"}}' for key in BAD_KEYS)],
)
def test_a_bad_line_is_named(tmp_path, line):
    (path := tmp_path / "list.aclj").write_text(ACCESS_LIST + line)
    with pytest.raises(UserError, match=r"list\.aclj, line 6"):
        read_access_list(path)


@pytest.mark.parametrize("rule", ["pt,a)/i.png", "pt,a)/i.png;jsessionid=0a"])
@pytest.mark.parametrize("capture", ["pt,a)/i.png", "pt,a)/i.png;jsessionid=0a", "pt,a)/i.png;jsessionid=1b"])
def test_stored_keys_with_a_session_still_meet_their_blocks(rule, capture):
    policy = Policy(frozenset([Rule("url", rule)]))
    assert (policy.shows_url(capture), policy.shows_url("pt,a)/i.png2")) == (False, True)
