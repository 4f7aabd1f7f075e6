from hypothesis import given
from hypothesis import strategies as st

from imgsearch.enricher.sections import cut


def test_a_paragraph_end_beats_a_later_sentence_end():
    assert cut("A b c.\n\nD e. F g h i j.", 3, 7) == ["A b c.", "D e. F g h i j."]


def test_a_sentence_end_beats_an_abbreviation():
    assert cut("A b c. D e.g. f g h i.", 3, 6) == ["A b c.", "D e.g. f g h i."]


def test_text_without_ends_is_cut_at_the_maximum():
    assert cut("a b c d e f g h i j", 2, 4) == ["a b c d", "e f g h", "i j"]


def test_a_short_tail_is_avoided():
    assert cut("A b c. D e. F g.", 3, 5) == ["A b c.", "D e. F g."]


def test_japanese_is_cut_without_spaces():
    assert cut("今日は晴れ。明日は雨です。", 3, 8) == ["今日は晴れ。", "明日は雨です。"]


def test_empty_text_and_no_maximum():
    assert cut("", 3, 5) == [""]
    assert cut("a b c", 0, 0) == ["a b c"]


@given(
    st.lists(st.sampled_from(["word ", "Word ", "end. ", "end.\n\n", "title\n\n"])),
    st.integers(0, 6),
    st.integers(1, 6),
)
def test_no_word_is_lost_and_sizes_hold(pieces, least, more):
    text = "".join(pieces).strip()
    sections = [section.split() for section in cut(text, least, least + more)]
    assert [word for section in sections for word in section] == text.split()
    assert all(len(section) <= least + more for section in sections)
    assert all(len(section) >= least for section in sections[:-1])
