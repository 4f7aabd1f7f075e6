import pytest

from imgsearch.core.settings import Settings
from imgsearch.images.thumbnail import render
from imgsearch.models.classifier import load_classifier
from tests.models.queries import read_labels
from tests.nsfw_weights import nsfw_model_dir


@pytest.fixture(scope="module")
def gantman():
    return load_classifier(Settings(model_dir=nsfw_model_dir()))


@pytest.fixture(scope="module")
def labels(shared_data):
    return read_labels(shared_data / "photos")


@pytest.fixture(scope="module")
def photos(labels):
    return [render(path.read_bytes()).thumbnail for path, _, _ in labels]
