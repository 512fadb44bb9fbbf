"""Identifiers: on BC5CDR's gold spans, from six articles of CRAFT, and what they cost."""

import argparse
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import spacy
from spacy.tokens import Doc

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.span_groups import gold_mentions
from spacy_pnrnet.lexicon.matching import Term, term_key
from spacy_pnrnet.lexicon.term_lists.reading import read_terms
from spacy_pnrnet.pipeline.linker import Linker

from . import craft
from .measure import in_new_process, markdown_table, peak_megabytes, read_corpus

_TIMED_ABSTRACTS = 100


def read_mesh(path: Path) -> list[Term]:
    return read_terms([path], columns="id,term,synonyms", needs_label=False)


def score_gold_spans(mesh: Path, part: str) -> Iterator[list[str]]:
    """As shares of all gold mentions, of which a few have no id and so cannot be right."""
    terms, train, docs = (
        read_mesh(mesh),
        read_corpus("bc5cdr", "train"),
        read_corpus("bc5cdr", part),
    )
    gold = [(doc.text, gold_mentions(doc, "sc")) for doc in docs]
    wanted, linker = [m for _, own in gold for m in own], Linker()
    linker.add_terms(terms)
    for name, taught in (("MeSH", []), ("MeSH and the training abstracts", train)):
        linker.learn(taught)
        known = _look_up(terms, taught)
        plain = sum(known.get(term_key(m.text or ""), "") == m.kb_id for m in wanted)
        found = [mention for text, own in gold for mention in linker.ranker(text, own)]
        right = [(a.kb_score or 0, a.kb_id == b.kb_id) for a, b in zip(found, wanted, strict=True)]
        best = [is_right for score, is_right in right if score]
        given = [is_right for score, is_right in right if score >= linker.threshold]
        shares = [n / len(wanted) for n in (plain, sum(best), sum(given))]
        yield [name, *(f"{100 * share:.1f}" for share in (*shares, sum(given) / len(given)))]


def _look_up(terms: Sequence[Term], gold: Sequence[Doc]) -> dict[str, str | None]:
    """The gold's commonest id for a string wins over the terminology's."""
    found = (m for doc in gold for m in pnr.mentions(doc) if m.kb_id)
    counts = Counter((term_key(m.text or ""), m.kb_id) for m in found)
    listed = {term_key(str(term.pattern)): term.kb_id for term in reversed(terms)}
    return listed | dict(pair for pair, _ in reversed(counts.most_common()))


def measure_cost(mesh: Path, model: str, times: int) -> list[str]:
    """Each further copy of the names has a made-up word added to each."""
    nlp, rng, names = spacy.load(model), Random(0), read_mesh(mesh)
    texts = [doc.text for doc in read_corpus("bc5cdr", "test")[:_TIMED_ABSTRACTS]]
    began = time.process_time()
    docs = list(nlp.pipe(texts))
    tagging, before, began = time.process_time() - began, peak_megabytes(), time.process_time()
    linker: Any = nlp.add_pipe("pnrnet_linker")
    copies = (
        Term("", f"{term.pattern} {''.join(rng.choices('aeilnorst', k=6))}", f"{term.kb_id}.{n}")
        for n in range(1, times)
        for term in names
    )
    linker.add_terms([*names, *copies])
    building, began = time.process_time() - began, time.process_time()
    list(map(linker, docs))
    share, added = (time.process_time() - began) / tagging, peak_megabytes() - before
    return [f"{times * len(names):,}", f"{building:.0f}", f"{added:,.0f}", f"{share:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mesh", type=Path, help="a table of ids, names and synonyms")
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--craft", type=Path, help="its folder, to train and score on it too")
    parser.add_argument("--model", help="a pipeline for BC5CDR, to time linking against")
    options = parser.parse_args()
    header = ["Names from", "Look-up", "Likeliest id", "At the threshold", "Precision there"]
    print(markdown_table(header, list(score_gold_spans(options.mesh, options.part))))
    if options.craft:
        print(markdown_table(craft.COLUMNS, [craft.measure(options.craft, "link", options.part)]))
    if options.model:
        rows = [in_new_process(measure_cost, options.mesh, options.model, n) for n in (1, 10)]
        print(markdown_table(["Names", "Seconds to build", "Added MB", "Added to tagging"], rows))


if __name__ == "__main__":
    main()
