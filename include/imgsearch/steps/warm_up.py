"""Loads the index files into memory and sends 50 queries, so that the first searcher waits for neither."""

import re
import shlex
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say, warn
from imgsearch.index import collections
from imgsearch.index.solr import Solr
from imgsearch.search.guard import Guards
from imgsearch.search.matching.ranking import HIT_FIELDS, by_score, head_size, ranking_named, text_parameters
from imgsearch.search.request.parameters import DEFAULT_LIMIT
from imgsearch.search.request.query import parse_query
from imgsearch.steps.run import Counters, Run, Step
from imgsearch.store.ledger import meta

QUERIES = 50
_AT_ONCE = 4
_TEXT_FIELDS = ("imgAlt", "imgTitle", "imgCaption", "pageTitle")
_PAGE_FIELDS = ",".join((*_TEXT_FIELDS, "imgSrc", "imgWidth", "collection", HIT_FIELDS, "score"))
_VMTOUCH_SECONDS = 3600


def has_work(run: Run) -> bool:
    return meta.INDEX_IS_COLD.get(run.store.ledger)


def work(run: Run) -> Counters:
    name = collections.current(run.solr(), run.settings)
    counters = warm(run, name) if name else {}
    with run.store.ledger.transaction() as change:
        meta.INDEX_IS_COLD.put(change, False)
    return counters


def warm(run: Run, collection: str) -> Counters:
    """Warms a Solr collection, which the alias need not name yet."""
    touched = sum(_touch(run, host, folder) for host, folder in _index_folders(run.solr(), collection))
    guard = Guards(run.store.ledger, run.settings).current()
    ranking = ranking_named(run.settings, None)
    queries = _queries(run.solr(), collection)

    def ask(number: int, query: str) -> None:
        text = text_parameters(ranking, parse_query(query).terms)
        parameters = by_score(text, head_size(ranking) or DEFAULT_LIMIT)
        run.solr().select(collection, {**parameters, "fl": _PAGE_FIELDS, "fq": guard.filters(safe=number % 5 > 0)})

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(ask, range(QUERIES), queries))
    return {"cores_touched": touched, "queries": len(queries)}


def _index_folders(solr: Solr, collection: str) -> list[tuple[str, str]]:
    """Returns the host and the index folder of each replica."""
    shards = solr.admin("CLUSTERSTATUS", collection=collection)["cluster"]["collections"][collection]["shards"]
    folders = []
    for replica in (replica for shard in shards.values() for replica in shard["replicas"].values()):
        try:
            node = _node(solr, replica["base_url"])
            status = node.call("admin/cores", {"core": replica["core"], "indexInfo": "false"})
        except UserError as error:
            warn(f"vmtouch was skipped for {replica['core']}: {error}")
            continue
        data = status["status"][replica["core"]]["dataDir"]
        folders.append((urlsplit(replica["base_url"]).hostname or "", data))
    return folders


def _node(solr: Solr, url: str) -> Solr:
    """Returns a client of one node. It has the cluster's credentials, which never go from HTTPS to plain HTTP."""
    cluster = urlsplit(solr.url)
    user, at, _ = cluster.netloc.rpartition("@")
    return Solr(url.replace("://", f"://{user}{at}", 1) if url.startswith(cluster.scheme) else url)


def _touch(run: Run, host: str, folder: str) -> bool:
    """Runs vmtouch on a folder, and says whether it did. A failure costs only speed, so the run goes on."""
    try:
        if run.settings.vmtouch_remote:
            words = shlex.split(run.settings.vmtouch_remote)
            command = [word.replace("{host}", host).replace("{path}", folder) for word in words]
        elif Path(folder).is_dir():
            command = [str(run.vmtouch()), "-q", "-t", "-m", "1024G", "-i", "tlog", folder]
        else:
            say(f"vmtouch was skipped: the index is on {host}. The setting vmtouch_remote runs it there.", "dim")
            return False
        subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL, timeout=_VMTOUCH_SECONDS)
    except (UserError, OSError, ValueError, subprocess.SubprocessError) as error:
        warn(f"vmtouch was skipped for {folder} on {host}: {error}")
        return False
    return True


def _queries(solr: Solr, collection: str) -> list[str]:
    """Returns common words of this index, alone and in pairs. The first images by digest are a fair sample."""
    sample = solr.select(collection, {"q": "*:*", "sort": "imgDigest asc", "rows": 200, "fl": ",".join(_TEXT_FIELDS)})
    texts = (str(text) for document in sample["response"]["docs"] for text in document.values())
    counts = Counter(word for text in texts for word in set(re.findall(r"[^\W\d_]{4,}", text.lower())))
    words = list(islice(cycle(word for word, _ in counts.most_common(QUERIES)), QUERIES))
    return [f"{word} {words[at - 1]}" if at % 2 else word for at, word in enumerate(words)]


DEFINITION = Step(
    "warm_up",
    __doc__,
    has_work,
    work,
    reads=("solr",),
    writes=(),
    redo=lambda change, _: meta.INDEX_IS_COLD.put(change, True),
    redo_means="warm the index again",
    shared=True,
)
