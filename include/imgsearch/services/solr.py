"""This home's own SolrCloud: one node with its embedded ZooKeeper, on loopback."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
from filelock import FileLock

from imgsearch.core import java
from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.services import processes, programs

NAME = "solr"
_ZOOKEEPER_OFFSET = 1000
_MODULES = "-Dsolr.modules=analysis-extras"  # ICU


def solr_url(settings: Settings) -> str:
    """Returns the address of a ready Solr: the one in the settings, or this home's own, started if need be."""
    if settings.solr_url:
        return Solr(settings.solr_url).url
    solr = Solr(start(settings))
    processes.wait_until(settings.home, NAME, lambda: _ready(solr, settings.home / "solr"))
    return solr.url


def if_running(settings: Settings) -> Solr | None:
    """Returns a client that does not wait long, and starts no Solr."""
    if not (settings.solr_url or processes.running(settings.home, NAME)):
        return None
    return Solr(settings.solr_url or f"http://127.0.0.1:{processes.saved_port(settings.home, NAME)}/solr", timeout=10)


def start(settings: Settings) -> str:
    """Starts this home's Solr unless it runs, and returns its address without waiting for it."""
    if not find_spec("rattler") and not (settings.java_home and settings.solr_install):
        raise UserError("This installation only serves, and has no Solr of its own. Set solr_url.")
    home = settings.home
    (home / "run").mkdir(parents=True, exist_ok=True)
    with FileLock(home / "run" / "solr.lock"):
        with suppress(psutil.Error):
            if (running := processes.running(home, NAME)) and (words := running.cmdline()) and _MODULES not in words:
                processes.stop(home, NAME)  # an earlier release started it
        if not processes.running(home, NAME):
            install = programs.solr_install(settings)
            port = processes.claim_port(home, NAME, also=[_ZOOKEEPER_OFFSET])
            (home / "solr").mkdir(exist_ok=True)
            command = node_command(settings, home / "solr", port)
            say(f"Starting Solr on port {port}. `imgsearch down` stops it.", "dim")
            processes.start(home, NAME, command, cwd=install / "server")
        return f"http://127.0.0.1:{processes.saved_port(home, NAME)}/solr"


def node_command(settings: Settings, data: Path, port: int, zookeeper: str | None = None) -> list[str]:
    """Java is called directly: bin/solr splits paths at spaces and opens a stop port with a well-known key."""
    install = programs.solr_install(settings)
    properties = {
        "jetty.home": install / "server",
        "solr.install.dir": install,
        "solr.solr.home": data,
        "solr.logs.dir": data / "logs",
        "solr.log.level": "WARN",
        "solr.metrics.jvm.enabled": "false",  # they keep a flight recorder running
        "solr.port.listen": port,
        "solr.host.bind": "127.0.0.1",
        "solr.host.advertise": "127.0.0.1",
        "solr.zookeeper.embedded.host": "127.0.0.1",
        "solr.jetty.inetaccess.includes": "",
        "solr.jetty.inetaccess.excludes": "",
        "user.timezone": "UTC",
        **({"zkHost": zookeeper} if zookeeper else {"solr.zookeeper.server.enabled": "true"}),
    }
    return [
        str(programs.java_home(settings) / "bin" / "java"),
        f"-Xmx{settings.solr_memory}",
        "-Xss256k",
        "-XX:+UseG1GC",
        "-XX:+PerfDisableSharedMem",
        "-XX:MetaspaceSize=128m",
        *java.LATE_COMPILING,
        "-XX:+ExitOnOutOfMemoryError",
        "--add-modules=jdk.incubator.vector",
        "--enable-native-access=ALL-UNNAMED",
        *(f"-D{key}={value}" for key, value in properties.items()),
        "-Dsolr.log.muteconsole",
        _MODULES,
        "-jar",
        str(install / "server" / "start.jar"),
        "--module=http",
    ]


def _ready(solr: Solr, data: Path) -> bool:
    """Tells whether each core on disk answers or has failed. A node calls itself healthy before it knows them."""
    try:
        solr.call("admin/info/health", {"requireHealthyCores": "true"})
        cores = solr.call("admin/cores", {"indexInfo": "false"})
        loaded = {name: core["cloud"]["collection"] for name, core in cores["status"].items() if "cloud" in core}
        if {core.parent.name for core in data.glob("*/core.properties")} - {*loaded, *cores["initFailures"]}:
            return False
        for collection in set(loaded.values()):
            solr.count(collection)
    except UserError:
        return False
    return True
