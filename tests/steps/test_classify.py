import io
from types import SimpleNamespace

from PIL import Image

from imgsearch.archive.retries import Retries
from imgsearch.core.settings import Settings
from imgsearch.models import classifier
from imgsearch.operations.context import open_run
from imgsearch.steps import flow
from imgsearch.steps.thumbnail._task import make_thumbnails
from imgsearch.store import parquet, parts
from tests import warcs


def by_redness(images):
    for image in images:
        porn = float(Image.open(io.BytesIO(image)).getpixel((5, 5))[0] > 200)
        yield classifier.Verdict((0, 0, 1 - porn, porn, 0), None)


def test_an_animation_is_scored_by_its_worst_frame(tmp_path, monkeypatch):
    first, *others = (Image.new("RGB", (64, 64), color) for color in ("blue", "red", "green"))
    first.save(animation := io.BytesIO(), "GIF", save_all=True, append_images=others)
    first.save(still := io.BytesIO(), "GIF")
    wanted = []
    for number, image in enumerate((animation.getvalue(), still.getvalue())):
        file = warcs.write_warc(tmp_path / f"{number}.warc", warcs.response("http://a.example/", image))
        wanted.append(
            {"digest": warcs.digest(image), "file_id": number, "file": str(file), "member": "", "offset": 0, "skip": 0}
        )
    model = SimpleNamespace(name="redness", device="here", classify=by_redness)
    monkeypatch.setattr(classifier, "load_classifier", lambda settings: model)
    with open_run(Settings(home=tmp_path / "home", vectors="off")) as run:
        with run.store.ledger.transaction() as change:
            parts.add(change, make_thumbnails(run.store.folder, Retries(1, 0), [], wanted).parts)
        assert flow.run_steps(run, ["classify", "classify"]) == {"classify": {"scores": 2, "unsafe": 1}}
        (part,) = parts.live(run.store.ledger, "scores")
        scores = {row["digest"]: row["porn"] for row in next(parquet.scan(run.store.folder, part)).to_pylist()}
    assert [scores[row["digest"]] for row in wanted] == [1, 0]
