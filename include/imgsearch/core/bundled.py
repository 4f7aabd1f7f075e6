"""Folders that stand at the top of a checkout and inside the package in a wheel."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).parents[1]


def bundled(name: Literal["solr", "dags", "plugins"]) -> Path:
    inside = _PACKAGE / "_bundled" / name
    return inside if inside.is_dir() else _PACKAGE.parents[1] / name
