import pytest

from imgsearch.pages.scripts import parse_script


@pytest.mark.parametrize(
    ("script", "hrefs"),
    [
        ("""preload("a.gif",'/b c.JPG?v=2', `d.png`)""", ["a.gif", "/b c.JPG?v=2", "d.png"]),
        (r'{"a":"http:\/\/b.example\/a.jpg","b":"\u002Fb.png"}', ["http://b.example/a.jpg", "/b.png"]),
        (r'write("<img src=\"a.gif\"><img src=b.gif width=1>")', ["a.gif", "b.gif"]),
        ('e.style.background = "#fff url(a.png) no-repeat"', ["a.png"]),
        ('"/a.jpg 1x, /b.jpg 2x"', ["/a.jpg", "/b.jpg"]),
        ('name + ".png"; `${name}.png`; f("x"); if (types.png) {}; "a.js"', []),
    ],
)
def test_image_urls(script, hrefs):
    assert [found.href for found in parse_script("http://a.example/s.js", script.encode(), None).references] == hrefs
