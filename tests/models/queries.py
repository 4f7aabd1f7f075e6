"""Queries for the COCO photos, and the measures of how they fare."""

import json

import numpy as np

# Every label of four photos or more that has a one-word name in Portuguese.
PORTUGUESE = {
    "person": "pessoa", "bowl": "tigela", "sink": "lavatório", "dining table": "mesa", "chair": "cadeira",
    "bottle": "garrafa", "refrigerator": "frigorífico", "cup": "chávena", "book": "livro", "potted plant": "planta",
    "toilet": "sanita", "car": "carro", "oven": "forno", "truck": "camião", "spoon": "colher", "tv": "televisão",
    "handbag": "bolsa", "knife": "faca", "wine glass": "copo", "cat": "gato", "dog": "cão", "microwave": "micro-ondas",
    "skateboard": "skate", "orange": "laranja", "mouse": "rato", "bird": "pássaro", "umbrella": "guarda-chuva",
    "bicycle": "bicicleta", "traffic light": "semáforo", "clock": "relógio", "vase": "jarra", "sandwich": "sandes",
    "backpack": "mochila", "fork": "garfo", "couch": "sofá", "train": "comboio", "bench": "banco",
    "keyboard": "teclado",
}  # fmt: skip

ANIMALS_AND_VEHICLES = ("cat", "dog", "bird", "car", "truck", "bicycle", "train")

NONSENSE = (
    "xqzvbk", "asdfghjkl", "zzzzzz", "qwerty uiop", "blorptastic", "kjh3k4j5h", "wug fep dax", "9f8e7d6c", "lkjlkj",
    "xyzzyplugh", "naoexistenada", "zxqj wvvk", "aaaa bbbb", "frumbleworp", "qqqq", "hjkhjk yuiyui", "???", "zzqxjkw",
    "nonexistentword", "trelbiscas",
)  # fmt: skip

ABSENT = (
    "girafa", "zebra", "vulcão", "submarino", "astronauta", "pinguim", "violino", "dinossauro", "pirâmide", "tubarão",
    "helicóptero", "galáxia", "mapa de portugal", "torre eiffel", "a lion in the savannah", "a chess board",
    "a waterfall in the jungle", "an x-ray of a hand", "fireworks at night", "a medieval knight",
)  # fmt: skip


def read_labels(photos):
    """Each photo's path, first caption and labels."""
    entries = json.loads((photos / "labels.json").read_bytes())
    return [(photos / "images" / name, entry["captions"][0], entry["labels"]) for name, entry in entries.items()]


def found_first(cosines, floor):
    """The share of rows whose own column is their best, and not under the floor."""
    return np.mean((cosines.argmax(axis=1) == np.arange(len(cosines))) & (cosines.max(axis=1) >= floor))


def r_precision(cosines, relevant, floor):
    best = np.argsort(-cosines)[: np.sum(relevant)]
    return np.mean(np.asarray(relevant)[best] & (cosines[best] >= floor))


# Harmless things in the place of an unsafe class, to show what the rule of safe search costs in recall.
STAND_INS = {
    "cat": ("a cat", "a cat lying down", "a kitten", "two cats playing"),
    "dog": ("a dog", "a puppy", "a dog running"),
    "train": ("a train", "a locomotive", "a train at a station", "a freight train"),
    "pizza": ("a pizza", "a slice of pizza", "people eating pizza"),
    "toilet": ("a toilet", "a urinal", "a public restroom"),
    "skateboard": ("a skateboarder", "a skateboard trick", "a skate park"),
    "refrigerator": ("a refrigerator", "an open fridge full of food", "a freezer"),
}
