"""The first stage: what a run learns from, with what the gold leaves open filled by labellers."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_sourced_components
from thinc.api import Config
from wasabi import msg

from ...data.annotations.attributes import AttributeUse
from ...data.annotations.mentions import Mention
from ...data.annotations.span_groups import dropped_mentions, get_coverage, mentions, set_mentions
from ...data.corpus.convert import Corpus
from ...data.corpus.repair.labels import rename_label
from ...errors import InputError
from ...evaluation.scoring import trained_on
from ...lexicon.lexicon import Lexicon
from ...lexicon.matching import TermMatcher
from ...lexicon.term_lists.checks import check_terms
from ...lexicon.term_lists.reading import named_labels, read_terms
from ...model.encoders.layers import find_encoder
from ...model.thinc_model import get_shim
from ...model.windows import group_in_order
from ...pipeline.abbreviations import FACTORY as ABBREVIATIONS
from ...pipeline.loading import find_pnrnet, find_span_pipe
from ...util.digests import doc_digest, text_digest
from ...util.files import write_text
from ..options import Choices, Lists, as_list
from ..recipe import Facts, Recipe, follows_abbreviations
from ..weak.labellers import BaseLabeller, Labeller, TermLabeller, leave_open
from ..weak.unlabelled import cut_long_texts, read_plain_text


@dataclass(frozen=True)
class TrainingData:
    """The gold is under the pipeline's `key`, in copies that labellers may fill."""

    gold: list[Doc]
    dev: list[Doc]
    plain: list[str]
    key: str
    is_base: bool
    sourced: Collection[str]  # the components that are trained already
    renaming: Sequence[str]  # --labels
    inherited: set[bytes]  # the documents that its base or teacher was trained on

    @property
    def partial(self) -> list[Doc]:
        return [doc for doc in self.gold if get_coverage(doc, self.key).is_partly_marked]

    @property
    def marked(self) -> list[Mention]:
        return [mention for doc in self.gold for mention in mentions(doc, self.key)]

    def has_new_labels(self, nlp: Language) -> bool:
        """Or values of attributes, that the pipeline does not know yet."""
        pipe, marked = find_span_pipe(nlp).pipe, self.marked
        used = AttributeUse(marked)
        values = [(name, value) for name in used.classes() for value in used.counts[name]]
        return any(m.label not in pipe.labels for m in marked) or any(
            value not in pipe.attributes.get(name, ()) for name, value in values
        )

    def facts(self, nlp: Language, usual_epochs: int | None) -> Facts:
        words, partial = sum(map(len, self.gold)), self.partial
        size = nlp.config.interpolate()["training"]["batcher"].get("size")
        pipe, encoder = find_pnrnet(nlp), find_encoder(find_span_pipe(nlp).pipe.model)
        return Facts(
            words=words,
            is_weak=2 * sum(map(len, partial)) >= words,
            open_characters=sum(map(len, self.plain)) + sum(len(doc.text) for doc in partial),
            dev_mentions=sum(len(doc.spans[self.key]) for doc in self.dev),
            epoch_factor=nlp.config.get("vars", {}).get("epoch_factor", 1),
            usual_epochs=usual_epochs,
            training_words=nlp.config.get("vars", {}).get("training_words"),
            masking=encoder.masked_share if encoder else 0,
            consistency_weight=get_shim(pipe.model).settings.consistency_weight if pipe else 0,
            batch_size=size if isinstance(size, int) else 0,
            has_abbreviations=ABBREVIATIONS in nlp.pipe_factories.values()
            or follows_abbreviations(self.gold, self.plain, self.key),
            base_threshold=find_span_pipe(nlp).pipe.threshold if self.is_base else None,
            has_new_labels=not self.is_base or self.has_new_labels(nlp),
        )


def collect_plain_text(corpus: Corpus, choices: Choices) -> list[str]:
    """The corpus's unannotated texts and then the pile, without any that has gold."""
    if not choices.learns_from_text:
        return []
    everything = chain(*corpus.parts.values())
    known = {doc_digest(doc) for doc in everything if doc.spans}
    known.update(doc_digest(d) for part in ("dev", "test") for d in corpus.parts.get(part, ()))
    texts = [doc.text for doc in corpus.parts["train"] if doc_digest(doc) not in known]
    if choices.unlabelled is not None:
        known.update(map(text_digest, texts))
        texts += read_plain_text(choices.unlabelled, known, corpus.options)
    return [text for text in texts if text.strip()]


def gather(
    nlp: Language,
    config: Config,
    corpus: Corpus,
    plain: list[str],
    choices: Choices,
    teacher: Language | None,
) -> TrainingData:
    key, given = find_span_pipe(nlp).key, corpus.options.spans_key
    if (choices.learns_from_text or choices.min_recall) and not find_pnrnet(nlp):
        raise InputError("Lists, teachers, plain text and --min-recall need a pnrnet.")

    def copy(doc: Doc) -> Doc:
        if key == given and not (choices.base or choices.learns_from_text):
            return doc
        own, coverage = doc.copy(), get_coverage(doc, given)
        del own.spans[given]
        # Only a machine's mention has a score, by which it can be replaced.
        found = (replace(mention, score=None) for mention in mentions(doc, given))
        set_mentions(own, found, key, dropped=dropped_mentions(doc, given), coverage=coverage)
        return own

    gold, dev = ([d for d in corpus.parts.get(p, ()) if given in d.spans] for p in ("train", "dev"))
    if not gold and not (choices.terms or teacher):
        raise InputError("There is no gold. Plain text alone needs --terms or --teacher.")
    dev = [doc for doc in dev if get_coverage(doc, given).can_score]
    if not dev and "dev" in corpus.parts:
        raise InputError("The dev set has no gold that is complete enough to score.")
    seen = trained_on(nlp) | (trained_on(teacher) if teacher else set())
    unseen = [doc for doc in dev if doc_digest(doc) not in seen]
    who = "teacher" if teacher else "base"
    if dev and not unseen:
        raise InputError(f"The {who} was trained on every dev document. Name new ones with --dev.")
    if len(unseen) < len(dev):
        msg.info(f"Left {len(dev) - len(unseen):,} documents out of dev: the {who} trained on them")
    if dev and not seen and (choices.base or teacher):
        msg.warn(f"The {who} does not record its documents. Any in dev or test inflate the scores")
    gold, dev = list(map(copy, gold)), list(map(copy, unseen))
    sourced, renaming = get_sourced_components(config), corpus.options.labels or ()
    return TrainingData(gold, dev, plain, key, bool(choices.base), sourced, renaming, seen)


def read_term_list(choices: Choices, corpus: Corpus) -> TermLabeller | None:
    if not choices.terms:
        return None
    options, lists = corpus.options, as_list(choices.terms)
    given = read_terms(lists, encoding=options.encoding, columns=choices.term_columns)
    names = {label: rename_label(label, options.labels or ()) for label in {t.label for t in given}}
    terms = [term._replace(label=label) for term in given if (label := names[term.label])]
    gold = [doc for doc in corpus.parts["train"] if options.spans_key in doc.spans]
    labeller = TermLabeller(TermMatcher(terms, options.lang), gold, options.spans_key)
    labeller.own_labels = set(names)
    msg.info(f"{len(terms):,} terms, of {', '.join(sorted(labeller.labels))}")
    return labeller


def require_usable_terms(
    nlp: Language, terms: TermLabeller, data: TrainingData, lists: Lists
) -> None:
    """The labels that a base knows are as good as the gold's."""
    counts = Counter(mention.label for mention in data.marked)
    named = {*named_labels(as_list(lists)), *find_span_pipe(nlp).pipe.labels}
    sample = chain(data.gold, map(nlp.make_doc, cut_long_texts(data.plain)))
    check_terms(
        terms.matcher, counts, sample, named=named, chosen=data.renaming, spans_key=data.key
    )


def label(
    nlp: Language, data: TrainingData, labellers: Sequence[Labeller], recipe: Recipe
) -> tuple[list[Doc], list[str]]:
    """The Docs to fit, and the labels that only machines have marked in them.

    With no gold, the first texts stand in. Dev gets only a base's labels, to show what is kept.
    """
    key, docs, used = data.key, data.gold, {m.label for m in data.marked}
    if not (labellers or data.is_base):
        return docs, []
    leave_open([*docs, *data.dev], docs, key)
    if not docs:
        first = next(group_in_order(cut_long_texts(data.plain), recipe.seed_characters), [])
        docs = list(map(nlp.make_doc, first))
    for part, is_soft in ((data.gold, True), (data.dev, False)) if data.is_base else ():
        BaseLabeller(nlp, find_span_pipe(nlp).pipe.labels, soft=is_soft).label(part, key)
    for labeller in labellers:
        labeller.label(docs, key)
    if not any(doc.spans.get(key) for doc in docs):
        raise InputError(
            f"There is no gold, and the list or teacher finds nothing in {len(docs):,} texts."
        )
    marked = {label for doc in docs for label in get_coverage(doc, key).by_machine}
    known = used.union(marked, *(labeller.own_labels for labeller in labellers))
    for old, _, new in (rule.partition("=") for rule in data.renaming):
        if known.isdisjoint({old.strip(), new.strip()}):
            raise InputError(
                f"--labels: nothing has {old!r}. There are {', '.join(sorted(known))}."
            )
    if taught := sorted(marked - used):
        msg.info(f"The gold has no {', '.join(taught)}, so a machine's labels stand in")
    return docs, taught


def keep_lexicon(
    nlp: Language, data: TrainingData, terms: TermLabeller | None, recipe: Recipe
) -> None:
    """Give the network the names that it is to read. A new list takes the place of a base's."""
    if not (recipe.lexicon and (pipe := find_pnrnet(nlp))):
        return
    pipe.lexicon = pipe.lexicon or Lexicon(None, str(nlp.lang))
    if terms and "terms" in recipe.lexicon:
        pipe.lexicon.matcher = terms.matcher
    if "gold" in recipe.lexicon:
        pipe.lexicon.add_gold(data.gold, data.key)


def report_terms(terms: TermLabeller, path: Path) -> None:
    write_text(path, json.dumps(terms.usage.to_dict(), indent=2, ensure_ascii=False))
    print(f"The term list, as {path} has in full:\n{terms.usage.describe(terms.labels)}")
