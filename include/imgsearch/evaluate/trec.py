"""TREC's topics, qrels and run files, also as editors and spreadsheets save them."""

import csv
import html
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from imgsearch.core.errors import UserError
from imgsearch.core.progress import warn
from imgsearch.core.text import read_typed_file

Topics = dict[str, str]  # id: query
Qrels = dict[str, dict[str, int]]  # topic: {document: grade}
Run = dict[str, dict[str, float]]  # topic: {document: score}

MAX_BYTES = 256 * 2**20
MAX_GRADE = 1000

_MAX_HEADINGS = 5
_EMPTY = re.compile(r'[\s,;"]*(#|$)')
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.I | re.A)
_ITERATION = re.compile(r"Q?\d+([.,]\d+)?", re.I | re.A)
_DIGEST = re.compile(r"[0-9a-f]{64}", re.I)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TOPIC_HEADING = re.compile(r"(topic|query|q)?[-_ ]?(id|num|number)|topic", re.I)


@dataclass(frozen=True)
class _Line:
    file: Path
    number: int
    text: str

    def wrong(self, problem: str) -> UserError:
        return UserError(f"{self.file}, line {self.number}: {problem}")


def read_qrels(file: Path) -> Qrels:
    qrels: Qrels = {}
    for line, (topic, _, document, written) in _rows(file, "TOPIC 0 DOCUMENT GRADE"):
        grade = _number(line, "grade", written)
        if not grade.is_integer() or abs(grade) > MAX_GRADE:
            raise line.wrong(f"the grade is {written[:40]}. Write a whole number up to {MAX_GRADE}, such as 0, 1 or 2.")
        if (before := qrels.setdefault(topic, {}).setdefault(document, int(grade))) != grade:
            raise line.wrong(f"{document[:80]} already has the grade {before} for topic {topic[:40]}. Keep one.")
    if not qrels:
        raise UserError(f"{file} holds no judgements. Each line should be: TOPIC 0 DOCUMENT GRADE")
    return qrels


def read_run(file: Path) -> Run:
    """Reads a run file. As in trec_eval, the scores give the order and the ranks do not."""
    run: Run = {}
    doubtful = None
    commas = False
    others = False
    for line, (topic, _, document, rank, score, _) in _rows(file, "TOPIC Q0 DOCUMENT RANK SCORE NAME"):
        _number(line, "rank", rank)
        if document in (scores := run.setdefault(topic, {})):
            raise line.wrong(f"{document[:80]} is listed twice for topic {topic[:40]}. Keep one.")
        scores[document] = _number(line, "score", score)
        if _THOUSANDS.fullmatch(score):
            doubtful = doubtful or (line, score)
        else:
            commas = commas or "," in score
            others = others or "," not in score
    if doubtful and others and not commas:
        raise doubtful[0].wrong(f"the comma in {doubtful[1]} may mark decimals or thousands. Write 1.234 or 1234.")
    if not run:
        raise UserError(f"{file} holds no results. Each line should be: TOPIC Q0 DOCUMENT RANK SCORE NAME")
    return run


def read_topics(file: Path) -> Topics:
    """TREC's <top> elements, or lines of an id and a query. Further columns are notes."""
    text = _text(file)
    topics = Topics()
    for line, topic, query in (_tagged if re.search("<top>", text, re.I) else _listed)(file, text):
        query = " ".join(query.split())
        if not query or len(topic.split()) != 1:
            raise line.wrong("a topic needs an id without spaces, and a query. Start a title or a comment with #.")
        if topics.setdefault(topic, query) != query:
            raise line.wrong(f"the id {topic[:40]} is already that of another query. Give each its own.")
    if not topics:
        raise UserError(f"{file} holds no topics. Each line should be an id, a tab and a query.")
    return topics


def write_run(file: Path, name: str, run: Run) -> None:
    lines = (
        f"{topic} Q0 {document} {rank} {score:g} {name}\n"
        for topic, scores in run.items()
        for rank, (document, score) in enumerate(in_order(scores), 1)
    )
    file.write_text("".join(lines), encoding="utf-8")


def in_order(scores: dict[str, float]) -> list[tuple[str, float]]:
    """trec_eval's order, in which a tie goes to the later name."""
    return sorted(scores.items(), key=lambda item: (item[1], item[0]), reverse=True)


def _text(file: Path) -> str:
    if file.is_dir() or not file.exists():
        raise UserError(f"There is no file {file}.")
    if file.stat().st_size > MAX_BYTES:
        raise UserError(f"{file} is larger than {MAX_BYTES >> 20} MB. Split it by topic.")
    # Files joined by cat or copy keep each one's byte-order mark.
    return unicodedata.normalize("NFC", read_typed_file(file)).replace("\ufeff", "").replace("\x1a", "")


def _lines(file: Path, text: str) -> Iterator[_Line]:
    return (_Line(file, number, line) for number, line in enumerate(text.split("\n"), 1) if not _EMPTY.match(line))


def _cells(line: _Line, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line.text], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise line.wrong(f"{error}. Save the file as plain text.") from error
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _rows(file: Path, form: str) -> Iterator[tuple[_Line, list[str]]]:
    width = len(form.split())
    headings = 0
    for line in _lines(file, _text(file)):
        fields = _fields(line, width)
        if headings < _MAX_HEADINGS and not any(_NUMBER.fullmatch(f) or _ITERATION.fullmatch(f) for f in fields):
            warn(f"{file}, line {line.number}: skipped as a heading.")
            headings += 1
            continue
        if len(fields) != width or not all(fields) or not _ITERATION.fullmatch(fields[1]):
            raise line.wrong(f"{line.text.strip()[:120]!r} should be: {form}. Start a title or a comment with #.")
        headings = _MAX_HEADINGS
        if _DIGEST.fullmatch(fields[2]):
            fields[2] = fields[2].lower()
        yield line, fields


def _fields(line: _Line, width: int) -> list[str]:
    """Split at spaces, unless the line's first separator is a spreadsheet's."""
    first = re.match(r"\s*[^\s,;]*(?: *([,;])|\s)", line.text)
    if first and first[1]:
        fields = _cells(line, first[1])
        return fields[0].split() if len(fields) == 1 else fields
    fields = line.text.strip().rstrip(",;").split()
    return [field.strip('"') for field in fields] if len(fields) == width else fields


def _number(line: _Line, name: str, written: str) -> float:
    spelled = written.replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(spelled) or not math.isfinite(value := float(spelled.replace(",", "."))):
        raise line.wrong(f"the {name} is {written[:40]!r}. Write a number.")
    return value


def _tagged(file: Path, text: str) -> Iterator[tuple[_Line, str, str]]:
    before, *tops = re.split("<top>", text, flags=re.I)
    number = 1 + before.count("\n")
    for top in tops:
        topic = re.search(r"<num>\s*(?:number:)?([^<\n]*)", top, re.I)
        title = re.search(r"<title>\s*(?:topic:)?([^<]*)", top, re.I)
        yield _Line(file, number, top), topic[1].strip() if topic else "", html.unescape(title[1]) if title else ""
        number += top.count("\n")


def _listed(file: Path, text: str) -> Iterator[tuple[_Line, str, str]]:
    lines = list(_lines(file, text))
    rows = [_id_and_query(line) for line in lines]
    heading = next((at for at, row in enumerate(rows[:_MAX_HEADINGS]) if _TOPIC_HEADING.fullmatch(row[0])), -1)
    tabbed = any("\t" in line.text.strip() for line in lines)
    for line, (topic, query) in list(zip(lines, rows, strict=True))[heading + 1 :]:
        # Without this, the first word of a title or of a bare query would pass for an id.
        if not re.match(r"\s*[^\s,;]+ *[\t,;]", line.text) and (tabbed or not re.search(r"\d", topic)):
            topic = ""
        yield line, topic, query


def _id_and_query(line: _Line) -> tuple[str, str]:
    text = line.text.strip()
    if "\t" in text and not text.startswith('"'):
        topic, query = (cell.strip() for cell in text.split("\t")[:2])
        # A spreadsheet wraps a cell that has quotes and doubles them. A phrase as typed has no doubled ones.
        return topic, [*_cells(line, "\t"), ""][1] if query.startswith('"') and '""' in query else query
    if match := re.match(r"[^\s,;]+ *([\t,;])", text):
        topic, query, *_ = *_cells(line, match[1]), "", ""
        return topic, query
    topic, _, query = text.replace("\xa0", " ").partition(" ")
    return topic, query
