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
from spacy_pnrnet.lexicon.linking.ranking import fit_weights
from spacy_pnrnet.lexicon.matching import Term, term_key
from spacy_pnrnet.lexicon.term_lists.reading import read_terms
from spacy_pnrnet.pipeline.linker import Linker

from . import craft
from .measure import in_new_process, markdown_table, peak_megabytes, read_corpus

_TIMED_ABSTRACTS, _REMOVED_NAMES = 100, 2000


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


def hold_out_concepts(terms: Sequence[Term], part: str) -> tuple[list[Term], list[str]]:
    """The terminology without a tenth of its concepts, and a sample of their names."""
    tenth = ("train", "dev", "test").index(part)
    ids = sorted({str(term.kb_id) for term in terms})
    removed = set(Random(0).sample(ids, len(ids))[tenth::10])
    names = [str(term.pattern) for term in terms if term.kb_id in removed]
    return [term for term in terms if term.kb_id not in removed], Random(0).sample(
        names, _REMOVED_NAMES
    )


def score_removed_concepts(mesh: Path, part: str) -> str:
    """Any id is wrong for these names."""
    (kept, names), linker = hold_out_concepts(read_mesh(mesh), part), Linker()
    linker.add_terms(kept)
    given = sum(bool(linker.link(n, [pnr.Mention.at(0, len(n), "")])[0].kb_id) for n in names)
    return f"Of the names of removed concepts, {given / len(names):.1%} still get an id."


def fit_default_weights(mesh: Path, folder: Path) -> dict[str, float]:
    """On the train sets with their terminologies alone, and on names that must get no id."""
    terms, ontologies = read_mesh(mesh), read_terms(sorted((folder / "ontologies").iterdir()))
    kept, names = hold_out_concepts(terms, "train")
    bc5cdr, articles = (
        [(doc.text, gold_mentions(doc, "sc")) for doc in docs]
        for docs in (read_corpus("bc5cdr", "train"), pnr.read(folder / "train"))
    )
    removed = [(name, [pnr.Mention.at(0, len(name), "", kb_id="none")]) for name in names]
    examples = []
    for listed, documents in ((terms, bc5cdr), (ontologies, articles), (kept, removed)):
        (linker := Linker()).add_terms(listed)
        found = linker.ranker.list_examples(documents)
        examples += [e for e in found if listed is not ontologies or e.answer in linker.kb]
    return {name: round(weight, 1) for name, weight in fit_weights(examples).items()}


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
    return [f"{times * len(names):,}", f"{building:.1f}", f"{added:,.0f}", f"{share:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mesh", type=Path, help="a table of ids, names and synonyms")
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--craft", type=Path, help="its folder, to train and score on it too")
    parser.add_argument("--model", help="a pipeline for BC5CDR, to time linking against")
    parser.add_argument("--fit", action="store_true", help="only fit weights. Needs --craft")
    options = parser.parse_args()
    if options.fit:
        return print(fit_default_weights(options.mesh, options.craft))
    header = ["Names from", "Dictionary", "Likeliest id", "At the threshold", "Precision there"]
    print(markdown_table(header, list(score_gold_spans(options.mesh, options.part))))
    print(score_removed_concepts(options.mesh, options.part))
    if options.craft:
        print(markdown_table(craft.COLUMNS, [craft.measure(options.craft, "link", options.part)]))
    if options.model:
        rows = [in_new_process(measure_cost, options.mesh, options.model, n) for n in (1, 10)]
        print(markdown_table(["Names", "Seconds to build", "Added MB", "Added to tagging"], rows))


if __name__ == "__main__":
    main()
