"""A SigLIP 2 checkpoint's files, from the Hugging Face hub or from a copy in a folder."""

import json
import logging
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imgsearch.core.errors import UserError
from imgsearch.models.cache import Recipe

WIDTH = 768
TOKENS = 64

_VOCABULARY = 256_000  # SigLIP 1 has another, and prepares its text differently
_MOST_CHARACTERS = 2_000  # more than 64 tokens can hold
_CHOICES = (
    "Set hub_model to a SigLIP 2 base model such as google/siglip2-base-patch16-224 or to a folder with a copy of "
    "one, or set model_dir to GantMan's model and vectors to off."
)


@dataclass(frozen=True)
class Checkpoint:
    weights: Path
    tokenizer: Path

    @property
    def weights_id(self) -> str:
        # Hashing 1.5 GB at every load would be slow. The hub's cache already names a file by its hash.
        file = self.weights.resolve()
        return file.name if len(file.name) == 64 else f"{file} {file.stat().st_size} {file.stat().st_mtime_ns}"

    def recipe(self, tower: str, *, fast: bool = False) -> Recipe:
        return Recipe(tower, self.weights, self.weights_id, fast)


class TokenReader:
    """Text as the text tower's input. The table of token embeddings is 786 MB, so its rows are read from disk."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        from safetensors import safe_open
        from tokenizers import Padding, Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(checkpoint.tokenizer)
        tokenizer.truncation = Truncation(TOKENS)
        tokenizer.padding = Padding(length=TOKENS)
        self._tokenizer = tokenizer.compile()
        self._file = safe_open(checkpoint.weights, "numpy")
        self._table = self._file.get_slice("text_model.embeddings.token_embedding.weight")

    def tokens(self, text: str) -> list[int]:
        """Returns the tokens, lower-cased and padded to 64 tokens, as in training."""
        words = " ".join(text[:_MOST_CHARACTERS].encode(errors="replace").decode().lower().split())
        return list(self._tokenizer.encode(unicodedata.normalize("NFC", words), encode_special_tokens=True).ids)

    def is_word(self, text: str) -> bool:
        """Tells whether the vocabulary holds `text` whole."""
        _, *after_the_first = self.tokens(text)
        return text.strip().isalpha() and after_the_first == self.tokens("")[:-1]

    def embeddings(self, text: str) -> np.ndarray:
        return np.concatenate([self._table[token : token + 1] for token in self.tokens(text)], dtype=np.float32)


def fetch(model: str) -> Checkpoint:
    """Downloads only what is missing, so the network is not used after the first time."""
    try:
        config = json.loads(_file(model, "config.json").read_bytes())
        text = config["text_config"]
        vision = config["vision_config"]
        architecture = (config["model_type"], text["vocab_size"], vision.get("hidden_size", WIDTH))
    except (ValueError, LookupError, TypeError):
        architecture = None
    if architecture != ("siglip", _VOCABULARY, WIDTH):
        raise UserError(f"hub_model {model} is not a SigLIP 2 base model of fixed resolution. {_CHOICES}")
    return Checkpoint(_file(model, "model.safetensors"), _file(model, "tokenizer.json"))


def is_here(model: str) -> bool:
    """Tells whether `fetch` would download nothing."""
    from huggingface_hub import try_to_load_from_cache

    return Path(model).expanduser().is_absolute() or isinstance(try_to_load_from_cache(model, "model.safetensors"), str)


def _file(model: str, name: str) -> Path:
    copy = Path(model).expanduser()
    if copy.is_absolute():
        if not (copy / name).is_file():
            raise UserError(f"hub_model {model} holds no {name}. {_CHOICES}")
        return copy / name

    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)  # two lines for each of its retries
    try:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        if isinstance(error, errors.LocalEntryNotFoundError):
            cause = "the hub cannot be reached or refused (check the network, HF_ENDPOINT and HF_HUB_OFFLINE)"
        elif isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
            cause = "the hub has no such model"
        else:
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise UserError(f"Cannot download {name} of {model}: {cause}. {_CHOICES}") from error
