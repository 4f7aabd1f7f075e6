import json
from math import log2

import pytest
from PIL import Image
from scipy.stats import ttest_rel
from typer.testing import CliRunner

from imgsearch.cli.evaluate import app
from imgsearch.core.errors import UserError
from imgsearch.models import encoder
from tests.search.corpus import Encoder
from tests.search.indexed import UNCLASSIFIED, digest, direction, image, indexed

QRELS = "1 0 a 2\n1 0 b 0\n1 0 c 1\n2 0 d 1\n3 0 e 1\n"
POOR = "1 Q0 b 1 9 x\n1 Q0 c 2 8 x\n1 Q0 z 3 7 x\n1 Q0 a 4 6 x\n2 Q0 d 1 1 x\n"
IDEAL = "1 Q0 a 1 2 y\n1 Q0 c 2 1 y\n2 Q0 d 1 1 y\n3 Q0 e 1 1 y\n"


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, env=None, **files):
        for name, text in ({"qrels": QRELS, "poor": POOR, "ideal": IDEAL} | files).items():
            (tmp_path / name).write_text(text)
        result = CliRunner().invoke(app, line.split(), env=env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in line else result

    return run


def test_the_measures_of_a_run(evaluate):
    found = evaluate("--qrels qrels --run poor --json")
    first = (1 / log2(3) + 2 / log2(5)) / (2 + 1 / log2(3))
    expected = {"map": (0.5 + 1) / 3, "ndcg@1": 1 / 3, "p@1": 1 / 3, "success@1": 1 / 3, "unjudged@10": 1 / 5}
    for k in (5, 10, 20):
        expected |= {f"ndcg@{k}": (first + 1) / 3, f"p@{k}": 3 / k / 3, f"success@{k}": 2 / 3}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert (found["topics"], found["topics_without_results"]) == (3, 1)


def test_scores_give_the_order_and_ties_break_as_in_trec_eval(evaluate):
    line = "--qrels qrels --run poor --json"
    assert evaluate(line, qrels="1 0 a 1", poor="1 Q0 b 1 1 x\n1 Q0 a 2 5 x")["p@1"] == 1
    assert evaluate(line, qrels="1 0 a 1", poor="1 Q0 a 1 1 x\n1 Q0 b 2 1 x")["p@1"] == 0


def test_runs_side_by_side(evaluate, tmp_path):
    runs = evaluate("--qrels qrels --run poor --run ideal --by-topic --json")["runs"]
    assert runs["ideal"]["p_value"]["map"] == pytest.approx(ttest_rel([1, 1, 1], [0.5, 1, 0]).pvalue)
    assert runs["poor"]["by_topic"]["1"]["map"] == 0.5
    shown = evaluate("--qrels qrels --run poor --run ideal --plot out/plot.PNG")
    assert "map 0.5000 1.0000 +100.0% p=0.225" in " ".join(shown.stdout.split())
    assert "count as 0: 3" in shown.stderr
    assert Image.open(tmp_path / "out" / "plot.PNG").format == "PNG"


def test_equal_runs_and_a_single_topic(evaluate):
    line = "--qrels qrels --run poor --run ideal --json"
    assert evaluate(line, ideal=POOR)["runs"]["ideal"]["p_value"]["map"] == 1
    assert evaluate(line, qrels="1 0 a 1")["runs"]["ideal"]["p_value"]["map"] is None


def test_topics_narrow_the_judgements(evaluate):
    assert evaluate("--qrels qrels --run poor --topics topics --json", topics="2\tdog")["map"] == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--qrels qrels", "--topics FILE"),
        ("--qrels qrels --run poor --ranking default", "--topics FILE"),
        ("--run poor", "--qrels FILE"),
        ("--qrels qrels --run poor --plot plot.doc", r"\.png"),
        ("--qrels qrels --run other", "no judged topic"),
        ("--qrels qrels --topics topics", "none of the topics"),
        ("--qrels poor --run qrels", "poor, line 1"),
    ],
)
def test_mistakes_are_explained(evaluate, line, cause):
    with pytest.raises(UserError, match=cause):
        evaluate(line, other="9 Q0 a 1 1 x", topics="9\tdog")


@pytest.fixture(scope="module")
def index(tmp_path_factory, solr_url):
    with indexed(tmp_path_factory.mktemp("evaluate"), solr_url) as made:
        made.add([image("tram", "tram", **UNCLASSIFIED), image("hound", vector=direction(0, 1))])
        yield made


@pytest.fixture
def live(evaluate, index, monkeypatch):
    monkeypatch.setattr(encoder, "load_encoder", lambda settings: Encoder())
    files = {"topics": "1\ttram\n2\tdog\n", "qrels": f"1 0 {digest('tram')} 2\n2 0 {digest('hound')} 2\n"}
    return lambda line, **env: evaluate(f"--qrels qrels --topics topics {line}", index.env | env, **files)


def test_the_index_is_searched_and_saved_runs_score_the_same(live):
    runs = live("--save-runs runs --json")["runs"]
    assert {name: run["map"] for name, run in runs.items()} == {"arquivo": 0.5, "default": 0.5, "hybrid": 1}
    assert live("--run runs/arquivo.run --json")["runs"]["runs/arquivo.run"] == runs["arquivo"]
    assert live("--ranking arquivo:visual --json")["map"] == 1


def test_a_ranking_that_cannot_run_is_never_measured_as_another(live, monkeypatch):
    def fail(self, query):
        raise UserError("The hub cannot be reached.")

    with pytest.raises(UserError, match="arquivo, default"):
        live("--ranking best")
    with pytest.raises(UserError, match="needs vectors"):
        live("--ranking hybrid", IMGSEARCH_VECTORS="off")
    with pytest.raises(UserError, match="Nothing has been indexed"):
        live("", IMGSEARCH_SOLR_ALIAS="absent")
    monkeypatch.setattr(Encoder, "target", fail)
    with pytest.raises(UserError, match="hub"):
        live("--ranking hybrid")
