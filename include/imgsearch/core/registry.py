"""A small file for each collection, so that Airflow can make the DAGs without asking a database."""

import json
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    name: str
    schedule: str | None = None  # cron, or a preset such as @daily


def entries(home: Path) -> list[Entry]:
    return [_read(file) for file in sorted((home / "collections").glob("*.json"))]


def entry(home: Path, name: str) -> Entry | None:
    file = _file(home, name)
    return _read(file) if file.exists() else None


def save(home: Path, saved: Entry) -> None:
    file = _file(home, saved.name)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps({"name": saved.name, "schedule": saved.schedule}))
    draft.replace(file)


def remove(home: Path, name: str) -> None:
    _file(home, name).unlink(missing_ok=True)


def _file(home: Path, name: str) -> Path:
    return home / "collections" / f"{name}.json"


def _read(file: Path) -> Entry:
    saved = json.loads(file.read_text())
    return Entry(saved["name"], saved["schedule"])
