import base64

import pytest

from imgsearch.pages.html import parse_page
from tests import warcs

BLURRED = f"data:image/png;base64,{base64.b64encode(warcs.picture(1)).decode()}"
EMPTY = "data:image/svg+xml,%3Csvg%20xmlns='http://www.w3.org/2000/svg'%20viewBox='0%200%20600%20600'%3E%3C/svg%3E"


@pytest.mark.parametrize(
    ("attributes", "found"),
    [
        (f'src="{BLURRED}" data-src="a.jpg"', ["a.jpg"]),
        (f'src="{BLURRED}" data-lazy-srcset="a.jpg 2x"', ["a.jpg"]),
        (f'src="{EMPTY}"', []),
        (f'src="{BLURRED}"', ["inline"]),
        (f'src="{BLURRED}" data-src=""', ["inline"]),
        (f"""src="{BLURRED}" onmouseover="this.src='a.jpg'" """, ["inline", "a.jpg"]),
    ],
    ids=range(6),
)
def test_a_stand_in_does_not_take_the_pictures_words(attributes, found):
    page = parse_page("http://a.example/", warcs.html(f"<img alt=Moinho {attributes}>"), None)
    assert [reference.href or "inline" for reference in page.references] == found
