"""How the two models' scores are joined, and how GantMan's model is fetched."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.models import nsfwjs
from imgsearch.models.classifier import joint_verdict
from tests.nsfw_weights import nsfw_model_dir


@contextmanager
def serving_folder(folder):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def verdict(trained, **best):
    cosines = {"drawing": 0, "neutral": 0, "hentai": 0, "porn": 0, "sexy": 0} | best
    prompt_vectors = {name: np.array([[cosine], [-0.1], [-0.1]]) for name, cosine in cosines.items()}
    return joint_verdict((0, 0, 1 - trained, trained, 0), np.ones(1), prompt_vectors)


@pytest.mark.parametrize(
    ("trained", "best", "unsafe", "overruled"),
    [
        (0.0, {"porn": 0.2}, 1, None),
        (0.8, {"neutral": 0.15}, 0, 0.8),
        (0.8, {"neutral": 0.15, "sexy": 0.14}, 0.8, None),
        (0.8, {"sexy": 0.15}, 0.8, None),
        (0.9, {"neutral": 0.15}, 0.9, None),
        (0.05, {"neutral": 0.15}, 0, None),
    ],
)
def test_either_model_makes_an_image_unsafe_unless_siglip_is_sure_and_gantman_is_not(trained, best, unsafe, overruled):
    joint = verdict(trained, **best)
    assert (joint.unsafe, joint.overruled) == (unsafe, overruled)
    assert sum(joint.scores) == pytest.approx(1)


def test_a_drawing_stays_a_drawing_when_gantmans_model_flags_it():
    assert verdict(0.95, drawing=0.15).stored == {"drawing": 0.05, "hentai": 0.95, "neutral": 0, "porn": 0, "sexy": 0}


def test_the_package_comes_from_the_users_registry_and_only_if_it_is_the_makers(tmp_path, monkeypatch):
    expected = (nsfw_model_dir() / "model.json").read_bytes()
    published = tmp_path / "registry/nsfwjs/-" / nsfwjs.PACKAGE
    published.parent.mkdir(parents=True)
    for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY", "npm_config_userconfig"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    with serving_folder(tmp_path / "registry") as url:
        (tmp_path / "npmrc").write_bytes(f'\ufeff; ours\r\nregistry = "{url}/"\r\n'.encode())
        with pytest.raises(UserError, match=r"status 404.*save it as"):
            nsfwjs.model_folder(tmp_path / "cache")
        published.write_bytes(b"another")
        with pytest.raises(UserError, match="not the package that its makers published"):
            nsfwjs.model_folder(tmp_path / "cache")
        assert not nsfwjs.is_here(tmp_path / "cache")
        published.write_bytes((Settings().cache_dir / nsfwjs.PACKAGE).read_bytes())
        assert (nsfwjs.model_folder(tmp_path / "cache") / "model.json").read_bytes() == expected
    assert nsfwjs.model_folder(tmp_path / "cache", "mobilenet_v2_mid").is_dir()
