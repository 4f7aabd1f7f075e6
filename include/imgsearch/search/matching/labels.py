"""What a result says of itself: why it was found, and which of its group's versions it shows."""

import json
from collections.abc import Sequence

from imgsearch.search.guard import Guard
from imgsearch.search.matching.fetch import Fetcher
from imgsearch.search.matching.filters import among
from imgsearch.search.matching.order import Order
from imgsearch.search.matching.plan import Plan
from imgsearch.search.matching.ranking import digests_of, having
from imgsearch.search.matching.sections import Queried
from imgsearch.search.reader import Document, Reader

_TEXTS = ("imgAlt", "imgTitle", "imgCaption")
_OF_THE_HIT = ("score", "matchedBy", "missingWords", "isCopy", "versions")
_LARGEST_FIRST = "product(imgWidth,imgHeight) desc,firstCapture asc,imgDigest asc"
_WITH_WORDS = " ".join(f"{name}:*" for name in _TEXTS)


class Labeller:
    """Completes the documents of one search."""

    def __init__(self, reader: Reader, plan: Plan, order: Order, fields: str) -> None:
        self._reader = reader
        self._plan = plan
        self._order = order
        self._fields = fields
        self._alike = order.copies.union(digests_of(order.lookalikes.matches))

    def matches(self, documents: list[Document], filters: Sequence[str]) -> list[Document]:
        further = self._further_among(documents)
        only_alike = self._order.only_alike.union(digest for digest, is_worded in further.items() if not is_worded)
        for document in documents:
            digest = document["imgDigest"]
            reasons = []
            if self._plan.query.terms and digest not in only_alike:
                reasons.append("words")
            if digest in self._alike or digest in further:
                reasons.append("appearance")
            if reasons:
                document["matchedBy"] = reasons
        return self._completed(documents, filters)

    def nearest(self, documents: list[Document], filters: Sequence[str]) -> list[Document]:
        missing = self._missing_words(documents) if documents and self._plan.query.terms else {}
        for document in documents:
            document["matchedBy"] = ["nearest"]
            if document["imgDigest"] in missing:
                document["missingWords"] = missing[document["imgDigest"]]
        return self._completed(documents, filters)

    def _completed(self, documents: list[Document], filters: Sequence[str]) -> list[Document]:
        plan = self._plan
        if plan.copies:
            for document in documents:
                document["isCopy"] = document["imgDigest"] in self._order.copies
        if plan.request.fold:
            self._count_versions(documents)
            if not plan.query.sort and not plan.copies:  # those orders are by a fact of the version that is shown
                documents = self._largest_versions(documents, filters)
        return with_verdicts(documents, plan.guard)

    def _further_among(self, documents: Sequence[Document]) -> dict[str, bool]:
        """Returns, for each of the documents that is an unlisted match by appearance, whether it has the words too."""
        if not (further := self._order.lookalikes.further):
            return {}
        if not (unknown := set(digests_of(documents)) - self._alike):
            return {}
        worded = "*:*" if self._plan.is_by_picture else self._plan.worded  # a picture's filters demand the words
        flags = {"fl": "imgDigest,isWorded:exists(query($isWorded))", "isWorded": worded}
        hits, _ = self._reader.find({"q": among("imgDigest", unknown), **flags}, further.filters, rows=len(unknown))
        return {hit["imgDigest"]: hit["isWorded"] for hit in hits}

    def _missing_words(self, documents: Sequence[Document]) -> dict[str, list[str]]:
        """Returns, by digest, the query's words that each image lacks."""
        if self._plan.is_by_picture:  # its filters demand them all
            return {digest: [] for digest in digests_of(documents)}
        terms = {f"term{place}": term for place, term in enumerate(self._plan.terms)}
        parameters = {name: having([term], self._plan.ranking.fields) for name, term in terms.items()}
        parameters["q"] = among("imgDigest", digests_of(documents))
        parameters["fl"] = ",".join(["imgDigest", *(f"{name}:exists(query(${name}))" for name in terms)])
        rows, _ = self._reader.find(parameters, [], rows=len(documents))
        return {row["imgDigest"]: [term.text for name, term in terms.items() if not row[name]] for row in rows}

    def _count_versions(self, documents: Sequence[Document]) -> None:
        if not (groups := {document["group"] for document in documents if "group" in document}):
            return
        facets = {"groups": {"type": "terms", "field": "group", "limit": -1, "method": "dvhash"}}
        parameters = {"q": among("group", groups), "json.facet": json.dumps(facets)}
        reply = self._reader.select(parameters, self._plan.guard.filters(safe=self._plan.safe), rows=0)
        sizes = {bucket["val"]: bucket["count"] for bucket in reply["facets"].get("groups", {}).get("buckets", [])}
        for document in documents:
            document["versions"] = sizes.get(document.get("group"), 1)

    def _largest_versions(self, hits: list[Document], filters: Sequence[str]) -> list[Document]:
        """Puts each group's largest version that passes the filters in the place of its best hit.

        It gets the hit's words, which fit the query best, or if the hit has none those of the best described version.
        """
        grouped = [hit for hit in hits if hit.get("versions", 1) > 1]
        largest = self._first_versions(grouped, _LARGEST_FIRST, filters)
        wants_words = not set(self._fields.split(",")).isdisjoint(_TEXTS)
        wordless = [hit for hit in grouped if wants_words and not hit.keys() & _TEXTS]
        described = self._first_versions(wordless, f"prior desc,{_LARGEST_FIRST}", [*filters, _WITH_WORDS])

        documents = []
        for hit in hits:
            version = largest.get(hit.get("group", ""), hit)
            words = described.get(hit.get("group", ""), hit)
            document = {name: value for name, value in version.items() if name not in _TEXTS}
            document |= {name: words[name] for name in _TEXTS if name in words}
            documents.append(document | {name: hit[name] for name in _OF_THE_HIT if name in hit})
        return documents

    def _first_versions(self, hits: Sequence[Document], sort: str, filters: Sequence[str]) -> dict[str, Document]:
        """Returns, by group, the version that comes first in a Solr sort."""
        if not hits:
            return {}
        members = Queried({"q": among("group", {hit["group"] for hit in hits}), "sort": sort})
        page = Fetcher(self._reader, lambda: filters, self._fields, fold=True).page([members], 0, len(hits))
        return {document["group"]: document for document in page.documents}


def with_verdicts(documents: list[Document], guard: Guard) -> list[Document]:
    """Sets each document's `unsafe`, which a person's verdict may have changed since it was indexed."""
    for document in documents:
        document["unsafe"] = guard.unsafe(document["imgDigest"], document.get("unsafe"))
    return documents
