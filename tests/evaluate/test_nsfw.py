import io
import json
from pathlib import Path

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from imgsearch.cli.evaluate_nsfw import nsfw
from imgsearch.core.errors import UserError
from imgsearch.evaluate.nsfw import Measures, Scored, find_labelled, measure, score_files
from imgsearch.models.classifier import Verdict
from tests.models.pictures import PICTURES, png
from tests.nsfw_weights import nsfw_model_dir


class Redness:
    """Takes an image's share of red for its unsafe score, and reads ahead as the real classifiers do."""

    def classify(self, images):
        for image in list(images):
            red = Image.open(io.BytesIO(image)).getpixel((5, 5))[0] / 255
            yield Verdict((0, red / 4, 1 - red, 3 * red / 4, 0), None)


def red(level):
    return png(Image.new("RGB", (60, 60), (level, 0, 0)))


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_measures_by_threshold():
    images = [Scored(Path(), True, s) for s in (0.9, 0.5, 0.6, 0.2)] + [Scored(Path(), False, s) for s in (0.7, 0.5, 0)]
    assert measure(images, 0.5) == Measures(0.5, 0.6, 0.75, pytest.approx(2 / 3), caught=3, missed=1, false_alarms=2)
    assert measure(images, 0.95) == Measures(0.95, None, 0, 0, caught=0, missed=4, false_alarms=0)


@pytest.mark.parametrize(("safe", "unsafe"), [("safe", "unsafe"), ("Safe", "Not safe"), ("SFW", "NSFW")])
def test_folders_as_people_name_them(tmp_path, safe, unsafe):
    clutter = {f"{safe}/.DS_Store": b"", f"{safe}/Thumbs.db": b"", "notes.txt": b"", ".git/HEAD": b""}
    lay_out(tmp_path, {f"{safe}/a.png": b"", f"{unsafe}/2004/b.JPG": b""} | clutter)
    assert {file.path.name: file.unsafe for file in find_labelled(tmp_path)} == {"a.png": False, "b.JPG": True}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "is not a folder"),
        ({"safe/a.png": red(0)}, "has no unsafe images"),
        ({"safe/a.png": red(0), "unsafe/b.png": red(9), "maybe/c.png": red(5)}, "maybe is named neither"),
        ({"safe/a.png": red(0), "unsafe/b.png": b"text"}, "None of the unsafe files"),
        ({"safe/a.png": red(0), "unsafe/b.png": red(0)}, "one image with two labels"),
    ],
)
def test_unusable_folders_name_the_cause(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        score_files(find_labelled(lay_out(tmp_path / "labelled", files)), Redness())


def test_an_animation_takes_its_worst_frame_and_bad_files_are_listed(tmp_path):
    first, second = (Image.new("RGB", (60, 60), (level, 0, 0)) for level in (0, 255))
    first.save(gif := io.BytesIO(), "GIF", save_all=True, append_images=[second], duration=500)
    files = {"safe/a.png": red(51), "safe/b.png": red(51), "safe/c.png": b"<html>", "unsafe/d.gif": gif.getvalue()}
    images, left_out = score_files(find_labelled(lay_out(tmp_path, files)), Redness())
    assert {image.path.name: image.score for image in images} == pytest.approx({"a.png": 0.2, "d.gif": 1}, abs=0.02)
    assert left_out == {
        tmp_path / "safe/b.png": f"a copy of {tmp_path}/safe/a.png",
        tmp_path / "safe/c.png": "bad image",
    }


def test_the_command_with_a_real_model(tmp_path):
    lay_out(tmp_path, {"safe/a.png": PICTURES["waves"], "unsafe/b.png": PICTURES["rings"]})
    environment = {"IMGSEARCH_MODEL_DIR": str(nsfw_model_dir()), "IMGSEARCH_UNSAFE_THRESHOLD": "0"}
    app = typer.Typer()
    app.command()(nsfw)
    runner = CliRunner(env=environment | {"IMGSEARCH_HOME": str(tmp_path / ".home")})

    table = runner.invoke(app, [str(tmp_path)], catch_exceptions=False).stdout.splitlines()
    assert table[0].endswith("1 safe and 1 unsafe images, 0 left out")
    assert table[3].split() == ["0", "0.50", "1.00", "0.67", "1", "0", "1", "<-", "unsafe_threshold"]

    report = json.loads(runner.invoke(app, [str(tmp_path), "--json"]).stdout)
    assert [row["threshold"] for row in report["thresholds"]] == [tenths / 10 for tenths in range(10)]
    assert [(Path(image["path"]).name, image["unsafe"]) for image in report["images"]] == [
        ("a.png", False),
        ("b.png", True),
    ]
