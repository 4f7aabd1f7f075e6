"""nsfwjs.json holds what `infer` of nsfwjs 4.4.0, on TensorFlow.js's CPU back end, gives for the same pixels."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.models import pixels, runtime, tfjs
from imgsearch.models.classifier import load_classifier
from imgsearch.models.folder import find_model
from tests.models.pictures import PICTURES
from tests.nsfw_weights import nsfw_model_dir

pytestmark = pytest.mark.filterwarnings("ignore:The structure of `inputs`")  # Keras 2 wrapped a lone input in a list

MAKERS = json.loads(Path(__file__).with_name("nsfwjs.json").read_bytes())


def read_model(folder):
    from imgsearch.models import gantman

    return gantman.read_model(find_model(folder).path)


@pytest.fixture(scope="module")
def keras():
    from imgsearch.models.libraries import import_keras

    return import_keras()


def assert_agrees(model, name):
    inputs = np.array([pixels.for_gantman(PICTURES[picture], model.input_shape[1]) for picture in MAKERS[name]])
    assert np.asarray(model(inputs)) == pytest.approx(np.array(list(MAKERS[name].values())), abs=0.002)


def tiny_model(keras, classes=5, activation="softmax"):
    keras.utils.set_random_seed(1)
    layers = [
        keras.layers.DepthwiseConv2D(3),
        keras.layers.GlobalMaxPooling2D(),
        keras.layers.Dense(classes, activation),
    ]
    return keras.Sequential([keras.Input((32, 32, 3)), *layers])


def test_compiled_scores_agree_with_the_makers_runtime(gantman):
    verdicts = list(gantman.classify(PICTURES.values()))
    for picture, verdict in zip(PICTURES, verdicts, strict=True):
        assert verdict.scores == pytest.approx(MAKERS["mobilenet_v2"][picture], abs=0.002)
        assert verdict.vector is None


def test_scores_do_not_depend_on_the_neighbours(gantman):
    alone = {image: next(gantman.classify([image])).scores for image in PICTURES.values()}
    mixed = [*PICTURES.values(), *reversed(PICTURES.values())] * 3
    assert [verdict.scores for verdict in gantman.classify(mixed)] == [alone[image] for image in mixed]


def test_ordinary_photos_are_safe_and_less_like_drawings_than_a_cartoon(gantman, photos):
    drawing, hentai, _, porn, _ = np.array([v.scores for v in gantman.classify([*photos, PICTURES["cartoon"]])]).T
    assert np.sum((porn + hentai)[:-1] >= 0.5) <= 2
    assert np.sum((drawing + hentai)[:-1] >= 0.5) <= 2
    assert drawing[-1] > 2 * drawing[:-1].max()


def test_a_damaged_thumbnail_is_named(gantman):
    with pytest.raises(UserError, match="cannot be decoded"):
        list(gantman.classify([PICTURES["waves"][:200]]))


def test_the_299_px_inception_model_as_a_keras_2_file(tmp_path):
    tfjs.write_h5(*tfjs.read(nsfw_model_dir("inception_v3") / "model.json"), tmp_path / "nsfw.299x299.h5")
    assert_agrees(read_model(tmp_path), "inception_v3")


def test_a_tensorflow_js_graph():
    assert_agrees(read_model(nsfw_model_dir("mobilenet_v2_mid")), "mobilenet_v2_mid")


def test_an_h5_that_wraps_a_tensorflow_hub_layer(tmp_path):
    """The real weights of the graph model, with made-up batch statistics folded back out of them."""
    _, weights = tfjs.read(nsfw_model_dir("mobilenet_v2_mid") / "model.json")
    random = np.random.default_rng(0)
    with h5py.File(tmp_path / "saved_model.h5", "w") as file:
        file.attrs["model_config"] = json.dumps({"config": {"layers": [{"class_name": "KerasLayer"}]}})
        for name, value in weights.items():
            if name.endswith("_weights"):
                scope = "model_weights/keras_layer/" + name[name.index("MobilenetV2") : name.rindex("/")]
                bias = weights[name.removesuffix("weights") + "bn_offset"]
                gamma, mean, variance = random.uniform(0.01, 1, (3, len(bias)))
                scale = gamma / np.sqrt(variance + 0.001)
                if "depthwise" in name:
                    file[f"{scope}/depthwise_weights:0"] = value / scale[:, None]
                else:
                    file[f"{scope}/weights:0"] = value / scale
                norm = {"gamma": gamma, "beta": bias + mean * scale, "moving_mean": mean, "moving_variance": variance}
                for part, numbers in norm.items():
                    file[f"{scope}/BatchNorm/{part}:0"] = numbers
            elif value.shape[-1:] == (5,):
                file[f"model_weights/dense/dense/{'kernel' if value.ndim == 2 else 'bias'}:0"] = value
    assert_agrees(read_model(tmp_path), "mobilenet_v2_mid")


@pytest.mark.parametrize("name", ["nsfw.keras", "nsfw.h5"])
def test_files_saved_by_keras_3(tmp_path, keras, name):
    (model := tiny_model(keras)).save(tmp_path / name)
    image = pixels.for_gantman(PICTURES["waves"], 32)[None]
    assert np.asarray(read_model(tmp_path)(image)) == pytest.approx(np.asarray(model(image)))


def test_a_savedmodel_is_compiled_quietly_and_once(tmp_path, keras, capfd, monkeypatch):
    (model := tiny_model(keras)).export(str(tmp_path / "release" / "model"), verbose=False)
    expected = np.asarray(model(pixels.for_gantman(PICTURES["waves"], 32)[None]))[0]
    settings = Settings(model_dir=tmp_path / "release", cache_dir=tmp_path / "cache")
    capfd.readouterr()
    for _ in range(2):
        assert next(load_classifier(settings).classify([PICTURES["waves"]])).scores == pytest.approx(expected, abs=1e-5)
        monkeypatch.delattr(runtime, "_convert", raising=False)
    assert capfd.readouterr().err == ""


def test_the_path_for_a_gpu_pads_its_last_batch(tmp_path, keras, monkeypatch):
    (model := tiny_model(keras)).save(tmp_path / "nsfw.keras")
    monkeypatch.setattr(runtime, "_has_gpu", lambda: True)
    images = list(PICTURES.values()) * 17
    classifier = load_classifier(Settings(model_dir=tmp_path, cache_dir=tmp_path))
    expected = np.asarray(model(np.array([pixels.for_gantman(image, 32) for image in images])))
    assert "Keras" in classifier.device
    assert np.array([verdict.scores for verdict in classifier.classify(images)]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("head", "message"), [((1000, "softmax"), "1000 scores"), ((5, None), "not probabilities")])
def test_another_kind_of_model_is_refused(tmp_path, keras, head, message):
    tiny_model(keras, *head).save(tmp_path / "other.keras")
    with pytest.raises(UserError, match=message):
        read_model(tmp_path)


def test_a_cut_download_is_refused_in_one_line_and_not_cached(tmp_path):
    folder = shutil.copytree(nsfw_model_dir(), tmp_path / "model")
    (folder / "group1-shard1of1").write_bytes(b"\0" * 1000)
    with pytest.raises(UserError, match=r"^[^\n]*model.json is not a usable .* cut short. Set model_dir[^\n]*$"):
        load_classifier(Settings(model_dir=folder, cache_dir=tmp_path / "cache")).classify([])
    assert [path for path in (tmp_path / "cache" / "models").iterdir() if path.is_dir()] == []
