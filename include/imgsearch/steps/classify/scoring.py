"""The classifier as a model of the backlog: from the thumbnails of a claim to rows of scores and vectors."""

from collections.abc import Generator, Iterable, Iterator
from functools import cached_property
from itertools import groupby, islice, tee
from typing import TYPE_CHECKING

import numpy as np

from imgsearch.core.progress import say
from imgsearch.core.settings import Settings
from imgsearch.store.backlog.backlog_queue import Piece, Tags
from imgsearch.store.backlog.model import Claim, Model, Result, Row
from imgsearch.store.files import packs
from imgsearch.store.ledger import parts
from imgsearch.store.lookup import look_up
from imgsearch.store.store import Store

if TYPE_CHECKING:
    from imgsearch.models.classifier import Classifier, Verdict


class Scorer(Model):
    step = "classify"
    faster = "a GPU, or "

    def __init__(self, store: Store, settings: Settings, outputs: Tags) -> None:
        self._store = store
        self._settings = settings
        self.outputs = outputs

    def process(self, claims: Iterator[Claim]) -> Generator[Result, None, None]:
        for may_have_vectors, alike in groupby(claims, self._may_have_vectors):
            if may_have_vectors:
                for claim in alike:
                    yield from self._from_stored_vectors(claim)
            else:
                yield from self._from_thumbnails(alike)

    @cached_property
    def _classifier(self) -> "Classifier":
        from imgsearch.models.classifier import load_classifier

        say("Loading the models. The first time, they are fetched and compiled, which takes a minute or two.", "dim")
        classifier = load_classifier(self._settings)
        say(f"Classifying with {classifier.name} on {classifier.device}", "dim")
        return classifier

    def _may_have_vectors(self, claim: Claim) -> bool:
        if self._settings.model_dir or claim.piece.vectors:
            return False
        return bool(parts.live(self._store.ledger, "vectors", scope=self._settings.hub_model))

    def _from_thumbnails(self, claims: Iterable[Claim]) -> Iterator[Result]:
        from imgsearch.models.classifier import Verdict

        for_models, for_results = tee(claims)
        frames = (frame for claim in for_models for frame in self._frames(claim.images))
        if "scores" in self.outputs:
            verdicts = self._classifier.classify(frames)
        else:
            verdicts = (Verdict((), vector) for vector in self._classifier.vectors(frames))
        for claim in for_results:
            for image in claim.images:
                yield self._result(claim.piece, image, list(islice(verdicts, len(image["lengths"]))))

    def _from_stored_vectors(self, claim: Claim) -> Iterator[Result]:
        """Only GantMan's model runs. An animation has the vector of one frame, so it needs both models."""
        still = [image["digest"] for image in claim.images if len(image["lengths"]) == 1]
        rows = look_up(self._store, "vectors", still, scopes=[self._settings.hub_model]).rows(["vector"])
        vectors = {row["digest"]: np.frombuffer(row["vector"], "<f2").astype(np.float32) for row in rows}
        known = [image for image in claim.images if image["digest"] in vectors]
        verdicts = self._classifier.with_vectors(self._frames(known), [vectors[image["digest"]] for image in known])
        for image, verdict in zip(known, verdicts, strict=True):
            yield self._result(claim.piece, image, [verdict], from_vectors=1)
        if others := [image for image in claim.images if image["digest"] not in vectors]:
            yield from self._from_thumbnails([Claim(claim.piece, others)])

    def _frames(self, images: list[Row]) -> Iterator[bytes]:
        return (frame for frames in packs.read_frames(self._store.folder, images) for frame in frames)

    def _result(self, piece: Piece, image: Row, frames: list["Verdict"], **counters: int) -> Result:
        """An animation gets the scores of its worst frame, and the vector of its thumbnail."""
        digest = image["digest"]
        rows = {}
        if piece.scores:
            worst = max(frames, key=lambda frame: frame.unsafe)
            overruled = max((frame.overruled for frame in frames if frame.overruled), default=None)
            row = {"digest": digest, "generation": piece.generation, "model": piece.scores, "overruled": overruled}
            rows["scores", piece.scores] = row | worst.stored
            counters |= {"scores": 1, "unsafe": int(worst.unsafe >= self._settings.unsafe_threshold)}
        if piece.vectors and frames[0].vector is not None:
            vector = frames[0].vector.astype("<f2").tobytes()
            rows["vectors", piece.vectors] = {"digest": digest, "vectorModel": piece.vectors, "vector": vector}
            counters["vectors"] = 1
        return Result(rows, counters)
