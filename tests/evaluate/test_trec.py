import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsearch.core.errors import UserError
from imgsearch.evaluate import trec

DIGEST = "ab" * 32
QRELS = [["7", "0", DIGEST, "2"], ["7", "0", "eléctrico", "0"], ["q8", "0", "b", "1"]]
RUN = [["7", "Q0", DIGEST, "1", "12.5", "mine"], ["7", "Q0", "eléctrico", "2", "-3", "mine"]]
TOPICS = [["7", "eléctrico amarelo"], ["q8", "mona lisa"]]
FILES = {
    "qrels": (
        trec.read_qrels,
        QRELS,
        "topic iteration document grade",
        {"7": {DIGEST: 2, "eléctrico": 0}, "q8": {"b": 1}},
    ),
    "run": (trec.read_run, RUN, "topic iter doc rank score name", {"7": {DIGEST: 12.5, "eléctrico": -3}}),
    "topics": (trec.read_topics, TOPICS, "ID Query", dict(TOPICS)),
}


def joined(rows, between="\t", end="\n"):
    return "".join(between.join(row) + end for row in rows)


SAVED = {
    "tabs": lambda rows, _: joined(rows).encode(),
    "spaces": lambda rows, _: joined(rows, "   ", " \n").encode(),
    "notepad": lambda rows, _: joined(rows, end="\r\n").encode("utf-8-sig"),
    "powershell": lambda rows, _: joined(rows, end="\r\n").encode("utf-16"),
    "ansi": lambda rows, _: joined(rows).encode("cp1252"),
    "old mac": lambda rows, _: joined(rows, end="\r").rstrip().encode(),
    "joined files": lambda rows, _: b"".join(joined([row]).encode("utf-8-sig") for row in rows),
    "comments": lambda rows, _: ("# made in 2024\n\n" + joined(rows, end="\n \n")).encode(),
    "commas": lambda rows, _: (joined(rows, ",", ",,\n") + ",,,\n").encode(),
    "semicolons": lambda rows, _: joined(rows, ";").replace("12.5", "12,5").encode(),
    "quoted": lambda rows, _: joined([[f'"{cell}"' for cell in row] for row in rows], ",").encode(),
    "capital digest": lambda rows, _: joined(rows).replace(DIGEST, DIGEST.upper()).encode(),
    "title and header": lambda rows, header: ("My results\n\n" + joined([header.split(), *rows])).encode(),
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "given.txt"


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(file, kind, way):
    read, rows, header, expected = FILES[kind]
    file.write_bytes(SAVED[way](rows, header))
    assert read(file) == expected


@pytest.mark.parametrize(
    ("read", "text", "line", "cause"),
    [
        (trec.read_qrels, "1 0 a\n1 0 b 1", 1, "TOPIC 0 DOCUMENT GRADE"),
        (trec.read_qrels, "1 0 a 1\r\n\r\nsome words here too", 3, "TOPIC 0 DOCUMENT GRADE"),
        (trec.read_qrels, "1 a 0 1", 1, "TOPIC 0 DOCUMENT GRADE"),
        (trec.read_qrels, "1 Q0 a 1 9.5 mine", 1, "TOPIC 0 DOCUMENT GRADE"),
        (trec.read_qrels, "q Q0 a high", 1, "grade is 'high'"),
        (trec.read_qrels, "1 0 a 1.5", 1, "whole number"),
        (trec.read_qrels, "1 0 a 99999999999", 1, "whole number"),
        (trec.read_qrels, "1 0 a 1\n1 0 a 1\n1 0 a 2", 3, "already has the grade 1"),
        (trec.read_run, "1 Q0 a 1 nan mine", 1, "score is 'nan'"),
        (trec.read_run, "1 Q0 a 1 1e999 mine", 1, "score"),
        (trec.read_run, "1 Q0 a first 2 mine", 1, "rank"),
        (trec.read_run, "1 Q0 a 1 2 mine\n1 Q0 a 2 1 mine", 2, "twice"),
        (trec.read_run, "1 Q0 a 1 1,200 mine\n1 Q0 b 2 999 mine", 1, "decimals or thousands"),
        (trec.read_topics, "1\t\ta note", 1, "needs an id"),
        (trec.read_topics, "1;;a note", 1, "needs an id"),
        (trec.read_qrels, "1,0,,1", 1, "TOPIC 0 DOCUMENT GRADE"),
        (trec.read_topics, "1\tcat\n2\t", 2, "needs an id"),
        (trec.read_topics, "yellow tram\nmona lisa", 1, "needs an id"),
        (trec.read_topics, "1\tcat\n1\tdog", 2, "another query"),
        (trec.read_topics, "<top><num>1<title>cat</top>\n\n<top>\n<num>2</top>", 3, "needs an id"),
    ],
)
def test_a_malformed_line_is_named(file, read, text, line, cause):
    file.write_bytes(text.encode())
    with pytest.raises(UserError, match=f"given.txt, line {line}: .*{cause}"):
        read(file)


@pytest.mark.parametrize("read", [trec.read_qrels, trec.read_run, trec.read_topics])
def test_absent_empty_and_huge_files(file, read, monkeypatch):
    with pytest.raises(UserError, match="no file"):
        read(file)
    file.write_text("\n# nothing\n")
    with pytest.raises(UserError, match="holds no"):
        read(file)
    monkeypatch.setattr(trec, "MAX_BYTES", 5)
    with pytest.raises(UserError, match="larger"):
        read(file)


def test_topics_as_trec_and_the_search_page_write_them(file):
    file.write_text(
        '<top>\n<num> Number: 1\n<title> "black &amp; white"\n -cat\n<desc> Old photos\n</top>\n'
        "<TOP><NUM>b</NUM><TITLE>Topic: dog</TITLE></TOP>"
    )
    assert trec.read_topics(file) == {"1": '"black & white" -cat', "b": "dog"}


def test_a_phrase_keeps_its_quotes(file):
    file.write_text('1\t"mona lisa"\ta note\n2\t"""mona lisa"" louvre"\n3\tlisbon, 1998\n')
    assert trec.read_topics(file) == {"1": '"mona lisa"', "2": '"mona lisa" louvre', "3": "lisbon, 1998"}


_NAMES = st.text("abcé-_.019", min_size=1, max_size=5)


@given(st.dictionaries(_NAMES, st.dictionaries(_NAMES, st.integers(-999, 999), min_size=1), min_size=1))
def test_a_written_run_is_read_back(tmp_path, run):
    trec.write_run(tmp_path / "run", "mine", run)
    assert trec.read_run(tmp_path / "run") == run


@given(st.text('01Qa.,;" \t\n#-<top>', max_size=40))
def test_any_text_is_read_or_refused(file, text):
    file.write_text(text)
    for read in (trec.read_qrels, trec.read_run, trec.read_topics):
        try:
            assert read(file)
        except UserError as error:
            assert str(file) in str(error)
