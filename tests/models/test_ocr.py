import shutil

import pytest
from PIL import Image, ImageDraw, ImageFont

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings
from imgsearch.models import ocr
from imgsearch.models.ocr_lines import in_reading_order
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


@pytest.fixture(scope="module")
def reader():
    return ocr.Reader(Settings())


def written(size, *lines):
    picture = Image.new("RGB", size, "white")
    for place, text in lines:
        ImageDraw.Draw(picture).text(place, text, "black", ImageFont.load_default(22))
    return picture


def test_a_long_picture_is_read_whole_also_where_tiles_meet(reader):
    lines = [((20, top), text) for top, text in ((30, "first harbour"), (845, "second market"), (3900, "third bridge"))]
    assert reader.lines([written((300, 4000), *lines)]) == [text for _, text in lines]
    words = " ".join(f"a brown fox jumps over the lazy dog while {count} ships leave port" for count in range(24, 29))
    assert " ".join(reader.lines([written((3400, 60), ((10, 15), words))])).split() == words.split()
    assert [ocr.longer_side(size) for size in ((4000, 3000), (600, 9000), (1920, 9000))] == [1280, 9000, 4500]


@pytest.mark.parametrize("angle", [90, 270])
def test_an_upright_line_is_read_whichever_way_it_runs(reader, angle):
    assert reader.lines([written((260, 60), ((20, 15), "Summer sale")).rotate(angle, expand=True)]) == ["Summer sale"]


@pytest.mark.parametrize(
    ("drawn", "meant"),
    [
        (["مرحبا بكم"[::-1]], "مرحبا بكم"),
        (["1,250 ", "عام"[::-1], " 2009 ", "معرض"[::-1]], "معرض 2009 عام 1,250"),
        (["BBC 2 ", "أخبار العالم"[::-1]], "أخبار العالم BBC 2"),
        (["Welcome to ", "תל אביב"[::-1], " today"], "Welcome to תל אביב today"),
        (["Lisboa 1998"], "Lisboa 1998"),
    ],
)
def test_letters_that_run_from_the_right_come_in_reading_order(drawn, meant):
    assert in_reading_order("".join(drawn)) == meant


def test_another_threshold_gives_another_tag(monkeypatch):
    before = ocr.model_name(Settings())
    monkeypatch.setattr(ocr, "_SURE", 0.7)
    assert ocr.model_name(Settings()) != before
