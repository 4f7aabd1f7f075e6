"""`python -m imgsearch.models.convert KIND PATH FOLDER [MERGED ...]` builds a Keras model and saves it for OpenVINO."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from imgsearch.core.errors import UserError
from imgsearch.models import gantman, siglip
from imgsearch.models.libraries import import_keras, import_openvino


def build(kind: str, path: Path, merged: Sequence[int] = ()) -> Any:
    if kind == "gantman":
        return gantman.read_model(path)
    return {"image": siglip.image_tower, "text": siglip.text_tower}[kind](path, merged)


def _main(kind: str, path: str, folder: str, *merged: str) -> None:
    try:
        model = build(kind, Path(path), [*map(int, merged)])
    except UserError as error:
        Path(folder, "refusal.txt").write_text(str(error), encoding="utf-8")
        sys.exit(1)
    import_openvino()
    one_input = import_keras().InputSpec(shape=(1, *model.input_shape[1:]), dtype="float32")
    model.export(str(Path(folder, "model.xml")), format="openvino", input_signature=[one_input], verbose=False)


if __name__ == "__main__":
    _main(*sys.argv[1:])
