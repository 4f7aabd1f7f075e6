"""The names that releases had, where they are now. An old one is looked up when it is asked for, and not before.

tests/released/ lists what must stay importable. A name that starts with an underscore never needs an entry.
"""

import sys
from functools import partial, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import FunctionType, ModuleType
from typing import Any

# For each old module, its names that have gone from it. "*" is the module that has all the others.
_MOVED = {
    "archive.members": {"GZIP_MAGIC": "archive.compression:GZIP_MAGIC"},
    "cli.context": {"*": "operations.context", "is_brief": "operations.context:is_small_job"},
    "cli.step": {"*": "operations.tasks"},
    "search.originals": {"*": "archive.originals"},
    "steps.backfill": {"*": "operations.backfill"},
    "steps.classify": {"CURRENT_MODEL": "store.meta:CURRENT_MODEL", "CURRENT_VECTORS": "store.meta:CURRENT_VECTORS"},
    "steps.cleanup": {"*": "operations.clean"},
    "steps.close_pairs": {"*": "steps.group._pairs"},
    "steps.closest": {"*": "steps.dedup._closest"},
    "steps.compaction": {"*": "operations.compaction", "fold_documents": "operations.compaction:compact_documents"},
    "steps.drift": {"*": "operations.verify._drift"},
    "steps.extract_file": {"*": "steps.extract._task", "Stretch": "steps.extract._task:Split"},
    "steps.frames": {"*": "spark.frames", "rows_of": "store.parquet:rows_of"},
    "steps.index": {
        "State": "store.meta:IndexState",
        "STATE": "store.meta:INDEX",
        "COLD": "store.meta:INDEX_IS_COLD",
        "PREVIOUS": "store.meta:PREVIOUS_INDEX",
        "TWIN": "store.meta:PREVIOUS_IS_TWIN",
    },
    "steps.index_rows": {"*": "steps.index.rows", "Indexable.rows": "rows", "Indexable.spans": "digest_ranges"},
    "steps.inspection": {"*": "operations.inspection"},
    "steps.interpret": {"*": "archive.interpret"},
    "steps.merge_rules": {"*": "steps.merge._rules", "shown_under": "_released:_shown_under"},
    "steps.merge_task": {"*": "steps.merge._task", "merge_spans": "steps.merge._task:merge_ranges"},
    "steps.near_duplicates": {"*": "steps.group"},
    "steps.purge": {"*": "operations.withdraw._purge"},
    "steps.reach": {"*": "steps.dedup._affected_pages"},
    "steps.rebase": {"*": "steps.dedup._rebase"},
    "steps.rebuild": {"*": "operations.rebuild"},
    "steps.register": {"*": "operations.register"},
    "steps.repair": {"*": "operations.verify._repair"},
    "steps.retries": {"*": "archive.retries"},
    "steps.revisits": {"*": "steps.dedup._revisits"},
    "steps.session": {"*": "spark.session"},
    "steps.sighting_changes": {"*": "steps.dedup._changes"},
    "steps.sightings": {"*": "steps.dedup._sightings"},
    "steps.sources": {"*": "archive.discovery"},
    "steps.stretches": {"*": "steps.extract._splits"},
    "steps.thumbnail_task": {"*": "steps.thumbnail._task"},
    "steps.verify": {"*": "operations.verify"},
    "steps.withdraw": {"*": "operations.withdraw"},
    "steps.worker_daemon": {"*": "spark.worker_daemon"},
    "store.ledger": {name: f"store.meta:{name}" for name in ("read", "put", "CREATED")},
    "store.parquet": {
        "Span": "store.parquet:DigestRange",
        "spans": "store.parquet:digest_ranges",
        "within": "store.parquet:in_range",
    },
    "store.takedown": {
        name: f"store.meta:{name}" for name in ("MERGED_POLICY", "INDEXED_POLICY", "INDEXED_VERDICTS", "INDEXED_AT")
    },
}
# What the functions above called their arguments.
_OLD_ARGUMENTS = {
    "candidates": "offers",
    "digest_range": "span",
    "digest_ranges": "spans",
    "lookups": "askers",
    "small_job": "brief",
    "split": "stretch",
    "splits": "stretches",
    "staged": "aside",
}


class _Finder:
    """Gives each module of the table a `__getattr__`, and makes up those that have no file any more."""

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        if not name.startswith("imgsearch.") or name.removeprefix("imgsearch.") not in _MOVED:
            return None
        spec: Any = PathFinder.find_spec(name, path) or ModuleSpec(name, self)  # type: ignore[arg-type]
        spec.loader.create_module = self.create_module
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = partial(_look_up, module)
        if spec.loader is self:
            vars(module)["__dir__"] = lambda: module.__all__
        return module

    def exec_module(self, module: ModuleType) -> None:
        """A renamed method gets its old name back, for the program that asked for the old module."""
        for old, new in _MOVED[module.__name__.removeprefix("imgsearch.")].items():
            if "." in old:
                owner = getattr(module, old.partition(".")[0])
                setattr(owner, old.partition(".")[2], _with_old_arguments(getattr(owner, new)))


def _look_up(module: ModuleType, name: str) -> Any:
    moved = _MOVED.get(module.__name__.removeprefix("imgsearch."), {})
    if name == "__all__" and "*" in moved:
        names = {*vars(import_module(f"imgsearch.{moved['*']}")), *moved}
        return sorted(each for each in names if each.isidentifier() and not each.startswith("_"))
    if name.startswith("__") or not (name in moved or "*" in moved):
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    place, _, attribute = (moved.get(name) or f"{moved['*']}:{name}").partition(":")
    found = getattr(import_module(f"imgsearch.{place}"), attribute)
    return _with_old_arguments(found) if isinstance(found, FunctionType) else found


def _with_old_arguments(function: Any) -> Any:
    import inspect

    signature = inspect.signature(function)
    if not (renamed := {_OLD_ARGUMENTS[name]: name for name in signature.parameters if name in _OLD_ARGUMENTS}):
        return function

    @wraps(function)
    def released(*arguments: Any, **named: Any) -> Any:
        return function(*arguments, **{renamed.get(name, name): value for name, value in named.items()})

    parameters = (each.replace(name=_OLD_ARGUMENTS.get(name, name)) for name, each in signature.parameters.items())
    vars(released)["__signature__"] = signature.replace(parameters=list(parameters))
    return released


def _shown_under(policy: Any, sightings: Any) -> Any:
    return policy.shows(sightings)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
