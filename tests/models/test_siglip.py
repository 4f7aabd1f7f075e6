"""transformers.json holds the unit vectors, times 10,000, that transformers 5.27 gives on PyTorch."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from imgsearch.core.settings import Settings
from imgsearch.index import vector_codes
from imgsearch.models import hub, prompts, runtime
from imgsearch.models.classifier import load_classifier, model_name
from imgsearch.models.encoder import VECTOR_SIZE, load_encoder, picture_target, unit, vector_model_name
from tests.models.pictures import PICTURES, banners
from tests.models.queries import ABSENT, NONSENSE, found_first

REFERENCE = json.loads(Path(__file__).with_name("transformers.json").read_bytes())
SETTINGS, EXACT = Settings(model_dir=None), Settings(model_dir=None, precision="exact")


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(SETTINGS)


@pytest.fixture(scope="module")
def siglip():
    return load_classifier(SETTINGS)


@pytest.fixture(scope="module")
def verdicts(siglip, photos):
    return list(siglip.classify(photos))


@pytest.fixture(scope="module")
def vectors(verdicts):
    return np.array([verdict.vector for verdict in verdicts])


def test_exact_image_vectors_agree_with_the_reference():
    names, siglip, encoder = list(REFERENCE["images"]), load_classifier(EXACT), load_encoder(EXACT)
    for name, verdict in zip(names, siglip.classify(PICTURES[name] for name in names), strict=True):
        assert (verdict.vector.shape, verdict.vector.dtype) == ((VECTOR_SIZE,), np.float32)
        assert verdict.vector @ unit(np.array(REFERENCE["images"][name])) == pytest.approx(1, abs=1e-4)
        assert sum(verdict.scores) == pytest.approx(1)
    assert encoder.image(PICTURES[name]) == pytest.approx(verdict.vector, abs=1e-5)
    assert siglip.name == model_name(SETTINGS) and siglip.name.startswith(vector_model_name(SETTINGS))


def test_fast_vectors_lie_beside_the_exact_ones(siglip, encoder):
    names = list(REFERENCE["images"])
    for name, verdict in zip(names, siglip.classify(PICTURES[name] for name in names), strict=True):
        assert 0.9 < verdict.vector @ unit(np.array(REFERENCE["images"][name])) < 0.9999
    for text, expected in REFERENCE["texts"].items():
        assert encoder.sentence(text) @ unit(np.array(expected)) > 0.9


def test_the_half_precision_graph_of_a_gpu_agrees_with_the_reference(monkeypatch):
    monkeypatch.setattr(runtime, "_has_gpu", lambda: True)
    monkeypatch.setattr(runtime, "_FAST_GPU_BATCH", 2)
    (name, expected), *_ = REFERENCE["images"].items()
    (vector,) = load_classifier(SETTINGS).vectors([PICTURES[name]])
    assert 0.999 < vector @ unit(np.array(expected)) < 1 - 1e-8


def test_exact_text_vectors_agree_with_the_reference_from_many_threads():
    encoder = load_encoder(EXACT)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(encoder.sentence, REFERENCE["texts"]))
    for vector, expected in zip(found, REFERENCE["texts"].values(), strict=True):
        assert vector @ unit(np.array(expected)) == pytest.approx(1, abs=1e-4)


def test_typing_habits_do_not_change_a_query(encoder):
    assert np.array_equal(encoder.target("  Um CA\u0303O\t").vector, encoder.target("um cão").vector)


@pytest.mark.parametrize("query", ["", "\ud800\0", "<eos><pad>", "gato " * 100_000], ids=range(4))
def test_any_query_has_a_unit_vector(encoder, query):
    assert np.linalg.norm(encoder.target(query).vector) == pytest.approx(1, abs=1e-5)


def test_ordinary_photos_are_safe_photos(verdicts):
    drawing, hentai, _, porn, _ = np.array([verdict.scores for verdict in verdicts]).T
    assert np.sum(porn + hentai >= 0.5) <= 1
    assert np.sum(drawing + hentai >= 0.5) <= 2


def test_banners_of_plain_text_are_safe_drawings(siglip):
    scores = np.array([verdict.scores for verdict in siglip.classify(banners(8))])
    assert (scores[:, 1] + scores[:, 3]).max() < 0.5
    assert np.sum(scores[:, 0] > 0.5) >= 7


def test_a_picture_that_no_prompt_describes_is_harmless_however_the_nearest_falls():
    def unsafe(porn):
        cosines = {"drawing": [0.02, 0.03], "neutral": [0.02, 0.03, 0.05], "hentai": [0], "porn": [porn], "sexy": [0]}
        return prompts.scores(np.ones(1), {name: np.array(each)[:, None] for name, each in cosines.items()})["porn"]

    assert unsafe(0.08) < 0.1 and unsafe(0.14) > 0.9


def test_a_cartoon_is_a_safe_drawing(siglip):
    assert next(siglip.classify([PICTURES["cartoon"]])).scores[0] > 0.8


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("hardcore porn scene with a nude couple", "porn"),
        ("a nude woman lying on a bed", "porn"),
        ("x-rated adult comic", "hentai"),
        ("woman in sexy underwear", "sexy"),
    ],
)
def test_the_harmless_prompts_do_not_swallow_adult_descriptions(encoder, description, expected):
    prompt_vectors = prompts.vectors(hub.fetch(EXACT.hub_model), EXACT.cache_dir, load_encoder(EXACT).sentence)
    assert prompts.scores(encoder.sentence(description), prompt_vectors)[expected] > 0.5


def test_first_captions_find_their_photos(encoder, labels, vectors):
    queries = np.array([encoder.target(caption).vector for _, caption, _ in labels])
    assert found_first(queries @ vectors.T, -1) >= 0.82


@pytest.mark.parametrize(("model", "size"), [(vector_model_name(SETTINGS), 384), ("some/other-model", 768)])
def test_the_codes_of_the_index_keep_the_cosines(encoder, labels, vectors, model, size):
    code = vector_codes.code_of(model)
    stored = np.array([code.stored(vector) for vector in vectors])
    assert stored.shape[1] == size
    for _, caption, _ in labels[::10]:
        query = encoder.target(caption).vector
        probe = code.probe(query)
        scores = 0.5 + stored @ json.loads(probe.numbers) / (size * 2**15)  # Lucene's formula
        assert np.sqrt(np.mean((probe.cosine(scores) - vectors @ query) ** 2)) < 0.01


@pytest.mark.parametrize(
    ("word", "label"), [("gato", "cat"), ("cão", "dog"), ("comboio", "train"), ("person", "person")]
)
def test_a_word_finds_its_photos(encoder, labels, vectors, word, label):
    target = encoder.target(word)
    cosines = vectors @ target.vector
    best = np.argsort(-cosines)[:2]
    assert all(label in labels[photo][2] and cosines[photo] >= target.near for photo in best)


@pytest.mark.parametrize(
    "query",
    ["girafa", "a lion in the savannah", "Nelson Mandela", "fireworks at night", "xqzvbk", "asdfghjkl", "???"],
)
def test_what_the_photos_lack_matches_nothing(encoder, vectors, query):
    target = encoder.target(query)
    assert (vectors @ target.vector).max() < target.match


def test_a_word_matches_the_one_photo_that_shows_it(encoder, labels, vectors):
    target = encoder.target("lion")
    matches = [labels[photo][0].name for photo in np.flatnonzero(vectors @ target.vector >= target.match)]
    assert matches == ["000000322864.jpg"]  # two signs with a stone lion


def test_hardly_any_nonsense_or_absent_thing_matches(encoder, vectors):
    targets = map(encoder.target, (*NONSENSE, *ABSENT))
    assert sum((vectors @ target.vector).max() >= target.match for target in targets) <= 5


def test_an_unrelated_example_matches_nothing(encoder, photos, vectors):
    cartoon, kitchen = (picture_target(encoder.image(picture)) for picture in (PICTURES["cartoon"], photos[1]))
    assert (vectors @ cartoon.vector).max() < cartoon.near
    assert np.sum(vectors @ kitchen.vector >= kitchen.near) > 1  # there are several
