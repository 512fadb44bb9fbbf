"""CoNLL-U, with mentions in the last column: `Entity=` brackets as in CorefUD, or BIO tags."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...records.options import Options
from ...records.record import Annotation, Record, RecordError
from ...records.sources import Source
from .sentences import Sentence, make_record
from .tags import decode_tags

# "(id-type-...)" is a whole mention, "(id-type-..." opens one, and "id)" closes it.
_BRACKET = re.compile(r"\((?P<opened>[^()]+)(?P<whole>\))?|(?P<closed>[^()]+)\)")
_ENTITY = re.compile(r"(?:^|\|)Entity=([^|]+)")
_TAG = re.compile(r"(?:^|\|)(?:NER|NE|name)=([BIELSU]-[^|]+)")
Lines = list[tuple[int, str]]


def read_conllu(source: Source, options: Options) -> Iterator[Record]:
    """One record per `# newdoc`, or per sentence if the file has none."""
    has_documents = any(line.startswith("# newdoc") for _, line in source.lines())
    documents: list[list[Lines]] = []
    for block in source.blocks():
        opens = not has_documents or any(line.startswith("# newdoc") for _, line in block)
        if opens or not documents:
            documents.append([])
        documents[-1].append(block)
    declared = re.search(r"(?m)^# global\.Entity = (\S+)", source.head())
    fields = declared[1].split("-")[2:] if declared else []
    for document in documents:
        sentences = (_try_sentence(source.path, block, fields) for block in document)
        if filled := [sentence for sentence in sentences if sentence.words or sentence.faults]:
            yield make_record(source.path, filled)


def _try_sentence(path: Path, lines: Lines, fields: list[str]) -> Sentence:
    try:
        return _read_sentence(path, lines, fields)
    except RecordError as error:
        return Sentence(f"line {lines[0][0]}", [], [], faults=[error])


def _read_sentence(path: Path, lines: Lines, fields: list[str]) -> Sentence:
    """`fields` names the values in a bracket that follow the entity's id and type."""
    words: list[str] = []
    tags: list[list[str]] = []
    spans: list[Annotation] = []
    # For each entity, the line, first word and fields of its mentions that are still open.
    unclosed: defaultdict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for number, line in lines:
        if line.startswith("#"):
            continue
        name = f"line {number}"
        columns = line.split("\t")
        if len(columns) != 10:
            raise RecordError(path, name, f"expected 10 columns, and found {len(columns)}.")
        entity = _ENTITY.search(columns[9])
        # A multiword token or an empty node may hold a bracket, but does not count as a word.
        is_word = columns[0].isdigit()
        for bracket in _BRACKET.finditer(entity[1] if entity else ""):
            identity = bracket["closed"]
            if bracket["opened"]:
                identity, _, attributes = bracket["opened"].partition("-")
                unclosed[identity].append((number, len(words), attributes))
            if bracket["closed"] or bracket["whole"]:
                if not unclosed[identity]:
                    raise RecordError(path, name, f"entity {identity} closes without opening.")
                _, first, attributes = unclosed[identity].pop()
                label, *more = attributes.split("-", len(fields) or 1)
                details = dict(zip(fields or ["other fields"], more, strict=False))
                span = Annotation.at(first, len(words) + is_word, label, details=details)
                if "[" in identity or span.start == span.end:
                    cause = "part of a discontinuous mention" if "[" in identity else "no words"
                    span = replace(span, dropped=cause)
                spans.append(span)
        if is_word:
            words.append(columns[1])
            tags.append(_TAG.findall(columns[9]))
    for identity, mentions in unclosed.items():
        if mentions:
            raise RecordError(path, f"line {mentions[0][0]}", f"entity {identity} never closes.")
    return Sentence(f"line {lines[0][0]}", words, spans + decode_tags(tags))
