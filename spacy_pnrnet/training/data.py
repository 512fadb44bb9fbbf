"""What a run learns from: the gold, the dev set and unlabelled text. No stage changes them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_sourced_components
from thinc.api import Config
from wasabi import msg

from ..data.annotations.attributes import AttributeUse
from ..data.annotations.mentions import Mention
from ..data.annotations.span_groups import dropped_mentions, get_coverage, mentions, set_mentions
from ..data.corpus.convert import Corpus
from ..errors import InputError
from ..model.encoders.layers import find_encoder
from ..model.encoders.pretrained import is_large
from ..model.seen import SeenTexts
from ..model.thinc_model import get_shim
from ..pipeline.abbreviations import FACTORY as ABBREVIATIONS
from ..pipeline.loading import find_pnrnet, find_span_pipe, seen_by
from ..util.digests import doc_digest, text_digest
from .options import TrainOptions
from .recipe import Facts, follows_abbreviations
from .weak.unlabelled import read_unlabelled


@dataclass(frozen=True)
class TrainingData:
    gold: Sequence[Doc]  # people's annotations only, under the pipeline's `key`
    dev: Sequence[Doc]
    unlabelled: Sequence[str]
    key: str
    has_base: bool
    sourced: Collection[str]  # the components that are trained already
    renaming: Sequence[str]  # --labels
    inherited: SeenTexts  # what its base or teacher was trained on
    teacher_threshold: float = 0  # if a term list made the teacher raise it

    @property
    def marked(self) -> list[Mention]:
        return [mention for doc in self.gold for mention in mentions(doc, self.key)]

    def has_new_labels(self, nlp: Language) -> bool:
        """Whether the gold has labels or attribute values that the pipeline does not know yet."""
        pipe, marked = find_span_pipe(nlp).pipe, self.marked
        used = AttributeUse(marked)
        values = [(name, value) for name in used.classes() for value in used.counts[name]]
        return any(m.label not in pipe.labels for m in marked) or any(
            value not in pipe.attributes.get(name, ()) for name, value in values
        )

    def facts(self, nlp: Language, options: TrainOptions, usual_epochs: int | None) -> Facts:
        words, partial = sum(map(len, self.gold)), partly_marked(self.gold, self.key)
        variables, pipe = nlp.config.get("vars", {}), find_span_pipe(nlp).pipe
        training = nlp.config.interpolate()["training"]
        size, rate = training["batcher"].get("size"), training["optimizer"].get("learn_rate")
        encoder, shim = find_encoder(pipe.model), find_pnrnet(nlp) and get_shim(pipe.model)
        return Facts(
            words=words,
            is_weak=2 * sum(map(len, partial)) >= words,
            open_characters=sum(map(len, self.unlabelled)) + sum(len(d.text) for d in partial),
            dev_mentions=sum(len(doc.spans[self.key]) for doc in self.dev),
            epoch_factor=variables.get("epoch_factor", 1),
            usual_epochs=usual_epochs,
            training_words=variables.get("training_words"),
            masking=encoder.masked_share if encoder else 0,
            consistency_weight=shim.settings.consistency_weight if shim else 0,
            batch_size=size if isinstance(size, int) else 0,
            learn_rate=rate.get("initial_rate", 0) if shim and isinstance(rate, dict) else 0,
            has_large_encoder=bool(options.encoder) and is_large(str(options.encoder)),
            has_abbreviations=ABBREVIATIONS in nlp.pipe_factories.values()
            or follows_abbreviations(self.gold, self.unlabelled, self.key),
            has_ids=any(mention.kb_id for mention in self.marked),
            base_threshold=pipe.threshold if self.has_base else None,
            teacher_threshold=self.teacher_threshold,
            base_min_recall=nlp.meta.get("recipe", {}).get("min_recall", 0),
            base_redact=nlp.meta.get("recipe", {}).get("redact", ()),
            boundary_smoothing=shim.settings.boundary_smoothing if shim else 0,
            has_new_labels=not self.has_base or self.has_new_labels(nlp),
        )


def partly_marked(docs: Sequence[Doc], key: str) -> list[Doc]:
    return [doc for doc in docs if get_coverage(doc, key).is_partly_marked]


def move_gold(doc: Doc, old_key: str, new_key: str) -> Doc:
    """With its gold under `new_key`, and no scores: those mark a machine's mentions in training."""
    found = mentions(doc, old_key)
    if old_key not in doc.spans or (old_key == new_key and all(m.score is None for m in found)):
        return doc
    copy, dropped = doc.copy(), dropped_mentions(doc, old_key)
    del copy.spans[old_key]
    unscored = (replace(mention, score=None) for mention in found)
    set_mentions(copy, unscored, new_key, dropped=dropped, coverage=get_coverage(doc, old_key))
    return copy


def collect_unlabelled(corpus: Corpus, options: TrainOptions) -> list[str]:
    """The corpus's unannotated texts and then `--unlabelled`, without any text that has gold."""
    if not options.learns_from_text:
        return []
    known = {doc_digest(doc) for doc in chain(*corpus.parts.values()) if doc.spans}
    known.update(doc_digest(d) for part in ("dev", "test") for d in corpus.parts.get(part, ()))
    texts = [doc.text for doc in corpus.parts["train"] if doc_digest(doc) not in known]
    if options.unlabelled is not None:
        known.update(map(text_digest, texts))
        texts += read_unlabelled(options.unlabelled, known, corpus.options)
    return [text for text in texts if text.strip()]


def gather(
    nlp: Language,
    config: Config,
    corpus: Corpus,
    unlabelled: list[str],
    options: TrainOptions,
    teacher: Language | None,
) -> TrainingData:
    key, given = find_span_pipe(nlp).key, corpus.options.spans_key
    if (options.learns_from_text or options.min_recall) and not find_pnrnet(nlp):
        raise InputError("Term lists, teachers, unlabelled text and --min-recall need a pnrnet.")
    gold, dev = (
        [move_gold(doc, given, key) for doc in corpus.parts.get(part, ()) if given in doc.spans]
        for part in ("train", "dev")
    )
    if not gold and not (options.terms or teacher):
        raise InputError("There is no gold. Unlabelled text alone needs --terms or --teacher.")
    dev = [doc for doc in dev if get_coverage(doc, key).can_score]
    if not dev and "dev" in corpus.parts:
        raise InputError("The dev set has no gold that is complete enough to score.")
    seen, who = seen_by(nlp, teacher), "teacher" if teacher else "base"
    unseen = [doc for doc in dev if doc.text not in seen]
    if dev and not unseen:
        raise InputError(f"The {who} was trained on every dev document. Name new ones with --dev.")
    if len(unseen) < len(dev):
        msg.info(f"Left {len(dev) - len(unseen):,} documents out of dev: the {who} trained on them")
    if dev and not seen and (options.base or teacher):
        msg.warn(f"The {who} does not record its documents. Any in dev or test inflate the scores")
    sourced, renaming = get_sourced_components(config), corpus.options.labels or ()
    raised = teacher.meta.get("recipe", {}).get("round_threshold", 0) if teacher else 0
    has_base = bool(options.base)
    return TrainingData(gold, unseen, unlabelled, key, has_base, sourced, renaming, seen, raised)
