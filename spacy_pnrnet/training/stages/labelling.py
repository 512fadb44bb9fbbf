"""The first stage: labellers fill in what the gold leaves unannotated, on copies of it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from wasabi import msg

from ...data.annotations.label_choice import read_label_rules, rename_label
from ...data.annotations.span_groups import get_coverage
from ...data.corpus.convert import Corpus
from ...data.tokenizer import refine_tokenizer
from ...errors import InputError
from ...lexicon.lexicon import Lexicon
from ...lexicon.matching import TermMatcher
from ...lexicon.term_lists.checks import check_terms
from ...lexicon.term_lists.reading import named_labels, read_terms
from ...model.windows import group_in_order
from ...pipeline.loading import find_pnrnet, find_span_pipe
from ...util.files import write_text
from ..data import TrainingData
from ..options import TrainOptions
from ..recipe import Recipe
from ..weak.labellers import BaseLabeller, Labeller, TermLabeller, leave_open
from ..weak.unlabelled import cut_long_texts


def read_term_list(options: TrainOptions, corpus: Corpus) -> TermLabeller | None:
    if not options.terms:
        return None
    reading = corpus.options
    given = read_terms(
        options.terms,
        encoding=reading.encoding,
        columns=options.term_columns,
        related_synonyms=options.related_synonyms,
    )
    names = {label: rename_label(label, reading.labels or ()) for label in {t.label for t in given}}
    terms = [term._replace(label=label) for term in given if (label := names[term.label])]
    gold = [doc for doc in corpus.parts["train"] if reading.spans_key in doc.spans]
    labeller = TermLabeller(TermMatcher(terms, reading.lang), gold, reading.spans_key)
    labeller.own_labels = set(names)
    if dropped := len(given) - len(terms):
        msg.info(f"--labels left out {dropped:,} terms")
    return labeller


def require_usable_terms(
    nlp: Language, terms: TermLabeller, data: TrainingData, lists: Sequence[str | Path]
) -> None:
    """The labels that a base knows count as the gold's."""
    counts = Counter(mention.label for mention in data.marked)
    named = {*named_labels(lists), *find_span_pipe(nlp).pipe.labels}
    sample = chain(data.gold, _tokenize(nlp, cut_long_texts(data.unlabelled)))
    check_terms(
        terms.matcher, counts, sample, named=named, chosen=data.renaming, spans_key=data.key
    )


def _tokenize(nlp: Language, texts: Iterable[str]) -> Iterator[Doc]:
    """The config adds the fine rules only at initialization, which comes after labelling."""
    is_fine = "spacy_pnrnet.fine_tokenizer" in str(nlp.config["initialize"].get("before_init"))
    return map((refine_tokenizer(nlp) if is_fine else nlp).make_doc, texts)


def label(
    nlp: Language, data: TrainingData, labellers: Sequence[Labeller], recipe: Recipe
) -> tuple[Sequence[Doc], Sequence[Doc], list[str]]:
    """The training Docs, the dev Docs, and the labels that only machines have marked.

    With no gold, the first unlabelled texts are used. Dev gets only a base's labels, so that its
    score shows whether they are forgotten.
    """
    key, used = data.key, {m.label for m in data.marked}
    if not (labellers or data.has_base):
        return data.gold, data.dev, []
    docs, dev = (list(leave_open(part, data.gold, key)) for part in (data.gold, data.dev))
    if data.has_base:
        labels = find_span_pipe(nlp).pipe.labels
        docs = BaseLabeller(nlp, labels, soft=True).label(docs, key)
        dev = BaseLabeller(nlp, labels, soft=False).label(dev, key)
    if not docs:
        first = next(group_in_order(cut_long_texts(data.unlabelled), recipe.seed_characters), [])
        docs = list(_tokenize(nlp, first))
    for labeller in labellers:
        docs = labeller.label(docs, key)
    if not any(doc.spans.get(key) for doc in docs):
        raise InputError(
            f"There is no gold, and the list or teacher finds nothing in {len(docs):,} texts."
        )
    marked = {label for doc in docs for label in get_coverage(doc, key).by_machine}
    known = used.union(marked, *(labeller.own_labels for labeller in labellers))
    for old, new, _ in read_label_rules(data.renaming):
        if known.isdisjoint({old, new}):
            raise InputError(
                f"--labels: nothing has {old!r}. There are {', '.join(sorted(known))}."
            )
    if taught := sorted(marked - used):
        msg.info(f"Learning {', '.join(taught)} from machine labels, since the gold has none")
    return docs, dev, taught


def keep_lexicon(
    nlp: Language, data: TrainingData, terms: TermLabeller | None, recipe: Recipe
) -> None:
    """Give the network the names whose matches it reads. They are added to a base's."""
    if not (recipe.lexicon and (pipe := find_pnrnet(nlp))):
        return
    pipe.lexicon = pipe.lexicon or Lexicon(None, str(nlp.lang))
    if terms and "terms" in recipe.lexicon:
        pipe.lexicon.add_list(terms.matcher)
    if {"gold", "linked"}.intersection(recipe.lexicon):
        pipe.lexicon.add_gold(data.gold, data.key, needs_id="gold" not in recipe.lexicon)


def report_terms(terms: TermLabeller, path: Path) -> None:
    write_text(path, json.dumps(terms.usage.to_dict(), indent=2, ensure_ascii=False))
    print(f"The term list, as {path} has in full:\n{terms.usage.describe(terms.labels)}")
