"""The component that gives each mention an id from the user's own terminology."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import logger

from ..data.annotations.mentions import Mention
from ..data.annotations.span_groups import gold_mentions, mentions, replace_mentions
from ..errors import InputError
from ..lexicon.linking.candidates import CandidateGenerator
from ..lexicon.linking.knowledge_base import KnowledgeBase
from ..lexicon.linking.ranker import Annotated, Ranker, best_threshold
from ..lexicon.linking.ranking import DEFAULT_WEIGHTS
from ..lexicon.matching import Term
from ..lexicon.term_lists.ids import NumberedIds
from ..lexicon.term_lists.reading import read_terms
from ..util.digests import WHOLE_DIGEST
from .one_file import SavedInOneFile

LINKER_FACTORY = "pnrnet_linker"
DEFAULT_THRESHOLD = 0.5  # more likely right than not
_FORMAT = 2

Terminology = str | Path | Iterable[Term | str | Path]  # each file is FILE or LABEL=FILE


class Linker(SavedInOneFile):
    FILE = "linker.msgpack"

    def __init__(
        self,
        spans_key: str = "sc",
        threshold: float = DEFAULT_THRESHOLD,
        overwrite: bool = False,
        taggers: Sequence[Any] = (),
    ):
        """`taggers` are the components that write the span group. Their `labels` are read."""
        if not 0 <= threshold <= 1:
            raise InputError(f"{LINKER_FACTORY}: `threshold` must be from 0 to 1, not {threshold}.")
        self.spans_key, self.threshold, self.overwrite = spans_key, threshold, overwrite
        self._taggers = taggers
        self.ranker = Ranker(CandidateGenerator(KnowledgeBase()))

    @property
    def kb(self) -> KnowledgeBase:
        return self.ranker.generator.kb

    def __call__(self, doc: Doc) -> Doc:
        self._require_names()
        if found := mentions(doc, self.spans_key):
            linked = zip(found, self.link(doc.text, found), strict=True)
            _set_links(doc, [self._settle(*pair) for pair in linked], self.spans_key)
        return doc

    def link(self, text: str, found: Sequence[Mention]) -> list[Mention]:
        """The mentions with the linker's id, or none below the threshold. Ignores earlier ids."""
        return self.ranker(text, found, self.threshold)

    def _settle(self, given: Mention, linked: Mention) -> Mention:
        if self.overwrite or not given.kb_id or given.kb_id == linked.kb_id:
            return linked
        return replace(given, kb_name=given.kb_name or self.kb.name_of(given.kb_id))

    def _require_names(self) -> None:
        if not self.kb:
            raise InputError(
                f"{LINKER_FACTORY} has nothing to link to. Give it a terminology with ids, by "
                "`add_terms` or the initialize setting `terms`, or gold that has ids."
            )

    def add_terms(
        self,
        terms: Terminology,
        *,
        columns: str | None = None,
        encoding: str = "utf-8",
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """Add names to link to. Each call rebuilds the whole index, so pass them all at once.

        terms: A file, or a list of files. Terms with no id are skipped. A file needs some ids.
        columns, encoding: How to read the files, as with --term-columns and --encoding.
        labels: New names for the terms' labels, such as {"City": "GPE"}.
        """
        known = self.kb.terms
        added = self._read(terms, known, labels or {}, columns=columns, encoding=encoding)
        self._set_kb(KnowledgeBase([*known, *added], self.kb.gold))

    def replace_terms(
        self,
        terms: Terminology,
        *,
        keep_gold: bool = False,
        columns: str | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """Switch to another terminology, or to a newer release. Nothing needs retraining.

        terms, columns, encoding: As for `add_terms`.
        keep_gold: Also keep the annotated strings whose ids the new terminology does not have.
        """
        new = self._read(terms, [], {}, columns=columns, encoding=encoding)
        if not (ids := {term.kb_id for term in new if term.kb_id}):
            raise InputError("None of the new terms has an id.")
        gold = {name: n for name, n in self.kb.gold.items() if keep_gold or name.kb_id in ids}
        self._set_kb(KnowledgeBase(new, gold))

    def _set_kb(self, kb: KnowledgeBase) -> None:
        self.ranker = replace(self.ranker, generator=CandidateGenerator(kb))

    def _read(
        self, given: Terminology, known: list[Term], labels: Mapping[str, str], **options: Any
    ) -> list[Term]:
        entries = [given] if isinstance(given, str | Path) else list(given)
        lists = {"The terms": [entry for entry in entries if isinstance(entry, Term)]}
        for file in (entry for entry in entries if not isinstance(entry, Term)):
            lists[str(file)] = read_names_with_ids(file, **options)
        tagged = {label for tagger in self._taggers for label in tagger.labels}
        ids, terms = NumberedIds(known), []
        for place, own in lists.items():
            ids.add(own, place)
            terms += _fit_labels(own, tagged, labels, place)
        return terms

    def learn(self, docs: Iterable[Doc], *, keep_gold: bool = False) -> None:
        """Save the strings of annotated mentions as aliases of their ids, and fit the ranker.

        docs: Annotated Docs. Mentions with no id are ignored. Add the terminology first.
        keep_gold: Keep the aliases from earlier annotations instead of replacing them.
        """
        annotated = list(self._annotated(docs))
        if not (ids := {m.kb_id for _, gold in annotated for m in gold if m.kb_id}):
            return
        if self.kb.listed and not any(map(self.kb.is_listed, ids)):
            logger.warning(
                f"No id in the gold, such as {min(ids)!r}, is in the terminology, whose ids are "
                f"like {self.kb.listed[0].kb_id!r}. If they name the same things, write them alike."
            )
        self.ranker = self.ranker.learn(annotated, self.kb.gold if keep_gold else {})

    def _annotated(self, docs: Iterable[Doc]) -> Iterator[Annotated]:
        """Each document's text and gold, rejoined if the corpus reader cut it into pieces."""
        for _, pieces in groupby(docs, lambda doc: doc.user_data.get(WHOLE_DIGEST) or object()):
            text, gold = "", []
            for piece in pieces:
                for m in gold_mentions(piece, self.spans_key):
                    kb_id = self.kb.main_ids.get(m.kb_id or "", m.kb_id)
                    gold.append(replace(m.shifted(len(text)), kb_id=kb_id))
                text += piece.text
            yield text, gold

    def choose_threshold(self, docs: Iterable[Doc], *, nlp: Language) -> float:
        """Set the threshold that links annotated mentions with the best F1.

        docs: Annotated Docs that `learn` has not seen. With under 50 ids, nothing changes.
        nlp: The pipeline that has this linker. The threshold is saved in its config.
        RETURNS: The threshold.
        """
        names = [name for name, pipe in nlp.components if pipe is self]
        if not names:
            raise InputError("`nlp` must be the pipeline that has this linker.")
        links = [
            (linked.kb_score or 0.0, linked.kb_id == mention.kb_id)
            for text, gold in self._annotated(docs)
            for mention, linked in zip(gold, self.ranker(text, gold), strict=True)
            if mention.kb_id
        ]
        self.threshold = best_threshold(links, self.threshold)
        nlp.get_pipe_config(names[0])["threshold"] = self.threshold
        return self.threshold

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        terms: list[str] | None = None,
        columns: str | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """For `spacy train`: add the files `terms`, and learn from the training corpus."""
        if terms:
            self.add_terms(terms, columns=columns, encoding=encoding)
        self.learn(example.reference for example in get_examples())
        self._require_names()

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(
            {
                "format": _FORMAT,
                "kb": self.kb.to_dict(),
                "candidates": self.ranker.generator.to_dict(),
                "weights": dict(self.ranker.weights),
            }
        )

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        try:
            saved = srsly.msgpack_loads(data)
            if (version := saved["format"]) <= _FORMAT:
                # Format 1 has other keys, so it is indexed again, and it lacks some weights.
                index = saved["candidates"] if version == _FORMAT else None
                generator = CandidateGenerator(KnowledgeBase.from_dict(saved["kb"]), index)
                self.ranker = Ranker(generator, DEFAULT_WEIGHTS | saved["weights"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self.FILE} is cut short or damaged. Copy it again.") from error
        if version > _FORMAT:
            raise InputError(
                f"This linker was saved in format {version}, and this release reads {_FORMAT}. "
                "Run: pip install -U spacy-pnrnet"
            )
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        settings = (self.spans_key, self.threshold, self.overwrite, self._taggers)
        return type(self), settings, self.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        self.from_bytes(data)


def read_names_with_ids(file: str | Path, **options: Any) -> list[Term]:
    terms = read_terms([file], needs_label=False, **options)
    if not any(term.kb_id for term in terms):
        raise InputError(
            f'{file}: it has no ids to link to. Give it a header such as "id,name", or say which '
            "column is which with --term-columns."
        )
    return terms


def _fit_labels(
    terms: list[Term], known: set[str], renaming: Mapping[str, str], place: object
) -> list[Term]:
    """A list with none of the tagger's labels, as an ontology may be, serves all of them."""
    if renaming:
        terms = [term._replace(label=renaming.get(term.label, term.label)) for term in terms]
    counts = Counter(term.label for term in terms)
    if known and known.isdisjoint(counts) and counts.keys() != {""}:
        return [term._replace(label="") for term in terms]
    if known and (others := sorted(counts.keys() - known - {""})):
        logger.warning(
            f"{place}: {sum(map(counts.__getitem__, others)):,} names can never link, since the "
            f"pipeline does not find {', '.join(others[:5])}. To use them, rename the label, as in "
            f"--labels {others[0]}={min(known)}, or with `labels` in Python."
        )
    return terms


def _set_links(doc: Doc, linked: Sequence[Mention], spans_key: str) -> None:
    """Write the ids, keeping all else that components put on the group, Spans or `doc.ents`."""
    spans = list(doc.spans[spans_key])
    # A mention leaves out the whitespace tokens that its Span may have at an edge.
    widened = [
        replace(mention, fragments=((span.start_char, span.end_char),))
        if len(span) and (span[0].is_space or span[-1].is_space)
        else mention
        for span, mention in zip(spans, linked, strict=True)
    ]
    group = replace_mentions(doc, widened, spans_key)
    mirrored: dict[tuple[int, int, int], Mention] = {}
    for place, (span, mention) in enumerate(zip(spans, linked, strict=True)):
        span.kb_id_ = mention.kb_id or ""
        group[place] = span
        rival = mirrored.setdefault((span.start, span.end, span.label), mention)
        if (mention.score or 0) > (rival.score or 0):
            mirrored[span.start, span.end, span.label] = mention
    for entity in doc.ents:
        if (source := mirrored.get((entity.start, entity.end, entity.label))) is not None:
            for token in entity:
                token.ent_kb_id_ = source.kb_id or ""
