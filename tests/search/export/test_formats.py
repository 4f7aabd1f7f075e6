import csv
import io
import json

from hypothesis import given
from hypothesis import strategies as st

from imgsearch.index.documents import EXPORT_FIELDS, exported
from imgsearch.search.export.formats import csv_of, json_lines

texts = st.text(st.sampled_from([*'=+-@;,"\t\r\n \u2028\x85', "a", "ç"]))


@given(texts)
def test_json_lines_keep_any_text_on_one_line(text):
    row = exported({"imgAlt": [text]})
    assert [json.loads(line) for line in b"".join(json_lines([row])).decode().splitlines()] == [row]


@given(texts)
def test_no_cell_is_a_formula_whichever_separator_is_assumed(text):
    content = b"".join(csv_of([exported({"pageTitle": text, "imgAlt": [text, "b"]})], EXPORT_FIELDS)).decode()
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(content, newline=""), delimiter=separator) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
    (row,) = csv.DictReader(io.StringIO(content, newline=""))
    assert row["pageTitle"].replace("'", "") == text
