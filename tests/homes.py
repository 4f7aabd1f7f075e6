"""A home for a test, on the Spark session and the Solr that all tests share."""

import os
import secrets
import subprocess
import sys
from contextlib import suppress

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.index import collections
from imgsearch.index.solr import Solr
from imgsearch.operations.runs.context import open_run
from imgsearch.operations.runs.register import register
from imgsearch.search.export.exporter import Export
from imgsearch.search.results.links import Links
from imgsearch.search.service import Searcher
from imgsearch.steps import flow
from imgsearch.store.store import open_store


def placeless(rows):
    return [{name: row[name] for name in row if name not in ("rank", "archiveFile", "archiveOffset")} for row in rows]


class Home:
    def __init__(self, folder, solr_url, **settings):
        self._given = {"home": folder, "solr_url": solr_url, "solr_alias": f"t{secrets.token_hex(5)}"}
        self._given |= {"read_backoff_seconds": 0, "ocr": "off", **settings}
        self.settings = Settings(**self._given)
        self.solr_url, self.solr, self.store = solr_url, Solr(solr_url), open_store(self.settings)

    def configure(self, **settings):
        self._given |= settings
        self.settings = Settings(**self._given)

    @property
    def env(self):
        """For a command that runs in this home."""
        given = {f"IMGSEARCH_{name.upper()}": str(value) for name, value in self._given.items() if value is not None}
        return {**os.environ, **given}

    def command(self, *arguments, **env):
        command = [sys.executable, "-m", "imgsearch", *map(str, arguments)]
        return subprocess.run(command, env={**self.env, **env}, capture_output=True, text=True, timeout=900)

    def register(self, collection, *paths):
        register(self.settings, self.store, collection, [str(path) for path in paths])

    def ingest(self, collection, *paths, classify=False):
        """Returns the counters of the steps that had work."""
        self.register(collection, *paths)
        left_out = ("warm_up",) if classify else ("warm_up", "classify", "ocr")
        with open_run(self.settings, collection) as run:
            return flow.run_overlapped(run, [step for step in flow.STEPS if step not in left_out])

    def run(self, *steps, collection=""):
        with open_run(self.settings, collection) as run:
            return flow.run_steps(run, steps)

    def searcher(self):
        return Searcher(self.settings, self.store, self.solr)

    def export(self):
        """Without the columns that tell of how the archive files are cut, or of other images."""
        return placeless(Export(self.searcher(), {}, Links.of(self.settings), everything=True).rows())

    def documents(self):
        return {row["imgDigest"]: row for row in self.export()}

    def drop_index(self):
        with suppress(UserError):
            self.solr.admin("DELETEALIAS", name=self.settings.solr_alias)
        with suppress(UserError):
            for name in collections.owned(self.solr, self.settings):
                self.solr.admin("DELETE", name=name)
