"""What the properties file sets. properties.py reads it, and docs/enricher.md describes each key."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from imgsearch.enricher.dates import DateRule
from imgsearch.enricher.document import COLLECTION_NAME, Rejected

NULL_JOB = "null"
SOLR = "SOLR"
ACI = "ACI"
MEGABYTE = 1 << 20


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Host:
    """An entry of `fetch.hosts`."""

    name: str  # may start with "*."
    port: int | None = None


@dataclass(frozen=True)
class Job:
    name: str
    engine: str = SOLR
    collection: str = ""
    result: str = ""
    strip_tags: Sequence[str] = ()
    key_content: bool = False
    drop_names: Sequence[str] = ()
    keep_names: Sequence[str] = ()
    least_words: int = 0
    format_field: str = ""
    default_format: str = ""
    language_field: str = ""
    supported_languages: Sequence[str] = ()
    fixed_language: str = ""
    dates: Mapping[str, DateRule] = field(default_factory=dict)
    filters: Sequence[str] = ()
    filter_options: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def collection_for(self, named: str) -> str:
        """Returns the job's own collection. Only `null`, and a job without one, go by the sender's name for it."""
        collection = (named or self.collection) if self.name == NULL_JOB else (self.collection or named)
        if not collection:
            raise Rejected(
                f"Job {self.name} has no db.name, so give #DREDBNAME in the stubidx or DREDbName in the URL."
            )
        if not COLLECTION_NAME.fullmatch(collection):
            raise Rejected(f"{collection[:80]!r} cannot name a collection. Use letters, digits, _, - and dots.")
        return collection


@dataclass(frozen=True)
class Config:
    folder: Path  # relative paths start here
    jobs: Mapping[str, Job] = field(default_factory=dict)  # by name in lower case
    idol_add: str = ""
    idol_status: str = ""
    idol_commit: str = "DRESYNC"
    idol_delete: str = "DREDELETEREF"
    user_agent: str = "imgsearch-enricher"
    solr_url: str = ""
    reserved_collection: str = ""  # the image index, where the enricher shares its Solr
    documents_per_upload: int = 5000
    least_section_words: int = 300
    most_section_words: int = 500
    language_sample: int = 8096
    roots: Sequence[Path] = ()
    hosts: Sequence[Host] = ()
    token: str = field(default="", repr=False)
    workers: int = field(default_factory=lambda: min(_cores(), 8))
    request_megabytes: int = 64
    document_megabytes: int = 200
    text_megabytes: int = 32
    memory_megabytes: int = 4096
    document_seconds: int = 120
    engine_seconds: int = 600
    engine_requests: int = 32

    def job(self, name: str) -> Job:
        try:
            return self.jobs[name.strip().lower() or NULL_JOB]
        except KeyError:
            known = ", ".join(job.name for job in self.jobs.values())
            raise Rejected(f"There is no job {name[:80]!r}. JobName can be: {known}.") from None
