"""What marks mentions besides people: a term list, a teacher, and the base of a fine-tuning."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile, tee
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from wasabi import msg

from ..annotations.attributes import AttributeUse
from ..annotations.mentions import Mention
from ..annotations.nesting import find_parents
from ..annotations.span_groups import (
    dropped_mentions,
    ents_as_mentions,
    get_coverage,
    mentions,
    set_mentions,
)
from ..corpus.labels import rename_label
from ..errors import InputError
from ..evaluation.scoring import name_model, open_model
from ..evaluation.threshold import lowered_threshold, threshold_holder
from ..files import replacing, write_text
from ..lexicon.matching import Term, TermMatcher, term_key
from ..lexicon.term_lists import read_terms
from ..lexicon.usage import TermUsage
from ..pipeline.loading import find_pnrnet, load_pipeline
from ..pipeline.saving import strip_vocab
from ..windows import group_in_order
from .configs import Choices
from .guesses import LOWEST_SCORE, add_guesses, add_matches, coverage_of
from .selection import find_tagger

_SEED_CHARACTERS = 120_000
# Gold with this many mentions, and next to none inside another, says that matches must not nest.
_FEWEST_FOR_FLAT, _NESTED_SHARE = 50, 0.01
# Small, so that a slow teacher stops soon after its time is up.
_TEXTS_AT_ONCE = 16


def guess(
    nlp: Language, texts: Iterable[str | Doc], *, soft: bool = True
) -> Iterator[list[Mention]]:
    """What any pipeline finds: if `soft`, with what is under its threshold too."""
    pnrnet = find_pnrnet(nlp)
    with ExitStack() as stack:
        for name, pipe in nlp.pipeline:
            is_scored = pipe is pnrnet or nlp.get_pipe_meta(name).factory == "spancat"
            if soft and is_scored and threshold_holder(pipe)["threshold"] > LOWEST_SCORE:
                stack.enter_context(lowered_threshold(pipe, LOWEST_SCORE))
        for doc in nlp.pipe(texts, batch_size=_TEXTS_AT_ONCE):
            if pnrnet:
                # Spelled out, so that an attribute's absence is taught too.
                yield [
                    replace(
                        m,
                        attributes=dict.fromkeys(pnrnet.attributes_of(m.label), False)
                        | dict(m.attributes),
                    )
                    for m in mentions(doc, pnrnet.spans_key)
                ]
                continue
            found = [*(m for key in doc.spans for m in mentions(doc, key)), *ents_as_mentions(doc)]
            yield list({m.key: m for m in reversed(found) if m.label}.values())


class Teachers:
    def __init__(self, choices: Choices, gpu_id: int):
        self._rules = choices.reading.labels or ()
        self._old_names: set[str] = set()
        self.usage = TermUsage()
        self.terms = self.teacher = None
        self._teacher_labels: set[str] = set()  # those that it has given so far
        if choices.terms:
            terms = read_terms([choices.terms], encoding=choices.reading.encoding)
            renamed = ((self._rename(label), pattern) for label, pattern, *_ in terms)
            self.terms = TermMatcher([Term(label, pattern) for label, pattern in renamed if label])
            msg.info(f"{len(self.terms.terms):,} terms, of {', '.join(sorted(self.terms.labels))}")
        if choices.teacher:
            self.teacher = open_model(choices.teacher, gpu_id)

    def _rename(self, label: str) -> str | None:
        self._old_names.add(label)
        return rename_label(label, self._rules)

    def match(self, doc: Doc, *, count: bool = True) -> list[Mention]:
        found = self.terms(doc) if self.terms else []
        if count:
            self.usage.add(doc.text, found)
        return found

    def ask(self, texts: Iterable[str]) -> Iterator[list[Mention]]:
        """The teacher's mentions, under the names that `--labels` gives them."""
        assert self.teacher is not None
        for found in guess(self.teacher, texts):
            renamed = ((mention, self._rename(mention.label)) for mention in found)
            kept = [replace(mention, label=label) for mention, label in renamed if label]
            self._teacher_labels.update(mention.label for mention in kept)
            yield kept

    def label(self, docs: Iterable[Doc], key: str, *, count: bool = True) -> list[Doc]:
        """Mark in each what its gold leaves open, by the teacher and the list."""
        docs, asked = tee(docs)
        answers = self.ask(doc.text for doc in asked) if self.teacher else ([] for _ in asked)
        # All are asked first, since the teacher's silence on a label counts once it has used it.
        pairs = list(zip(answers, docs, strict=True))
        for answer, doc in pairs:
            matches = self.match(doc, count=count)
            if self.teacher:
                add_guesses(doc, key, add_matches(answer, matches), self._teacher_labels)
            if self.terms:
                add_guesses(doc, key, matches, self.terms.labels, listed=True)
        return [doc for _, doc in pairs]

    def write_seed(self, nlp: Language, texts: Iterable[str], path: Path, minutes: float) -> None:
        """With no gold, the first texts stand in for it, as the teacher and the list mark them."""
        first = next(group_in_order(texts, _SEED_CHARACTERS), [])
        docs = self.label(until(map(nlp.make_doc, first), 30 * minutes), "sc", count=False)
        if not any(doc.spans["sc"] for doc in docs):
            who = f"The teacher {name_model(self.teacher)}" if self.teacher else "The term list"
            raise InputError(
                f"{who} finds nothing in the first {len(docs):,} texts, and there is no gold."
            )
        with replacing(path) as partial:
            DocBin(["ORTH"], store_user_data=True, docs=docs).to_disk(partial)

    def fill_gold(
        self, train: Sequence[Example], dev: Sequence[Example], key: str, base: Language | None
    ) -> list[str]:
        """Machines mark the labels and attributes that the gold never uses.

        Returns those labels. Dev gets only the base's, by which a checkpoint shows what it kept.
        """
        docs = [eg.reference for eg in train if get_coverage(eg.reference, key).is_by_people]
        used = {span.label_ for doc in docs for span in doc.spans[key]}
        if base is None and self.terms is None and self.teacher is None:
            return []
        names = AttributeUse(mention for doc in docs for mention in mentions(doc, key)).counts
        for doc in (*docs, *(example.reference for example in dev)):
            coverage, own = get_coverage(doc, key), mentions(doc, key)
            if coverage.labels is None:
                coverage = replace(coverage, labels=frozenset(used | {m.label for m in own}))
            if coverage.attributes is None:
                coverage = replace(
                    coverage, attributes=frozenset({*names, *AttributeUse(own).counts})
                )
            set_mentions(doc, own, key, dropped=dropped_mentions(doc, key), coverage=coverage)
        if self.terms:
            self._learn_from_gold(docs, key)
        if base is not None:
            _keep_labels(base, train, key, soft=True)
            _keep_labels(base, dev, key, soft=False)
        if self.terms or self.teacher:
            self.label(docs, key, count=False)
        marked = {label for eg in train for label in coverage_of(eg.reference, key).by_machine}
        self._require_known(used | marked)
        return sorted(marked - used)

    def _learn_from_gold(self, docs: Sequence[Doc], key: str) -> None:
        assert self.terms is not None
        count = nested = 0
        for doc in docs:
            coverage, gold, matches = get_coverage(doc, key), mentions(doc, key), self.match(doc)
            self.usage.compare(
                doc.text, (m for m in matches if coverage.is_complete(m.label)), gold
            )
            if all(map(coverage.is_complete, self.terms.labels)):
                count += len(gold)
                nested += sum(parent is not None for parent in find_parents(gold))
        self.terms.excluded.update(self.usage.contradicted)
        self.terms.nests = count < _FEWEST_FOR_FLAT or nested > _NESTED_SHARE * count

    def _require_known(self, labels: set[str]) -> None:
        known = labels | self._old_names
        for old, _, new in (rule.partition("=") for rule in self._rules):
            if known.isdisjoint({old.strip(), new.strip()}):
                raise InputError(
                    f"--labels: nothing has {old!r}. There are {', '.join(sorted(known))}."
                )

    def phrases(self) -> dict[str, list[str]]:
        """The list's terms by label, without those that the gold contradicts."""
        by_label, wrong = defaultdict(list), set(self.usage.contradicted)
        for label, term, *_ in self.terms.terms if self.terms else ():
            if isinstance(term, str) and term.strip() and (label, term_key(term)) not in wrong:
                by_label[label].append(term)
        return dict(by_label)

    def keep_terms(self, pipeline: Path) -> None:
        nlp = load_pipeline(pipeline)
        name, _, key = find_tagger(nlp)
        adder: Any = nlp.add_pipe("pnrnet_terms", after=name, config={"spans_key": key})
        adder.matcher = self.terms
        with replacing(pipeline) as partial:
            strip_vocab(nlp).to_disk(partial)

    def report(self, path: Path) -> None:
        if self.terms:
            write_text(path, srsly.json_dumps(self.usage.to_dict(), indent=2))
            print(
                f"The term list, as {path} has in full:\n{self.usage.describe(self.terms.labels)}"
            )


def until(docs: Iterable[Doc], seconds: float) -> Iterator[Doc]:
    """The first, and as many more as are taken in this time."""
    deadline = time.monotonic() + seconds
    pairs = takewhile(lambda pair: not pair[0] or time.monotonic() < deadline, enumerate(docs))
    return (doc for _, doc in pairs)


def _keep_labels(base: Language, examples: Sequence[Example], key: str, *, soft: bool) -> None:
    """The base marks its labels and attributes wherever nobody has annotated them."""
    pipe = find_tagger(base)[1]

    def unmarked(example: Example) -> list[str]:
        coverage = get_coverage(example.reference, key)
        return [label for label in pipe.labels if not coverage.is_marked(label)]

    lacking = [
        example
        for example in examples
        if unmarked(example)
        or not all(map(get_coverage(example.reference, key).has_attribute, pipe.attributes))
    ]
    answers = guess(base, (example.predicted.copy() for example in lacking), soft=soft)
    for found, example in zip(answers, lacking, strict=True):
        add_guesses(example.reference, key, found, unmarked(example))
