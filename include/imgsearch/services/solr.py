"""This home's own SolrCloud: one node with its embedded ZooKeeper, on loopback."""

from pathlib import Path

from filelock import FileLock

from imgsearch.core.errors import UserError
from imgsearch.core.progress import say
from imgsearch.core.settings import Settings
from imgsearch.index.solr import Solr
from imgsearch.services import processes, programs

NAME = "solr"
_ZOOKEEPER_OFFSET = 1000


def solr_url(settings: Settings) -> str:
    """The address of a Solr that is ready: the one in the settings, or this home's own, started if need be."""
    if settings.solr_url:
        return Solr(settings.solr_url).url
    solr = Solr(start(settings))
    processes.wait_until(settings.home, NAME, lambda: _ready(solr))
    return solr.url


def start(settings: Settings) -> str:
    """Starts this home's Solr unless it runs, and returns its address without waiting for it."""
    home = settings.home
    (home / "run").mkdir(parents=True, exist_ok=True)
    with FileLock(home / "run" / "solr.lock"):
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
        "-XX:+ExitOnOutOfMemoryError",
        "--add-modules=jdk.incubator.vector",
        "--enable-native-access=ALL-UNNAMED",
        *(f"-D{key}={value}" for key, value in properties.items()),
        "-Dsolr.log.muteconsole",
        "-jar",
        str(install / "server" / "start.jar"),
        "--module=http",
    ]


def _ready(solr: Solr) -> bool:
    """Ready once the node is live and no core is still loading."""
    try:
        health = solr.call("admin/info/health", {"requireHealthyCores": "true"})
        cores = solr.call("admin/cores", {"indexInfo": "false"})["status"].values()
        if health.get("status") != "OK" or any("cloud" not in core for core in cores):
            return False
        for collection in {core["cloud"]["collection"] for core in cores}:
            solr.select(collection, {"q": "*:*", "rows": 0})
    except UserError:
        return False
    return True
