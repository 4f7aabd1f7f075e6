"""Words are found in every script, whatever the setting `language`."""

import pytest

from imgsearch.core import languages
from imgsearch.core.errors import UserError
from imgsearch.index import collections
from tests.search.indexed import ensure_index, image, indexed

# An image's alt, queries that find it, and queries that must not.
CASES = [
    ("Το ΛΙΜΆΝΙ της Ρόδου", ["λιμανι", "ροδου", "ΤΗΣ"], []),
    ("Новогодняя ёлка в Москве́", ["елка", "ЁЛКА", "москве"], []),
    ("مَكْتَبَةٌ إِسْكَنْدَرِيَّة كبـــيرة", ["مكتبة", "اسكندريه", "كبيرة", "مکتبة"], []),
    ("יְרוּשָׁלַיִם בַּלַּיְלָה", ["ירושלים", "בלילה"], []),
    ("İSTANBUL Kapalıçarşı Straße Łódź Ærø", ["istanbul", "kapalicarsi", "strasse", "lodz", "aero"], []),
    ("Vịnh Hạ Long Đà Nẵng", ["vinh", '"da nang"'], []),
    ("부산에서 산책 2002년 KTX역", ["부산", "책", "2002", "ktx", "2002년", '"부산에서 산책"'], ["서산"]),
    ("ハロウィンパーティー", ["パーティー", "ﾊﾟｰﾃｨｰ", "ハ\u309aーティー", "ハロウィン"], ["バーティー"]),
    ("佐々木さんの黒猫2匹とiPhoneケース", ["猫", "佐々木", "黒猫2匹", "ＩＰＨＯＮＥ", "iPhoneケース"], ["猫黒"]),
    ("北京大学，图书馆", ["大学", "北京大学", '"大学 图书馆"'], ["学图"]),
    ("ทุ่งข้าวสีทอง", ["ข้าว"], ["ขาว"]),
    ("ប្រាសាទអង្គរវត្ត", ["អង្គរ"], []),
    ("ताज महल", ["महल"], ["महिला"]),
    ("Donau\u00addampfer ﬁsh Java™", ["donaudampfer", "fish", "java"], []),
]


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    with indexed(tmp_path_factory.mktemp("scripts"), solr_url, language="fr") as made:
        made.add(image(f"n{number}", alt) for number, (alt, _, _) in enumerate(CASES))
        yield made


@pytest.mark.parametrize("number", range(len(CASES)))
def test_a_word_is_found_however_it_is_typed(index, number):
    _, finding, missing = CASES[number]
    for spell in ("{}", "+{}"):
        assert [q for q in (*finding, *missing) if f"n{number}" in index.found(spell.format(q))] == finding


def test_a_solr_that_lacks_a_filter_is_told_the_module(index, monkeypatch):
    monkeypatch.setitem(languages.AFTER_FOLDING, "fr", ['name="ofAnAbsentModule"'])
    with pytest.raises(UserError, match="SOLR_MODULES=analysis-extras"):
        collections.create(index.solr, index.settings)


def test_three_languages_each_stem_and_split_their_words(tmp_path, solr_url):
    texts = {"da": "Alle skolerne", "de": "Gerhard Schröder und die Bundeskanzlerin", "en": "Painted houses"}
    found = {
        "skole": "da",
        "Schroeder": "de",
        "schroder": "de",
        "Kanzlerin": "de",
        '"die Bundeskanzlerin"': "de",
        "house": "en",
    }
    with indexed(tmp_path, solr_url, language="DA, de-AT, en") as made:
        made.add(image(name, text) for name, text in texts.items())
        assert {q: made.found(q) for q in found} == {q: [name] for q, name in found.items()}


def test_solr_has_the_analysers_of_every_language(tmp_path, solr_url):
    with indexed(tmp_path, solr_url) as made:
        every = made.settings.model_copy(update={"language": languages.CODES})
        assert made.solr.count(ensure_index(made.solr, every)) == 0
