"""doctor: whether this machine can do what the settings ask. It installs, downloads and starts nothing."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from rich.filesize import decimal

from imgsearch.core.child import Child
from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.index import collections
from imgsearch.models import folder, hub, nsfwjs, runtime
from imgsearch.services import programs, solr
from imgsearch.store.files.folder import new_path
from imgsearch.store.files.tables import STORED
from imgsearch.store.ledger import catalog, indexes, meta, parts
from imgsearch.store.store import open_store

_LEAST_JAVA = 21
_LEAST_FREE_BYTES = 2 * 10**9
_FILES_TRIED = 200


def findings(settings: Settings) -> Iterator[tuple[str, bool, str]]:
    """Yields each part's name, whether it is sound, and how it stands or what to do."""
    checks: dict[str, Callable[[Settings], str]] = {"Java": _java, "Solr": _solr, "ledger": _ledger, "store": _store}
    for name, check in (checks | {"model": _model, "GPU": _gpu, "disk": _disk}).items():
        try:
            yield name, True, check(settings)
        except UserError as error:
            yield name, False, str(error)
        except (OSError, subprocess.SubprocessError) as error:
            yield name, False, f"{error}. Check its setting, and this user's rights to it."


def _only_serves() -> bool:
    return not find_spec("pyspark")


def _java(settings: Settings) -> str:
    if _only_serves():
        return "not needed, since this installation only serves"
    if not settings.java_home and not programs.is_installed(settings, "java-21"):
        return "not installed yet. The first ingest fetches it from conda-forge, or set java_home"
    java = programs.java_home(settings) / "bin" / "java"
    reply = subprocess.run([java, "-version"], capture_output=True, text=True, timeout=60).stderr
    if int((re.findall(r'version "(\d+)', reply) or [0])[0]) < _LEAST_JAVA:
        raise UserError(f"{java} is not Java {_LEAST_JAVA} or later. Unset java_home, and imgsearch installs its own.")
    return reply.partition("\n")[0]


def _solr(settings: Settings) -> str:
    if (client := solr.if_running(settings)) is None:
        if _only_serves():
            raise UserError("This installation has no Solr of its own. Set solr_url.")
        return "the home's own is not running. Any command that needs it starts it"
    name = collections.current(client, settings)
    ledger = open_store(settings).ledger
    if name:
        indexes.refuse_foreign(ledger, name)
    state = meta.INDEX.get(ledger)
    count = client.count(name) if name else 0
    if state and (state.collection != name or state.count not in (None, count)):
        raise UserError(
            f"It has {count:,} documents, and the ledger expects {state.count or 0:,}. Run `imgsearch verify`."
        )
    return f"{name} has {count:,} documents" if name else "it answers, and has no index yet"


def _ledger(settings: Settings) -> str:
    ledger = open_store(settings).ledger
    with ledger.transaction():
        return f"{len(catalog.collections(ledger)):,} collections, format {meta.LEDGER_FORMAT.get(ledger)}"


def _store(settings: Settings) -> str:
    store = open_store(settings)
    sizes = {part.path: part.size for part in parts.live(store.ledger, *STORED)}
    for path in list(sizes)[:: 1 + len(sizes) // _FILES_TRIED]:
        if not store.folder.fs.exists(store.folder.at(path)):
            raise UserError(
                f"{store.folder.at(path)} is lost. Mount the store, check store_url, or run `imgsearch verify`."
            )
    if not _only_serves():
        with store.folder.create(probe := new_path("touched", ".parquet")):
            pass
        store.folder.delete(probe)
    return f"{len(sizes):,} files, {decimal(sum(sizes.values()))}"


def _model(settings: Settings) -> str:
    states = []
    if settings.model_dir:
        states.append(f"GantMan's, in {folder.find_model(settings.model_dir).path}")
    elif not _only_serves():
        is_here = nsfwjs.is_here(settings.cache_dir)
        states.append("GantMan's" if is_here else "GantMan's is not downloaded yet. Its first use fetches 25 MB")
    if settings.vectors == "on" or not settings.model_dir:
        states.append(_siglip(settings))
    return "; ".join(states)


def _siglip(settings: Settings) -> str:
    must_be_here = _only_serves() and settings.vectors != "off"
    if not hub.is_here(settings.hub_model):
        if must_be_here:
            raise UserError(
                f'{settings.hub_model} is not here. Copy the caches of a full installation, or set vectors = "off".'
            )
        return f"{settings.hub_model} is not downloaded yet. Its first use fetches 1.5 GB"
    recipe = hub.fetch(settings.hub_model).recipe("text", fast=settings.precision == "fast")
    if must_be_here:
        runtime.load_network(recipe, settings.cache_dir)
    return settings.hub_model


def _gpu(settings: Settings) -> str:
    cards = runtime.cards()
    for card in cards:
        try:
            with closing(Child(quiet=True, CUDA_VISIBLE_DEVICES=card)) as child:
                child.call(runtime.try_one_batch)
        except (UserError, RuntimeError) as error:
            raise UserError(
                f"Card {card} cannot run a model: {str(error)[:300]} If no worker holds it in exclusive mode, "
                f"run: {runtime.INSTALL_CUDA}"
            ) from error
    if cards:
        return f"{len(cards)} for classify, and each has run a batch"
    if runtime.has_driver() and not _only_serves():
        raise UserError(f"There is a card, but Keras cannot use it. For NVIDIA, run: {runtime.INSTALL_CUDA}")
    return "none, so classify uses the CPU. A card, or `imgsearch classify` on more machines, is faster"


def _disk(settings: Settings) -> str:
    places = {settings.home, settings.cache_dir, *([Path(settings.store)] if "://" not in settings.store else [])}
    free = {place: shutil.disk_usage(next(filter(Path.exists, [place, *place.parents]))).free for place in places}
    fullest = min(sorted(free), key=free.__getitem__)
    if free[fullest] < _LEAST_FREE_BYTES:
        raise UserError(
            f"Only {decimal(free[fullest])} are free for {fullest}. Run `imgsearch clean --now`, or make room."
        )
    return f"{decimal(free[fullest])} free for {fullest}"
