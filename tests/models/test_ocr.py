import shutil

import pytest
from PIL import ImageDraw, ImageFont

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.models import ocr
from tests.images import edits


def test_a_memes_tight_capitals_keep_their_spaces_and_a_bare_picture_has_no_line():
    meme, reader = edits.scene(3), ocr.Reader(Settings())
    assert reader.lines([meme]) == []
    outlined = {"stroke_width": 2, "stroke_fill": "black"}
    ImageDraw.Draw(meme).text((240, 40), "ANOTHER MONDAY", "white", ImageFont.load_default(32), "mm", **outlined)
    assert reader.lines([meme]) == ["ANOTHER MONDAY"] and reader.finds_text([meme.reduce(2)])


def test_another_models_folder_has_its_own_tag_and_a_wrong_one_is_named(tmp_path):
    settings = Settings(ocr_model_dir=tmp_path)
    with pytest.raises(UserError, match="holds no recognizer"):
        ocr.model_name(settings)
    (tmp_path / "korean_rec.onnx").write_bytes(b"no model")
    with pytest.raises(UserError, match="Check ocr_model_dir"):
        ocr.Reader(settings)
    shutil.copy(ocr._files(Settings())["rec"], tmp_path / "korean_rec.onnx")
    assert ocr.model_name(settings).startswith("korean_rec@") and ocr.Reader(settings).lines([edits.scene(3)]) == []
