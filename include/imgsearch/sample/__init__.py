"""Two small made-up collections, for `imgsearch demo` and the tests. tools/make_sample.py writes them."""

from pathlib import Path

COLLECTIONS: dict[str, Path] = {name: Path(__file__).parent / name for name in ("lisboa-2009", "science-2016")}
QUERIES: list[str] = ["torre de belem", "eleições", "rocket launch", "oceanário", "Eileen Colins"]
