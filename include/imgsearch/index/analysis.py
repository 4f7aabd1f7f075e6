"""The parts of the schema's analysers that follow from the setting `language`."""

from collections.abc import Iterable

from imgsearch.core import languages

# A compound is also indexed as each ending of 4 letters or more, after at least as many. That needs no dictionary.
_ENDINGS = r'name="patternCaptureGroup" pattern="(?&lt;=\p{L}{4})(?=(\p{L}{4,24})$)" preserve_original="true"'
_KEEPING = 'name="keywordRepeat"'


def placeholders(language: str | tuple[str, ...]) -> dict[bytes, str]:
    """With several languages a word is indexed and searched as itself and as each one's stem."""
    codes = {language} if isinstance(language, str) else set(language)
    before = [(_KEEPING, *filters) for code, filters in languages.BEFORE_FOLDING.items() if code in codes]
    after = [
        (*[_KEEPING] * (len(codes) > 1), *filters) for code, filters in languages.AFTER_FOLDING.items() if code in codes
    ]
    lower = 'name="turkishLowercase"' if "tr" in codes else 'name="lowercase"'
    return {
        b"@COMPOUNDS@": _xml([[_ENDINGS]] if codes & languages.COMPOUNDING else []),
        b"@EARLY_STEMMER@": _xml([[lower], *before] if before else []),
        b"@STEMMER@": _xml([*after, ['name="removeDuplicates"']]),
    }


def _xml(chains: Iterable[Iterable[str]]) -> str:
    return "".join(f"<filter {attributes}/>" for chain in chains for attributes in chain)
