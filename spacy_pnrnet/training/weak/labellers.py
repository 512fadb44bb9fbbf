"""Sources of pseudo-labels: a term list, a teacher, a base, and the pipeline itself."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

from spacy.language import Language
from spacy.tokens import Doc

from ...data.annotations.attributes import AttributeUse
from ...data.annotations.coverage import Coverage
from ...data.annotations.label_choice import rename_label
from ...data.annotations.mentions import Mention
from ...data.annotations.nesting import find_parents
from ...data.annotations.span_groups import ents_as_mentions, get_coverage, mentions
from ...data.tokenizer import untagged_copy
from ...evaluation.threshold import lowered_threshold, threshold_holder
from ...lexicon.matching import TermMatcher
from ...lexicon.term_lists.usage import TermUsage
from ...pipeline.loading import find_pnrnet
from ...util.digests import text_digest
from ...util.progress import track
from . import pseudo_labels
from .pseudo_labels import LOWEST_SCORE, add_matches, add_pseudo_labels, coverage_of, with_gold

# If the gold has this many mentions and almost none is nested, matches may not nest either.
_FEWEST_FOR_FLAT, _NESTED_SHARE = 50, 0.01


class Labeller(ABC):
    labels: set[str]
    own_labels: Collection[str] = ()  # before --labels renamed them
    finds_all = True  # or else a span that it leaves unmarked may still be a mention

    @abstractmethod
    def find(self, docs: Sequence[Doc], key: str) -> list[list[Mention]]: ...

    def labels_for(self, coverage: Coverage) -> Collection[str]:
        return self.labels

    def label(self, docs: Sequence[Doc], key: str) -> list[Doc]:
        """Copies of the Docs, with its mentions added where the gold is incomplete."""
        labelled = []
        for doc, found in zip(docs, self.find(docs, key), strict=True):
            labels = self.labels_for(coverage_of(doc, key))
            labelled.append(add_pseudo_labels(doc, key, found, labels, listed=not self.finds_all))
        return labelled


class TermLabeller(Labeller):
    finds_all = False

    def __init__(self, matcher: TermMatcher, gold: Sequence[Doc], key: str):
        """It drops the terms that the gold contradicts, and nests only as the gold does."""
        self.matcher, self.labels, self.usage = matcher, set(matcher.labels), TermUsage()
        self._counted: set[bytes] = set()
        count, nested = 0, Counter[tuple[str, str]]()
        used = self.labels & {mention.label for doc in gold for mention in mentions(doc, key)}
        for doc, matches in zip(gold, self.find(gold, key), strict=True):
            judged, own = set(filter(get_coverage(doc, key).is_complete, used)), mentions(doc, key)
            self.usage.compare(doc.text, (m for m in matches if m.label in judged), own)
            count += len(own) if judged == self.labels else 0
            pairs = zip(own, find_parents(own), strict=True)
            nested.update((m.label, own[parent].label) for m, parent in pairs if parent is not None)
        matcher.excluded.update(self.usage.contradicted)
        least = _NESTED_SHARE * count
        matcher.nests = count < _FEWEST_FOR_FLAT or nested.total() > least
        matcher.nested_labels = {label for label in self.labels if nested[label, label] > least}

    def find(self, docs: Sequence[Doc], key: str) -> list[list[Mention]]:
        found = list(map(self.matcher, docs))
        for doc, matches in zip(docs, found, strict=True):
            if (digest := text_digest(doc.text)) not in self._counted:
                self._counted.add(digest)
                self.usage.add(doc.text, matches)
        return found

    def phrases(self) -> dict[str, list[str]]:
        by_label, matcher = defaultdict(list), self.matcher
        for label, term, *_ in matcher.terms:
            if isinstance(term, str) and (label, matcher.key(term)) not in matcher.excluded:
                by_label[label].append(term)
        return dict(by_label)


class TeacherLabeller(Labeller):
    """Its labels are those that it has predicted so far. It may be slow, so answers are cached."""

    def __init__(self, nlp: Language, renaming: Sequence[str]):
        self.nlp, self.renaming, self.labels = nlp, renaming, set()
        self.own_labels: set[str] = set()
        self._answers: dict[str, list[Mention]] = {}

    def find(self, docs: Sequence[Doc], key: str) -> list[list[Mention]]:
        texts = [doc.text for doc in docs if doc.text not in self._answers]
        for text, found in zip(texts, _tag(self.nlp, texts), strict=True):
            renamed = ((m, rename_label(m.label, self.renaming)) for m in found)
            self._answers[text] = [replace(m, label=label) for m, label in renamed if label]
            self.own_labels.update(mention.label for mention in found)
            self.labels.update(mention.label for mention in self._answers[text])
        return [add_matches(self._answers[doc.text], mentions(doc, key)) for doc in docs]


class BaseLabeller(Labeller):
    """Fills in the labels and attributes that nobody annotated, so that they are not forgotten."""

    def __init__(self, nlp: Language, labels: Iterable[str], *, soft: bool):
        self.nlp, self.labels, self.soft = nlp, set(labels), soft

    def labels_for(self, coverage: Coverage) -> Collection[str]:
        return [label for label in self.labels if not coverage.is_marked(label)]

    def find(self, docs: Sequence[Doc], key: str) -> list[list[Mention]]:
        return list(_tag(self.nlp, docs, soft=self.soft))


class SelfLabeller(Labeller):
    """The pipeline in training, rescaled to find as many mentions per word as the gold has."""

    def __init__(self, nlp: Language, labels: Iterable[str], train: Sequence[Doc], key: str):
        self.nlp, self.labels = nlp, set(labels)
        found, tokens = defaultdict[str, float](float), Counter[str]()
        for doc in train:
            coverage = get_coverage(doc, key)
            tokens.update(dict.fromkeys(filter(coverage.is_marked, self.labels), len(doc)))
            for mention in mentions(doc, key):
                share = 1 - coverage.missing_share(mention.label)
                found[mention.label] += (mention.score or 1) / share
        self.rates = {label: found[label] / count for label, count in tokens.items()}

    def find(self, docs: Sequence[Doc], key: str) -> list[list[Mention]]:
        found = [
            add_matches(pseudo_labels.pool(doc.text, own), mentions(doc, key))
            for doc, own in zip(docs, _tag(self.nlp, docs), strict=True)
        ]
        evens = {
            label: pseudo_labels.find_even_score(
                (m for m in chain(*found) if m.label == label), rate * sum(map(len, docs))
            )
            for label, rate in self.rates.items()
        }
        return [pseudo_labels.sharpen(each, evens) for each in found]

    def even_threshold(self, docs: Sequence[Doc]) -> float:
        """The threshold at which it finds the expected number of mentions."""
        expected = sum(self.rates.values()) * sum(map(len, docs))
        return (
            round(20 * pseudo_labels.find_even_score(chain(*_tag(self.nlp, docs)), expected)) / 20
        )


def _tag(nlp: Language, given: Sequence[str | Doc], soft: bool = True) -> Iterator[list[Mention]]:
    """Any pipeline's mentions. With `soft`, also those under its threshold. No Doc is changed."""
    texts = [each if isinstance(each, str) else untagged_copy(nlp, each) for each in given]
    pnrnet = find_pnrnet(nlp)
    with ExitStack() as stack:
        for name, pipe in nlp.pipeline:
            is_scored = pipe is pnrnet or nlp.get_pipe_meta(name).factory == "spancat"
            if soft and is_scored and threshold_holder(pipe)["threshold"] > LOWEST_SCORE:
                stack.enter_context(lowered_threshold(pipe, LOWEST_SCORE))
        for doc in nlp.pipe(track(texts, "Labelling"), batch_size=16):
            if pnrnet:
                # Spelled out, so that an attribute's absence is taught too.
                found = mentions(doc, pnrnet.spans_key)
                absent = [dict.fromkeys(pnrnet.attributes_of(m.label), False) for m in found]
                pairs = zip(found, absent, strict=True)
                yield [replace(m, attributes={**none, **m.attributes}) for m, none in pairs]
            else:
                found = [*chain(*(mentions(doc, key) for key in doc.spans)), *ents_as_mentions(doc)]
                yield list({m.key: m for m in reversed(found) if m.label}.values())


def leave_open(docs: Iterable[Doc], train: Sequence[Doc], key: str) -> Iterator[Doc]:
    """Copies in which the labels and attributes that `train` never uses count as not annotated."""
    used = [mention for doc in train for mention in mentions(doc, key)]
    labels, names = {mention.label for mention in used}, AttributeUse(used).counts.keys()
    for doc in docs:
        own, coverage = mentions(doc, key), get_coverage(doc, key)
        if coverage.labels is None:
            coverage = replace(coverage, labels=frozenset(labels | {m.label for m in own}))
        if coverage.attributes is None:
            coverage = replace(coverage, attributes=frozenset({*names, *AttributeUse(own).counts}))
        yield with_gold(doc, key, own, coverage)
