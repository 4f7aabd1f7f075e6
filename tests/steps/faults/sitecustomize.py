"""On PYTHONPATH, this makes the decoders crash or kill when they meet a marked image."""

import os
import signal
import sys
from contextlib import suppress
from functools import wraps
from importlib.machinery import PathFinder
from pathlib import Path

import psutil


def probe(data):
    if data.endswith(b"crash in probe"):
        os.kill(os.getpid(), signal.SIGSEGV)
    if data.endswith(b"kill the JVM"):
        psutil.Process().parent().parent().kill()  # it starts a daemon, which forks the workers
        os._exit(1)


def render(data):
    if data.endswith(b"crash in render"):
        os.kill(os.getpid(), signal.SIGSEGV)
    if data.endswith(b"killed once"):
        with suppress(FileExistsError):
            Path(os.environ["KILLED"]).touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)


FAULTS = {"imgsearch.images.probe": probe, "imgsearch.images.thumbnail": render}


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
