"""What another package would add. conftest.py installs its entry points."""

import os
import signal
import time

from imgsearch.enricher import Extracted, FileType, Rejected


def label(document, options):
    if "refuse" in document.fields:
        raise Rejected("The label filter refuses this one.")
    document.fields["label"] = [f"{options['prefix']}\n{len(document.text.split())}"]


def _read(content):
    if content.name == "hang.note":
        time.sleep(600)
    if content.name == "crash.note":
        os.kill(os.getpid(), signal.SIGKILL)
    if content.name == "swell.note":
        bytearray(8 << 30)
    if content.name == "raise.note":
        raise KeyError("a bug")
    return Extracted(content.data.decode()[::-1], "A note")


NOTE = FileType("application/x-note", _read, suffixes=[".note"])
