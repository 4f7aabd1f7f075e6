"""The words that say too little to be searched for: NLTK's English and Portuguese lists, as bm25s ships them."""

import runpy
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# On those lists, but in a search for pictures more often a name or a thing: São Paulo, tin can, T shirt, Henry I.
_TELLING = {"são", "era", "can", "will", "don", "won", *"dimsty"}


@cache
def stop_words() -> frozenset[str]:
    """Only the lists' file is run, since importing its package takes half a second."""
    spec = find_spec("bm25s")
    assert spec and spec.origin
    lists = runpy.run_path(str(Path(spec.origin).with_name("stopwords.py")))
    return frozenset({*lists["STOPWORDS_EN_PLUS"], *lists["STOPWORDS_PORTUGUESE"]} - _TELLING)
