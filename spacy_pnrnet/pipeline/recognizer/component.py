"""The trainable pipeline component."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import logger, minibatch, raise_error
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate
from torch import Tensor

from ...data.annotations.span_groups import describe_annotations, get_coverage, has_gaps
from ...errors import InputError
from ...lexicon.lexicon import Lexicon
from ...lexicon.matching import Term
from ...model.inputs.layout import Layout
from ...model.outputs.attribute_schema import AttributeSchema
from ...model.outputs.gold import GoldReport, align_gold
from ...model.outputs.predictions import ScoredSpan, add_flat_view, place_spans, write_spans
from ...model.outputs.targets import WindowTargets, compute_losses, number_gold, remember_targets
from ...model.seen import Digests, Fingerprints
from ...model.thinc_model import ModelOutput, get_shim
from ...network.decode import DecodedSpans
from ...network.types import Window
from ...util.digests import doc_digest
from ...util.fingerprints import doc_fingerprint
from ..saving import strip_vocab_in_training
from .added_terms import add_terms
from .calibration import Calibration
from .decisions import Decisions, check_label_thresholds, read_chosen_thresholds, read_thresholds
from .hiding import RedactionPlan, ScoredDoc, split_by_doc
from .learning import learn
from .nesting_rules import NestingRules, marked_by_people
from .own_tokens import OwnTokensPipe
from .setup_checks import (
    check_dev_corpus,
    check_score_weights,
    follow_corpus_tokenizer,
    is_bare_sample,
    naming_damage,
    require_gold_under_key,
    require_labels,
)
from .survey import GoldSurvey
from .tagging import find_mentions


class NestedEntityRecognizer(OwnTokensPipe):
    """Learns from `doc.spans[spans_key]`, and writes spans and their scores there."""

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = "pnrnet",
        *,
        spans_key: str,
        threshold: float,
        set_ents: bool,
        scorer: Callable | None,
        label_thresholds: Mapping[str, float] | Iterable[Sequence[Any]] = (),
        keep_shape: bool = True,
        tokenizer: Any = None,
    ):
        self.vocab = vocab
        self.model = model
        self.name = name
        self.scorer = scorer
        self.spans_key = spans_key
        self.threshold = threshold
        self.label_thresholds = read_thresholds(threshold, label_thresholds)
        self.keep_shape = keep_shape
        self.set_ents = set_ents
        self.tokenizer = tokenizer
        # Loading overwrites `cfg`, so it holds only what was learned. Settings are the config's.
        self.cfg: dict[str, Any] = {"labels": []}
        self.gold_report = GoldReport()
        self._schema = AttributeSchema(self.cfg)
        self._shape: NestingRules | None = None
        self._version = object()  # replaced when examples' remembered targets may be out of date
        model.attrs.update(trained_on=Digests(), fingerprints=Fingerprints())
        get_shim(model).spans_key = spans_key

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def attributes(self) -> dict[str, list[str | bool]]:
        """Each attribute that it predicts, with its values. A flag's only value is True."""
        return self._schema.describe()

    def attributes_of(self, label: str) -> list[str]:
        """The names of those that it predicts for this label."""
        return self._schema.names_for(label)

    @property
    def label_data(self) -> list[str]:
        """What `spacy init labels` saves for `initialize`."""
        return list(self.labels)

    @property
    def trained_on(self) -> set[bytes]:
        """The digests of the annotated Docs that it has been updated with."""
        return self.model.attrs["trained_on"]

    @property
    def fingerprints(self) -> set[bytes]:
        return self.model.attrs["fingerprints"]

    @property
    def makes_proposals(self) -> bool:
        return get_shim(self.model).settings.queries == "proposals"

    @property
    def lexicon(self) -> Lexicon | None:
        """Set it before `initialize` or `add_labels_from`, and before cutting Docs into pieces."""
        return get_shim(self.model).lexicon

    @lexicon.setter
    def lexicon(self, lexicon: Lexicon | None) -> None:
        get_shim(self.model).lexicon = lexicon

    @property
    def shape(self) -> NestingRules | None:
        """The nesting constraints that it learned. They apply unless `keep_shape` is off."""
        return self._shape

    @shape.setter
    def shape(self, shape: NestingRules | None) -> None:
        self._shape, self.cfg["shape"] = shape, shape and shape.to_json()

    @property
    def calibration(self) -> Calibration | None:
        """What scores go through, before any threshold."""
        return Calibration(*saved) if (saved := self.cfg.get("calibration")) else None

    @calibration.setter
    def calibration(self, given: Calibration | None) -> None:
        self.cfg["calibration"] = given and [float(given.slope), float(given.bias)]

    @property
    def redaction(self) -> RedactionPlan | None:
        """The redaction plan from `--min-recall`, or None. Raising `threshold` switches it off."""
        plan = RedactionPlan(**saved) if (saved := self.cfg.get("redaction")) else None
        return plan if plan and self.threshold <= plan.mention_threshold else None

    @redaction.setter
    def redaction(self, plan: RedactionPlan | None) -> None:
        self.cfg["redaction"] = plan and plan._asdict()

    def add_terms(self, terms: str | Path | Iterable[str | Term], label: str | None = None) -> None:
        """Add terms to a pipeline that was trained with `--keep-terms`, with no retraining.

        terms: A list of strings, or a file as `--terms` takes it.
        label: The label of the strings, or of a file that has no labels.
        """
        add_terms(get_shim(self.model), self.labels, terms, label)

    def add_label(self, label: str) -> int:
        """Add a label for later training to learn. Returns 1 if it is new, and 0 if not."""
        if not isinstance(label, str) or not label:
            raise InputError(f"A label must be a non-empty string, not {label!r}.")
        if label in self.labels:
            return 0
        self.cfg["labels"].append(label)
        self.vocab.strings.add(label)
        return 1

    def add_labels_from(self, get_examples: Callable[[], Iterable[Example]]) -> None:
        """Add the labels and attributes of new training data, and report what is unusable."""
        self._learn_from(get_examples, old_labels=self.labels)

    def _learn_from(
        self, get_examples: Callable[[], Iterable[Example]], old_labels: Iterable[str]
    ) -> None:
        self._version, settings = object(), get_shim(self.model).settings
        examples = map(self.with_own_tokens, get_examples())
        survey = GoldSurvey(examples, self.spans_key, settings, self.shape or NestingRules())
        self.gold_report = report = survey.report
        if report.unusable and not survey.labels:
            raise InputError(f"{self.name} can use none of its gold. {report}")
        if report.unusable:
            logger.warning("%s: %s", self.name, report)
        if not survey.labels:
            raise InputError(
                f"{self.name} found no gold to learn from in doc.spans[{self.spans_key!r}]. "
                f"{describe_annotations(example.reference for example in get_examples())} "
                "Set `spans_key` to the key that holds the gold, or put the gold under this one."
            )
        for label in sorted(survey.labels):
            self.add_label(label)
        self.shape = survey.shape.conclude(survey.labels.difference(old_labels))
        if survey.has_gaps:
            self.cfg["fragments"] = True
        if survey.line_breaks.matter and settings.reads_across_sentences:
            self.cfg["line_breaks"] = True
        if settings.learn_attributes and settings.decoder_depth:
            self._schema.learn(survey.attributes)
        if unlearned := survey.attributes.counts.keys() - self.attributes.keys():
            self._schema.report(self.name, unlearned)

    def _grow(self) -> None:
        """Give the network the labels, heads and inputs that gold and lexicon call for."""
        shim = get_shim(self.model)
        read = shim.network.sizes.match_labels
        unread = () if self.lexicon is None else sorted(set(self.lexicon.labels).difference(read))
        shim.grow(
            match_labels=(*read, *unread),
            labels=len(self.labels),
            attributes=self._schema.owners,
            fragments=self.cfg.get("fragments", False),
            line_breaks=self.cfg.get("line_breaks", False),
            word_head=self.cfg.get("word_head", False),
        )
        self.model.set_dim("nO", len(self.labels), force=True)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """Collect the labels, check the data, and make fresh weights."""
        validate_get_examples(get_examples, "NestedEntityRecognizer.initialize")
        for label in labels or ():
            self.add_label(label)
        if nlp is not None:
            follow_corpus_tokenizer(nlp)
            self.tokenizer = nlp.tokenizer
        self.shape = self.calibration = self.redaction = None
        if not (self.labels and is_bare_sample(get_examples())):
            self._learn_from(get_examples, old_labels=())
        check_label_thresholds(self.label_thresholds, self.labels)
        if nlp is not None:
            check_score_weights(nlp, self.name, self.spans_key)
            check_dev_corpus(nlp, self.name, self.spans_key)
            strip_vocab_in_training(nlp)
        docs = (example.predicted for example in get_examples())
        word = next(token for doc in docs for token in doc if not token.is_space)
        get_shim(self.model).clear()
        self.trained_on.clear()
        self.fingerprints.clear()
        self._version = object()
        self.model.set_dim("nO", len(self.labels), force=True)
        self.model.initialize(X=[word.doc[word.i : word.i + 16].as_doc()])
        self._grow()
        if nlp is not None and (encoder := get_shim(self.model).encoder) and encoder.origin:
            nlp.meta["encoder"] = dict(encoder.origin)

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """On a GPU it reads one batch ahead, so that the host and the card work at once."""
        if get_shim(self.model).device.type == "cpu" or self.get_error_handler() is not raise_error:
            yield from super().pipe(stream, batch_size=batch_size)
            return
        batches = minibatch(map(self.split_tokens, stream), batch_size)
        for docs, spans in self._decode(batches, refined=True):
            self.set_annotations(docs, spans)
            yield from docs

    def predict(self, docs: Iterable[Doc]) -> list[list[ScoredSpan]]:
        """Each Doc's spans, by start and then longest first. The Docs are not changed."""
        return [own for _, spans in self._decode([docs], refined=True) for own in spans]

    def propose(self, docs: Iterable[Doc]) -> list[list[ScoredSpan]]:
        """Each Doc's candidates from the first stage. With learned queries there are none."""
        return [own for _, spans in self._decode([docs], refined=False) for own in spans]

    def _decode(
        self, batches: Iterable[Iterable[Doc]], *, refined: bool
    ) -> Iterator[tuple[Sequence[Doc], list[list[ScoredSpan]]]]:
        plan = self.redaction if refined else None
        for found in find_mentions(self.model, batches, refined=refined, scores_words=bool(plan)):
            spans = self.decide(found.spans, found.layout)
            if plan:
                spans = list(map(plan.cover, split_by_doc(found, spans, self.labels)))
            yield found.layout.given, spans

    def score_words(self, docs: Iterable[Doc]) -> Iterator[ScoredDoc]:
        """Each Doc's ordinary mentions, and each of its words' chance of lying in a mention."""
        for found in find_mentions(self.model, [docs], scores_words=True):
            yield from split_by_doc(found, self.decide(found.spans, found.layout), self.labels)

    def decide(self, found: DecodedSpans, layout: Layout) -> list[list[ScoredSpan]]:
        """Each Doc's spans, from what the network's queries name, as NumPy arrays."""
        check_label_thresholds(by_label := self.label_thresholds, self.labels)
        # Training chose these two together, so a changed `threshold` is meant for all.
        threshold, chosen = self.cfg.get("chosen_thresholds") or (self.threshold, None)
        if by_label == chosen and threshold != self.threshold:
            by_label = {}
        rules = self.shape if self.keep_shape else None
        decisions = Decisions(self.threshold, by_label, self.calibration, rules)
        return self.read_spans(decisions.apply(found, self.labels), layout)

    def read_spans(self, found: DecodedSpans, layout: Layout) -> list[list[ScoredSpan]]:
        """Mentions in reading order, on each Doc's tokens and by name."""
        return place_spans(found, layout, self.labels, self._schema)

    def set_annotations(
        self, docs: Iterable[Doc], predictions: Sequence[Sequence[ScoredSpan]]
    ) -> None:
        plan = self.redaction
        for doc, found in zip(docs, predictions, strict=True):
            write_spans(doc, found, self.spans_key)
            if plan:
                doc.spans[self.spans_key].attrs.update(redact=plan.labels, promise=plan.promise)
            if self.set_ents:
                add_flat_view(doc, found)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch. `drop` reaches only Thinc layers, such as a CNN encoder's."""
        examples = list(examples)
        validate_examples(examples, "NestedEntityRecognizer.update")
        examples = [self.with_own_tokens(example) for example in examples]
        if not (self.trained_on or self.shape):
            require_gold_under_key(examples, self.spans_key, self.name)
        set_dropout_rate(self.model, drop)
        if get_shim(self.model).settings.learns_fragments and any(
            has_gaps(example.reference, self.spans_key) for example in examples
        ):
            self.cfg["fragments"] = True
        self._grow()
        if plan := self.cfg.get("redaction"):
            plan["promise"] = None
        named = learn(self.model, examples, self._get_losses)
        if sgd:
            self.finish_update(sgd)
        losses = {} if losses is None else losses
        losses[self.name] = losses.get(self.name, 0.0) + sum(named.values())
        for name, loss in named.items():
            losses[f"{self.name}_{name}"] = losses.get(f"{self.name}_{name}", 0.0) + loss
        return losses

    def get_loss(
        self, examples: Iterable[Example], scores: ModelOutput
    ) -> tuple[float, Tensor | None]:
        """The loss, and the same as the tensor that `model.begin_update`'s callback takes."""
        losses = self._get_losses(list(examples), scores)
        return (0.0, None) if losses is None else (losses.sum().item(), losses.sum())

    def _get_losses(self, examples: Sequence[Example], scores: ModelOutput) -> Tensor | None:
        targets: dict[Window, WindowTargets] = {}
        for example, words, windows in zip(
            examples, scores.layout.words, scores.layout.windows, strict=True
        ):
            if self.spans_key in example.reference.spans:
                version = self._version, self.labels, [window[1:] for window in windows]
                compute = partial(self._read_gold, example, windows)
                rows = remember_targets(example, words, self.spans_key, version, compute)
                targets.update(zip(windows, rows, strict=True))
        settings = get_shim(self.model).settings
        return compute_losses(scores, targets, len(self._schema.values), settings)

    def _read_gold(self, example: Example, windows: Sequence[Window]) -> list[WindowTargets]:
        """For an example that training meets for the first time."""
        doc, key, report = example.reference, self.spans_key, GoldReport()
        gold = align_gold(example, windows, key, get_shim(self.model).settings, report).values()
        self._report_new_reasons(report)
        marked = [mention for window in gold for mention in window.mentions]
        require_labels({mention.label for mention in marked}, self.labels, self.name)
        self._schema.report(self.name, self._schema.find_unknown(marked))
        if get_coverage(doc, key).is_by_people:
            self.trained_on.add(doc_digest(doc))
            self.fingerprints.update(filter(None, [doc_fingerprint(doc)]))
            wider = self.shape and self.shape.widened(marked_by_people(doc, key))
            if wider != self.shape:
                self.shape = wider
        return [number_gold(window, self.labels, self._schema) for window in gold]

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        if self.scorer is None:
            return {}
        return self.scorer(examples, **{"spans_key": self.spans_key, **kwargs})

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        with self._loading(str(path), exclude):
            super().from_disk(path, exclude=exclude)
        if self.label_thresholds and "chosen_thresholds" not in self.cfg:
            self.cfg["chosen_thresholds"] = read_chosen_thresholds(Path(path), self.labels)
        return self

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with self._loading(self.name, exclude):
            return super().from_bytes(bytes_data, exclude=exclude)

    @contextmanager
    def _loading(self, place: str, exclude: Iterable[str]) -> Iterator[None]:
        self._version = object()
        if "cfg" not in exclude:
            # spaCy merges what is saved into what is there.
            self.cfg.clear()
            self.cfg["labels"] = []
        with naming_damage(place):
            yield
            shim = get_shim(self.model)
            # spaCy takes a missing `cfg` file for an empty one.
            if shim.is_built and len(self.labels) < (count := shim.network.sizes.labels):
                raise ValueError(f"its cfg has {len(self.labels)} of its {count} labels")
            saved = self.cfg.get("shape")
            self._shape = NestingRules.from_json(saved) if saved else None
            if shim.is_built:
                check_label_thresholds(self.label_thresholds, self.labels)

    def _report_new_reasons(self, report: GoldReport) -> None:
        """Warn of what `initialize` did not see, as when training resumes or data is streamed."""
        if report.unusable.keys() - self.gold_report.first_cases.keys():
            logger.warning("%s, in one batch: %s", self.name, report)
            self.gold_report.first_cases.update(report.first_cases)
