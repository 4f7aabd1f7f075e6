"""Running the real commands in a home of the benchmark's own."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.processes import Usage, measure
from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.services import programs
from imgsearch.services.solr import solr_url

IMGSEARCH = [sys.executable, "-m", "imgsearch"]


def settings_in(path: Path, **chosen: Any) -> Settings:
    return Settings(home=path, store_url=None, ledger_url=None, solr_url=None, **chosen)


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def env(self) -> dict[str, str]:
        """Without the settings that would point it at somebody's real store or Solr."""
        elsewhere = ("IMGSEARCH_SOLR_URL", "IMGSEARCH_STORE_URL", "IMGSEARCH_LEDGER_URL")
        kept = {name: value for name, value in os.environ.items() if name not in elsewhere}
        return kept | {"IMGSEARCH_HOME": str(self.path)}

    def measure(self, *arguments: object) -> Usage:
        return measure([*IMGSEARCH, *map(str, arguments)], self.env)

    def output(self, *arguments: str) -> bytes:
        return subprocess.run([*IMGSEARCH, *arguments], env=self.env, capture_output=True, check=True).stdout

    def steps(self, collection: str) -> dict[str, dict[str, Any]]:
        """The last run of each."""
        return json.loads(self.output("status", collection, "--json"))["collections"][0]["steps"]

    def index_bytes(self) -> int:
        """Of the newest Solr collection's segments. Its folder may also hold the files of a merge under way."""
        return sum(segment["sizeInBytes"] for segment in self.segments().values())

    def vector_bytes(self) -> int:
        """Returns how many of those bytes are the vectors and their graphs. Small segments keep all in one file."""
        total = documents = measured = 0
        for name, segment in self.segments().items():
            documents += segment["size"]
            if files := list(self._core().glob(f"data/index/{name}_*.ve[cmx]")):
                total += sum(file.stat().st_size for file in files)
                measured += segment["size"]
        return round(total * documents / max(1, measured))

    def segments(self) -> dict[str, dict[str, Any]]:
        return Solr(solr_url(settings_in(self.path))).call(f"{self._core().name}/admin/segments")["segments"]

    def _core(self) -> Path:
        return max(self.path.glob("solr/*/core.properties")).parent


@contextmanager
def home(path: Path) -> Iterator[Home]:
    try:
        yield Home(path)
    finally:
        Home(path).output("down")


@contextmanager
def in_memory(large: Home) -> Iterator[None]:
    """A virtual machine may take back the pages of files that lie idle. Locking them needs `ulimit -l`."""
    command = [programs.vmtouch(settings_in(large.path)), "-q", "-l", "-m", "1024G", "-i", "tlog", large.path / "solr"]
    with subprocess.Popen(command) as lock:
        try:
            yield
        finally:
            lock.terminate()
