"""The only way in to Keras and OpenVINO, each of which needs a setting before its first import."""

import os
import sys
from typing import Any


def import_keras() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # the web app and classify may share a card
    import keras

    return keras


def import_openvino() -> Any:
    # OpenVINO reports every import to Google Analytics, unless its telemetry package cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino
