"""GantMan's NSFW model for tests, from its makers' package."""

from pathlib import Path

from imgsearch.core.settings import Settings
from imgsearch.models import nsfwjs


def nsfw_model_dir(name: str = nsfwjs.DEFAULT_MODEL) -> Path:
    """A TensorFlow.js folder: the layers models `mobilenet_v2` and `inception_v3`, or the graph `mobilenet_v2_mid`."""
    return nsfwjs.model_folder(Settings().cache_dir, name)
