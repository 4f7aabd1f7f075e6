"""Lists what a release offers to programs: each public name, with the arguments of functions, classes and methods.

git archive COMMIT include | tar -x -C FOLDER
PYTHONPATH=FOLDER/include python tools/public_names.py > tests/released/COMMIT.txt
"""

import ast
import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from typing import Any


def arguments(thing: Any) -> list[str]:
    """`=` marks one with a default, and `:` one that must be named."""
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": ":"}
    with suppress(ValueError, TypeError):
        parameters = inspect.signature(thing).parameters.values()
        return [
            marks.get(each.kind.name, "") + each.name + "=" * (each.default is not each.empty) for each in parameters
        ]
    return []


def _defined(body: list[ast.stmt]) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it is that of a function or class."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name, True
            methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
            yield from ((f"{node.name}.{each.name}", True) for each in methods if isinstance(node, ast.ClassDef))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((name.id, False) for each in targets for name in ast.walk(each) if isinstance(name, ast.Name))


def main() -> None:
    for found in pkgutil.walk_packages(importlib.import_module("imgsearch").__path__, "imgsearch."):
        if "._" not in found.name:
            for name, is_called in _defined(ast.parse(inspect.getsource(importlib.import_module(found.name))).body):
                if "._" not in f".{name}":
                    path = f"{found.name}:{name}"
                    print(path, *(arguments(pkgutil.resolve_name(path)) if is_called else ()))


if __name__ == "__main__":
    main()
