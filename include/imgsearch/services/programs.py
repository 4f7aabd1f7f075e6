"""Java, Solr and vmtouch: the user's own, or installed from conda-forge into the cache folder on first need."""

import asyncio
import shutil
from pathlib import Path

from filelock import FileLock

from imgsearch.core.errors import UserError
from imgsearch.core.progress import console, say
from imgsearch.core.settings import Settings

_PACKAGES = {
    "java-21": ("Java 21", ["openjdk 21.*"], "IMGSEARCH_JAVA_HOME"),
    "solr-10": ("Solr 10", ["apache-solr 10.0.*", "openjdk 21.*"], "IMGSEARCH_SOLR_INSTALL or IMGSEARCH_SOLR_URL"),
    "vmtouch": ("vmtouch", ["vmtouch"], "IMGSEARCH_VMTOUCH"),
}


def java_home(settings: Settings) -> Path:
    if settings.java_home:
        return _checked(settings.java_home, "bin/java", "java_home")
    return _installed(settings, "java-21") / "lib" / "jvm"


def solr_install(settings: Settings) -> Path:
    if settings.solr_install:
        return _checked(settings.solr_install, "server/start.jar", "solr_install")
    return _installed(settings, "solr-10") / "libexec" / "apache-solr"


def vmtouch(settings: Settings) -> Path:
    if settings.vmtouch:
        return _checked(settings.vmtouch, "", "vmtouch")
    return Path(shutil.which("vmtouch") or _installed(settings, "vmtouch") / "bin" / "vmtouch")


def _checked(path: Path, inside: str, setting: str) -> Path:
    if not (path / inside).is_file():
        raise UserError(f"The setting {setting} is {path}, but {path / inside} does not exist.")
    return path


def is_installed(settings: Settings, key: str) -> bool:
    return (settings.cache_dir / "programs" / key / ".complete").exists()


def _installed(settings: Settings, key: str) -> Path:
    return install(settings, key, *_PACKAGES[key])


def install(settings: Settings, key: str, name: str, specs: list[str], setting: str) -> Path:
    """Installs the packages into the cache's folder `key`, once. `setting` is how users name their own."""
    prefix = settings.cache_dir / "programs" / key
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.parent / "install.lock"):
        if not complete.exists():
            say(f"Installing {name} from conda-forge into {prefix} (once)")
            try:
                asyncio.run(_install(specs, prefix, settings.cache_dir / "conda"))
            except Exception as error:  # rattler's errors share no base class
                cause = " ".join(str(error).split())
                raise UserError(f"Cannot install {name}: {cause}. To use your own, set {setting}.") from error
            complete.touch()
    return prefix


async def _install(specs: list[str], prefix: Path, cache: Path) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=cache / "repodata")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
    say(f"  {len(records)} packages, {sum(record.size or 0 for record in records) / 1e6:,.0f} MB")
    await rattler.install(
        records, prefix, cache_dir=cache / "pkgs", execute_link_scripts=False, show_progress=console.is_terminal
    )
