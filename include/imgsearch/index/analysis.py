"""The parts of the schema's analysers that several share, or that follow from the setting `language`."""

from collections.abc import Iterable

from imgsearch.core import languages

# The tokenizer drops a tag's #, so a letter that no word starts with takes its place until the tag has been split.
_TAG = "&#x2C9;"
_TAG_OF_WORDS = r"#(?=\p{L}+(?:\p{Ll}\p{Lu}|\p{Lu}\p{Ll}|\d))"
_WORD_BREAKS = (
    '<charFilter name="patternReplace" pattern="_" replacement=" "/>'
    f'<charFilter name="patternReplace" pattern="{_TAG_OF_WORDS}" replacement=" {_TAG}"/>'
)
# The parts of a word stand at its place, so a phrase still matches. One pattern that is tried only at the word's start
# finds them all, since it runs on every word of every document. A word gives up to eight parts.
_AFTER_ELISION = r"(?=(?:\p{L}{1,7}['’](\p{L}{3,})|[dlDL]['’](\p{L}{2})$)?)"  # d'Alvorada
_AFTER_WWW = r"(?=(?:www\d*\.(.+\..+))?)"
_IN_TAG = r"(\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\d+)?" * 8  # #ClimaExtremo2016
_BETWEEN_DOTS = r"(?:(?:(\p{L}[\p{L}\p{M}\d]+)|[^.:]*)(?:[.:]|$))?" * 8  # www.sapo.pt
_WORD_PARTS = rf"^(?=[^'’.:{_TAG}]*+.){_AFTER_ELISION}{_AFTER_WWW}(?:{_TAG}{_IN_TAG}|{_BETWEEN_DOTS})"
# A compound is also indexed as each ending of 4 letters or more, after at least as many. That needs no dictionary.
_ENDINGS = r'name="patternCaptureGroup" pattern="(?&lt;=\p{L}{4})(?=(\p{L}{4,24})$)" preserve_original="true"'
_KEEP_WORD = 'name="keywordRepeat"'


def placeholders(language: str | tuple[str, ...]) -> dict[bytes, str]:
    """Returns the XML for each placeholder. With several languages a word stands as itself and as each one's stem."""
    codes = {language} if isinstance(language, str) else set(language)
    early = []
    for code, filters in languages.BEFORE_FOLDING.items():
        if code in codes:
            early += [_KEEP_WORD, *filters]
    late: list[str] = []
    for code, filters in languages.AFTER_FOLDING.items():
        if code in codes:
            late += [_KEEP_WORD, *filters] if len(codes) > 1 else filters
    lower_case = 'name="turkishLowercase"' if "tr" in codes else 'name="lowercase"'
    parts = f'name="patternCaptureGroup" pattern="{_WORD_PARTS}" preserve_original="true"'
    return {
        b"@WORD_BREAKS@": _WORD_BREAKS,
        b"@WORD_PARTS@": _xml([parts, f'name="patternReplace" pattern="^{_TAG}" replacement=""']),
        b"@COMPOUNDS@": _xml([_ENDINGS] if codes & languages.COMPOUNDING else []),
        b"@EARLY_STEMMER@": _xml([lower_case, *early] if early else []),
        b"@STEMMER@": _xml([*late, 'name="removeDuplicates"']),
    }


def _xml(filters: Iterable[str]) -> str:
    return "".join(f"<filter {attributes}/>" for attributes in filters)
