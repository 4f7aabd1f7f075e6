import json

import pytest

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.models.classifier import model_name
from imgsearch.models.folder import find_model

TFJS = json.dumps({"weightsManifest": [{"paths": ["shard"]}]})


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(TFJS)
    return folder


@pytest.mark.parametrize(
    ("chosen", "others"),
    [
        ("v2/saved_model.pb", ["v2/saved_model.h5", "v2/frozen_graph.pb", "v2/web_model/model.json"]),
        ("saved_model.h5", ["saved_model_weights.h5", "saved_model.tflite", "._saved_model.h5"]),
        ("NSFW.299x299.H5", ["__MACOSX/._NSFW.299x299.H5"]),
        ("v2/web_model/model.json", ["v2/web_model/shard", "v2/web_model_quantized/model.json"]),
        ("nsfw.keras", ["nsfw.h5"]),
    ],
)
def test_one_form_is_chosen_from_a_release(tmp_path, chosen, others):
    assert find_model(lay_out(tmp_path, chosen, *others)).path == tmp_path / chosen
    assert find_model(tmp_path / chosen) == find_model(tmp_path)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "does not exist"),
        (["README.md"], "holds no model.*GantMan.*SigLIP 2"),
        (["release.zip"], "Unzip release.zip"),
        (["a.h5", "b.h5"], r"several models \(a.h5, b.h5\)"),
        (["model.json"], "Cannot read .*shard"),
    ],
)
def test_unusable_folders_name_the_cause(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        find_model(lay_out(tmp_path / "models", *names))


@pytest.mark.parametrize("files", [("model.json", "shard"), ("saved_model.pb", "variables/variables.data-00000")])
def test_the_name_follows_the_weights_and_not_their_place(tmp_path, files):
    here, there = (Settings(model_dir=lay_out(tmp_path / place, *files)) for place in ("here", "there"))
    assert model_name(here) == model_name(there)
    (there.model_dir / files[1]).write_text("retrained")
    assert model_name(here) != model_name(there)
