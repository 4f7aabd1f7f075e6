"""On PYTHONPATH, this makes each process of an ingest crash on marked images, and kills the JVM during merge."""

import os
import signal
import sys
from contextlib import suppress
from functools import wraps
from importlib.machinery import PathFinder
from pathlib import Path


def probe(data):
    if data.endswith(b"crash in probe"):
        os.kill(os.getpid(), signal.SIGSEGV)


def render(data):
    if data.endswith(b"crash in render"):
        os.kill(os.getpid(), signal.SIGSEGV)
    if data.endswith(b"killed once"):
        with suppress(FileExistsError):
            Path(os.environ["IMGSEARCH_HOME"], "killed").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)


def merge_sightings(*_):
    import psutil

    psutil.Process().parent().parent().kill()  # the JVM starts a daemon, which forks the workers
    os._exit(1)


FAULTS = {
    "imgsearch.images.probe": probe,
    "imgsearch.images.thumbnail": render,
    "imgsearch.steps.merge._rules": merge_sightings,
}


class Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        if not (fault := FAULTS.get(name)):
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def exec_module(module):
            load(module)
            real = getattr(module, fault.__name__)
            setattr(module, fault.__name__, wraps(real)(lambda *given: fault(*given) or real(*given)))

        spec.loader.exec_module = exec_module
        return spec


sys.meta_path.insert(0, Finder)
