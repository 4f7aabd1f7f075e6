"""GantMan's model as its makers publish it for browsers: the package `nsfwjs`, fetched from npm's registry."""

import base64
import hashlib
import json
import os
import re
import tarfile
from pathlib import Path

from imgsearch.core.errors import UserError
from imgsearch.models.cache import cached_folder, place

PACKAGE = "nsfwjs-4.4.0.tgz"
SHA256 = "585cd178f3b994337c4d10a87b080d342fc52f8b9bf0085c4d1f345a3a1c5382"
DEFAULT_MODEL = "mobilenet_v2"

_REGISTRY = "https://registry.npmjs.org"
_MOST_BYTES = 50_000_000  # twice the package

# Each file of a model is wrapped in a script, which is never run: the value that it exports is cut out.
_EXPORTED = re.compile(r"\[function\(\w,\w,\w\)\{\w\.exports=(.*)\},\{\}\]\},\{\},\[1\]\)", re.DOTALL)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|(?P<key>\w+)(?=:)|(?P<boolean>![01])|(?<!\d)(?P<point>\.)')


def model_folder(cache_dir: Path, model: str = DEFAULT_MODEL) -> Path:
    """Returns a folder with the model in TensorFlow.js's form. Only the first call needs the network."""
    return cached_folder(cache_dir, "nsfwjs", (SHA256, model), lambda folder: _unpack(cache_dir, model, folder))


def is_here(cache_dir: Path) -> bool:
    """Tells whether `model_folder` would download nothing."""
    return place(cache_dir, "nsfwjs", (SHA256, DEFAULT_MODEL)).is_dir() or (cache_dir / PACKAGE).is_file()


def _unpack(cache_dir: Path, model: str, folder: Path) -> None:
    package = cache_dir / PACKAGE
    if not package.is_file():
        download = folder / PACKAGE
        download.write_bytes(_download(package))
        download.replace(package)
    if hashlib.sha256(package.read_bytes()).hexdigest() != SHA256:
        raise UserError(f"{package} is not the package that its makers published. Delete it, and run again.")
    with tarfile.open(package) as files:
        for file in files:
            path = Path(file.name)
            if path.parent == Path("package/dist/models", model) and (script := files.extractfile(file)):
                (value,) = _EXPORTED.findall(script.read().decode())
                name = path.name.removesuffix(".min.js")
                if name == "model":
                    (folder / "model.json").write_text(json.dumps(json.loads(_TOKEN.sub(_as_json, value))))
                else:
                    (folder / name).write_bytes(base64.b64decode(value.strip('"')))


def _as_json(token: re.Match[str]) -> str:
    """Minified JavaScript leaves keys bare, writes true as `!0`, and drops the zero before a point."""
    if token["key"]:
        return f'"{token["key"]}"'
    if token["boolean"]:
        return json.dumps(token["boolean"] == "!0")
    return "0." if token["point"] else token[0]


def _download(destination: Path) -> bytes:
    import requests

    url = f"{_registry()}/nsfwjs/-/{PACKAGE}"
    cure = (
        "Name a mirror of npm's registry in NPM_CONFIG_REGISTRY, or download that file elsewhere and save it as "
        f"{destination}."
    )
    content = bytearray()
    try:
        with requests.get(url, stream=True, timeout=60) as reply:
            reply.raise_for_status()
            for chunk in reply.iter_content(1 << 20):
                content += chunk
                if len(content) > _MOST_BYTES:
                    break
    except requests.RequestException as error:
        cause = "it cannot be reached" if error.response is None else f"status {error.response.status_code}"
        raise UserError(f"Cannot download GantMan's model for safe search from {url}: {cause}. {cure}") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise UserError(f"{url} is not the package that its makers published. {cure}")
    return bytes(content)


def _registry() -> str:
    """Returns the registry that npm would use for this user."""
    variables = {name.lower(): value.strip() for name, value in os.environ.items()}
    if registry := variables.get("npm_config_registry"):
        return registry.rstrip("/")
    config = Path(variables.get("npm_config_userconfig") or "~/.npmrc").expanduser()
    text = config.read_text("utf-8-sig", errors="replace") if os.access(config, os.R_OK) else ""
    named = re.findall(r"""^\s*registry\s*=[ \t]*["']?([^\s"';#]+)""", text, re.MULTILINE)
    return os.path.expandvars(named[-1]).rstrip("/") if named else _REGISTRY
