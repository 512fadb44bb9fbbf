"""The GENIA term corpus's XML, as the nested NER literature reads it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from xml.etree.ElementTree import Element

from ....errors import InputError
from ...records.options import Options
from ...records.record import Annotation, Record
from ...records.sources import Source
from ..tokens.sentences import Sentence, make_record

_LABEL = re.compile(r"G#(DNA|RNA|protein|cell_line|cell_type)")
_TEST_SENTENCES = 1854


def read_genia(source: Source, options: Options) -> Iterator[Record]:
    """One record per abstract. `genia-tokens` splits tokens at whitespace and term boundaries."""
    path, part, own_tokens = source.path, options.part, options.format == "genia-tokens"
    sentences = [
        (article, sentence)
        for article in source.xml().iter("article")
        for sentence in article.iter("sentence")
    ]
    if not sentences:
        raise source.error("not GENIA's XML, since no <article> holds a <sentence>.")
    if part is not None:
        sentences = sentences[_part_slice(path, [article for article, _ in sentences], part)]
    for article, pairs in groupby(sentences, key=itemgetter(0)):
        yield _read_article(path, article, [sentence for _, sentence in pairs], own_tokens)


def _part_slice(path: Path, articles: list[Element], part: str) -> slice:
    """Test is the standard last 1,854 sentences. Dev is the last 10% of the rest, by abstract.

    `articles` holds each sentence's article.
    """
    test_start = len(articles) - _TEST_SENTENCES
    if test_start <= 0:
        raise InputError(f"{path}: its {len(articles)} sentences are too few for GENIA's split.")
    dev_start = articles.index(articles[test_start - test_start // 10])
    parts = {
        "train": slice(dev_start),
        "dev": slice(dev_start, test_start),
        "test": slice(test_start, None),
    }
    if part not in parts:
        raise InputError(f"--part must be one of {', '.join(parts)}, not {part!r}.")
    return parts[part]


def _read_article(
    path: Path, article: Element, sentences: list[Element], own_tokens: bool
) -> Record:
    text = ""
    term_edges: set[int] = set()
    labels: dict[tuple[int, int], str] = {}

    def read(element: Element) -> None:
        nonlocal text
        text += element.text or ""
        for child in element:
            start = len(text)
            read(child)
            term_edges.update((start, len(text)))
            # Coordinations, whose class reads "(AND ...)", do not match; the terms in them do.
            if match := _LABEL.match(child.get("sem", "")):
                # One label per span: protein if it is among them, and otherwise the innermost.
                extent = (start, len(text))
                if match[1] == "protein" or extent not in labels:
                    labels[extent] = match[1]
            text += child.tail or ""

    title = article.findall("title/sentence")
    sentence_starts = []
    for i, sentence in enumerate(sentences):
        if i:
            text += "\n" if sentences[i - 1] in title else " "
        sentence_starts.append(len(text))
        read(sentence)

    name = article.findtext("articleinfo/bibliomisc") or f"the article beginning {text[:30]!r}"
    record = Record(
        path=path,
        text=text,
        annotations=[Annotation.at(*extent, label) for extent, label in labels.items()],
        sentence_starts=sentence_starts,
    )
    record = _on_own_tokens(record, term_edges) if own_tokens else record
    return replace(record, name=name, benchmark=True)


def _on_own_tokens(record: Record, term_edges: set[int]) -> Record:
    """Rewrite the text as tokens joined by single spaces, as `Record.tokens` requires."""
    text = record.text
    gaps = {edge for gap in re.finditer(r"\s+", text) for edge in gap.span()}
    cuts = sorted({0, len(text)} | gaps | term_edges)
    tokens = [(start, end) for start, end in pairwise(cuts) if not text[start].isspace()]
    word_at = partial(bisect_left, [start for start, _ in tokens])
    spans = [Annotation.at(word_at(a.start), word_at(a.end), a.label) for a in record.spans]
    joined = make_record(record.path, [Sentence("", [text[a:b] for a, b in tokens], spans)])
    starts = [start for start, _ in joined.tokens or ()] + [len(joined.text)]
    firsts = map(word_at, record.sentence_starts or ())
    return replace(joined, sentence_starts=[starts[first] for first in firsts])
