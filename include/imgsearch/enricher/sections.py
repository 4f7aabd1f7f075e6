"""Long texts cut into sections."""

import re
from itertools import islice

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}][。！？、」』）]*|[^\s{_UNSPACED}]+")
_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'”’»)\]」』）]{0,3}$")


def cut(text: str, least: int, most: int) -> list[str]:
    """Sections of `least` to `most` words; only the last may be shorter. A `most` of 0 keeps the text whole."""
    sections = []
    start = 0
    while most and len(words := list(islice(_WORD.finditer(text, start), most + least + 1))) > most:
        count = max(range(max(least, 1), most + 1), key=lambda count: _merit(text, words, count, least))
        sections.append(text[start : words[count - 1].end()])
        start = words[count].start()
    return [*sections, text[start:]]


def _merit(text: str, words: list[re.Match[str]], count: int, least: int) -> tuple[bool, bool, bool, bool, int]:
    """Tells how good it is to cut after `count` words."""
    last = words[count - 1]
    following = words[count]
    paragraph = "\n" in text[last.end() : following.start()]
    punctuated = bool(_SENTENCE_END.search(last[0][-4:]))
    # After an abbreviation the sentence goes on in lower case.
    sentence = punctuated and not following[0][0].islower()
    # A bare paragraph end may follow a heading or a line of a PDF, so a sentence end counts for more.
    return paragraph or punctuated, len(words) - count >= least, sentence, paragraph, count
