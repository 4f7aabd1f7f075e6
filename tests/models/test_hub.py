import json
import os
import socket
import subprocess
import sys

import pytest

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.models import hub, prompts
from imgsearch.models.classifier import model_name

SIGLIP_2 = {"model_type": "siglip", "text_config": {"vocab_size": 256000}, "vision_config": {}}


def test_an_unreachable_hub_gives_one_line_with_the_choices(tmp_path):
    script = """
import time
from imgsearch.models import hub
time.sleep = lambda seconds: None  # the client's pauses between tries
try:
    hub.fetch("google/siglip2-base-patch16-224")
except hub.UserError as error:
    print(error)
"""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}
        environment = os.environ | endpoint | {"HF_HUB_CACHE": str(tmp_path), "no_proxy": "127.0.0.1"}
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    (line,) = (done.stdout + done.stderr).splitlines()
    assert "the hub cannot be reached" in line
    assert "model_dir" in line


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "bert"}, "not a SigLIP 2 base model"),
        (SIGLIP_2 | {"vision_config": {"hidden_size": 1152}}, "not a SigLIP 2 base model"),
        (SIGLIP_2, "holds no model.safetensors"),
    ],
)
def test_a_wrong_copy_is_refused(tmp_path, config, message):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match=message):
        hub.fetch(str(tmp_path))


def test_the_name_follows_the_model_and_the_prompts(monkeypatch):
    names = {model_name(Settings(model_dir=None, hub_model=model)) for model in ("not/downloaded", "nor/this")}
    monkeypatch.setitem(prompts.PROMPTS, "drawing", ("a doodle.",))
    assert len(names | {model_name(Settings(model_dir=None, hub_model="nor/this"))}) == 3
