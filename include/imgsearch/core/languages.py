"""The languages that Solr can analyse, with the filters that reduce their words to stems."""

Filters = tuple[str, ...]  # each the attributes of a <filter>


def _snowball(language: str) -> str:
    return f'name="snowballPorter" language="{language}"'


def _named(*names: str) -> Filters:
    return tuple(f'name="{name}"' for name in names)


# These work on words without accents, so a word that is typed without them gets the same stem. They come in this order:
# the last two also change what other languages' stemmers need.
AFTER_FOLDING: dict[str, Filters] = {
    "en": _named("kStem"),
    "es": _named("spanishLightStem"),
    "fr": _named("elision", "frenchLightStem"),
    "it": _named("italianLightStem"),
    "nl": (_snowball("Dutch"),),
    "de": _named("germanNormalization", "germanLightStem"),
    # Lucene's stemmer knows the plurals in -ões, -ães and -óis only with their accents.
    "pt": (
        'name="patternReplace" pattern="(?&lt;=..)(oes|aes|aos)$" replacement="ao"',
        'name="patternReplace" pattern="(?&lt;=...)ois$" replacement="ol"',
        'name="portugueseLightStem"',
    ),
}

# These need the accents, so the word itself is kept beside its stem.
BEFORE_FOLDING: dict[str, Filters] = {
    **{
        code: (_snowball(name),)
        for code, name in (
            *(("da", "Danish"), ("et", "Estonian"), ("eu", "Basque"), ("fi", "Finnish"), ("hu", "Hungarian")),
            *(("hy", "Armenian"), ("lt", "Lithuanian"), ("ne", "Nepali"), ("no", "Norwegian"), ("ro", "Romanian")),
            *(("ru", "Russian"), ("sr", "Serbian"), ("sv", "Swedish"), ("ta", "Tamil"), ("yi", "Yiddish")),
        )
    },
    "ar": _named("arabicNormalization", "arabicStem"),
    "bg": _named("bulgarianStem"),
    "bn": _named("indicNormalization", "bengaliNormalization", "bengaliStem"),
    "ca": ('name="elision"', _snowball("Catalan")),
    "ckb": _named("soraniNormalization", "soraniStem"),
    "cs": _named("czechStem"),
    "el": _named("greekLowercase", "greekStem"),
    "fa": _named("persianStem"),
    "ga": (_snowball("Irish"),),
    "gl": _named("galicianStem"),
    "hi": _named("indicNormalization", "hindiNormalization", "hindiStem"),
    "id": _named("indonesianStem"),
    "lv": _named("latvianStem"),
    "pl": _named("stempelPolishStem"),
    "te": _named("indicNormalization", "teluguNormalization", "teluguStem"),
    "tr": ('name="apostrophe"', _snowball("Turkish")),
    "uk": ('name="morfologik" dictionary="ua/net/nlp/ukrainian.dict"',),
}

# Every index matches the first four inside their runs of letters.
UNSTEMMED = ("ja", "ko", "th", "zh", "none")
COMPOUNDING = {"da", "de", "fi", "nl", "no", "sv"}
MOST = 3

CODES = tuple(sorted([*AFTER_FOLDING, *BEFORE_FOLDING, *UNSTEMMED]))
_SPELLINGS = {"nb": "no", "nn": "no", "cz": "cs"}


def parsed(typed: object) -> str | tuple[str, ...]:
    """Reads one code, or several. A region, as in `pt-BR`, makes no difference."""
    words = ",".join(map(str, typed)) if isinstance(typed, list | tuple) else str(typed)
    codes = [
        word.partition("-")[0].partition("_")[0] for word in words.lower().replace(",", " ").replace(";", " ").split()
    ]
    codes = list(dict.fromkeys(_SPELLINGS.get(code, code) for code in codes))
    if not 1 <= len(codes) <= MOST or not {*codes} <= {*CODES}:
        raise ValueError(f"give up to {MOST} of {', '.join(CODES)}")
    return codes[0] if len(codes) == 1 else tuple(codes)
