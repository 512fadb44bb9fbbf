"""The trainable pipeline component."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, islice
from pathlib import Path
from typing import Any, Self

import srsly
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import logger
from spacy.vocab import Vocab
from thinc.api import Optimizer, set_dropout_rate

from ..annotations.attributes import AttributeUse
from ..annotations.span_groups import describe_annotations, get_coverage, has_gaps, set_mentions
from ..digests import doc_digest
from ..encoders.transformer import describe_encoder
from ..errors import InputError
from ..model.attribute_schema import AttributeSchema
from ..model.gold import GoldReport, WindowGold, align_gold, gold_tensors
from ..model.layout import Layout
from ..model.line_breaks import LineBreakEvidence
from ..model.listeners import listens
from ..model.predictions import ScoredSpan, add_flat_view, place_spans
from ..model.seen import Digests
from ..model.thinc_model import Gradients, PnRNetModel, Scores, get_shim
from ..network.decode import Mentions, decode
from ..network.loss import LOSS_NAMES, training_losses
from ..tokenizer import LinearTokenizer, has_fine_rules
from ..windows import group_in_order
from .saving import strip_vocab_in_training
from .setup_checks import check_dev_corpus, check_score_weights, follow_corpus_tokenizer
from .splitting import Cuts, find_cuts, split_tokens

# Docs are tagged together up to about this many tokens, whatever `batch_size` is.
_TOKENS_AT_ONCE = 16_384
# The name under which the fine tokenizer's rules are saved with the component.
_RULES = "tokenizer"


class NestedEntityRecognizer(TrainablePipe):
    """Learns from `doc.spans[spans_key]`, and writes spans and their scores there."""

    def __init__(
        self,
        vocab: Vocab,
        model: PnRNetModel,
        name: str = "pnrnet",
        *,
        spans_key: str,
        threshold: float,
        set_ents: bool,
        scorer: Callable | None,
        tokenizer: Any = None,
    ):
        if not 0 <= threshold <= 1:
            raise InputError(f"The setting `threshold` must be in [0, 1], not {threshold}.")
        self.vocab = vocab
        self.model = model
        self.name = name
        self.scorer = scorer
        self.spans_key = spans_key
        self.threshold = threshold
        self.set_ents = set_ents
        # That of the pipeline that made it, which stays with it when it is sourced into another.
        self.tokenizer = tokenizer
        # Loading overwrites `cfg`, so it holds only what was learned. Settings are the config's.
        self.cfg: dict[str, Any] = {"labels": []}
        self.gold_report = GoldReport()
        self._schema = AttributeSchema(self.cfg)
        model.attrs["trained_on"] = Digests()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def attributes(self) -> dict[str, list[str | bool]]:
        """The values that it can give each attribute. A flag's only value is True."""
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
    def makes_proposals(self) -> bool:
        return get_shim(self.model).settings.queries == "proposals"

    def add_label(self, label: str) -> int:
        """Returns 1 if the label is new, and 0 if not. Nothing predicts it before an update."""
        if not isinstance(label, str) or not label:
            raise InputError(f"A label must be a non-empty string, not {label!r}.")
        if label in self.labels:
            return 0
        self.cfg["labels"].append(label)
        self.vocab.strings.add(label)
        return 1

    def add_labels_from(self, get_examples: Callable[[], Iterable[Example]]) -> None:
        """Add the gold's labels, and what else it calls for. Report gold that cannot be used."""
        settings = get_shim(self.model).settings
        report, use, lines = GoldReport(), AttributeUse(), LineBreakEvidence()
        found: set[str] = set()
        for example in map(self._with_own_tokens, get_examples()):
            layout = Layout([example.predicted], settings)
            targets = align_gold([example], layout, self.spans_key, settings, report)
            lines.add(layout, {window: gold.marked for window, gold in targets.items()})
            for gold in targets.values():
                found.update(mention.label for mention in gold.mentions)
                use.add(gold.mentions)
                if any(gaps for *_, gaps in gold.marked):
                    self.cfg["fragments"] = True
        self.gold_report = report
        if report.unusable and not found:
            raise InputError(f"{self.name} can use none of its gold. {report}")
        if report.unusable:
            logger.warning("%s: %s", self.name, report)
        if not found:
            raise InputError(
                f"{self.name} found no gold to learn from in doc.spans[{self.spans_key!r}]. "
                f"{describe_annotations(example.reference for example in get_examples())} "
                "Set `spans_key` to the key that holds the gold, or put the gold under this one."
            )
        for label in sorted(found):
            self.add_label(label)
        if lines.matter and settings.reads_across_sentences:
            self.cfg["line_breaks"] = True
        if settings.learn_attributes and settings.decoder_depth:
            self._schema.learn(use)
        if unlearned := use.counts.keys() - self.attributes.keys():
            self._schema.report(self.name, unlearned)

    def _grow(self) -> None:
        """Give the network the labels and the heads that the gold has called for."""
        get_shim(self.model).grow(
            labels=len(self.labels),
            attributes=self._schema.owners,
            fragments=self.cfg.get("fragments", False),
            line_breaks=self.cfg.get("line_breaks", False),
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
        if not (self.labels and _is_bare_sample(get_examples())):
            self.add_labels_from(get_examples)
        if nlp is not None:
            check_score_weights(nlp, self.name, self.spans_key)
            check_dev_corpus(nlp, self.name, self.spans_key)
            strip_vocab_in_training(nlp)
        docs = (example.predicted for example in get_examples())
        word = next(token for doc in docs for token in doc if not token.is_space)
        get_shim(self.model).clear()
        self.trained_on.clear()
        self.model.set_dim("nO", len(self.labels), force=True)
        self.model.initialize(X=[word.doc[word.i : word.i + 16].as_doc()])
        self._grow()
        if nlp is not None and (encoder := describe_encoder(self.model)):
            nlp.meta["encoder"] = encoder

    def __call__(self, doc: Doc) -> Doc:
        return super().__call__(self.split_tokens(doc))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        return super().pipe(map(self.split_tokens, stream), batch_size=batch_size)

    def split_tokens(self, doc: Doc) -> Doc:
        """Give a Doc from another pipeline's tokenizer the cuts of its own, in place."""
        return split_tokens(doc, self._find_cuts(doc))

    def _find_cuts(self, doc: Doc) -> Cuts:
        # A listener gets a row for each token that its encoder saw.
        if not isinstance(self.tokenizer, Tokenizer) or listens(self.model):
            return {}
        return find_cuts(doc, self.tokenizer)

    def _with_own_tokens(self, example: Example) -> Example:
        """In a copy, since other components are learning from the same example."""
        if cuts := self._find_cuts(example.predicted):
            return Example(split_tokens(example.predicted.copy(), cuts), example.reference)
        return example

    def predict(self, docs: Iterable[Doc]) -> list[list[ScoredSpan]]:
        """Each Doc's spans, by start and then longest first. The Docs are not changed."""
        return self._decode(docs, refined=True)

    def propose(self, docs: Iterable[Doc]) -> list[list[ScoredSpan]]:
        """What `predict` would return with no refinement: nothing, with learned queries."""
        return self._decode(docs, refined=False)

    def _decode(self, docs: Iterable[Doc], *, refined: bool) -> list[list[ScoredSpan]]:
        groups = group_in_order(docs, _TOKENS_AT_ONCE)
        return [spans for group in groups for spans in self._decode_group(group, refined)]

    def _decode_group(self, docs: list[Doc], refined: bool) -> list[list[ScoredSpan]]:
        scores: Scores = self.model.predict(docs)
        longest = get_shim(self.model).settings.longest_mention
        stages = (
            (output, stage)
            for output in scores.outputs
            if (stage := output.layers[-1] if refined and output.layers else output.proposals)
        )
        found = decode(stages, threshold=self.threshold, max_length=longest)
        return self.read_spans(found, scores.layout)

    def read_spans(self, found: Mentions, layout: Layout) -> list[list[ScoredSpan]]:
        """The network's mentions, on each Doc's tokens and by name."""
        return place_spans(found, layout, self.labels, self._schema)

    def set_annotations(
        self, docs: Iterable[Doc], predictions: Sequence[Sequence[ScoredSpan]]
    ) -> None:
        for doc, found in zip(docs, predictions, strict=True):
            set_mentions(doc, (span.to_mention(doc) for span in found), self.spans_key)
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
        examples = [self._with_own_tokens(example) for example in examples]
        losses = {} if losses is None else losses
        set_dropout_rate(self.model, drop)
        if get_shim(self.model).settings.learns_fragments and any(
            has_gaps(example.reference, self.spans_key) for example in examples
        ):
            self.cfg["fragments"] = True
        self._grow()
        scores, backprop = self.model.begin_update([example.predicted for example in examples])
        named, gradients = self._get_losses(examples, scores)
        # Even with no gold: an encoder's other listeners learn only once all have reported.
        backprop(gradients)
        for doc in (example.reference for example in examples):
            if self.spans_key in doc.spans and get_coverage(doc, self.spans_key).is_by_people:
                self.trained_on.add(doc_digest(doc))
        if sgd:
            self.finish_update(sgd)
        losses[self.name] = losses.get(self.name, 0.0) + sum(named.values())
        for name, loss in named.items():
            losses[f"{self.name}_{name}"] = losses.get(f"{self.name}_{name}", 0.0) + loss
        return losses

    def get_loss(self, examples: Iterable[Example], scores: Scores) -> tuple[float, Gradients]:
        """The loss, and its gradient for the logits that `model.begin_update` returned."""
        named, gradients = self._get_losses(examples, scores)
        return sum(named.values()), gradients

    def _get_losses(
        self, examples: Iterable[Example], scores: Scores
    ) -> tuple[dict[str, float], Gradients]:
        shim = get_shim(self.model)
        report = GoldReport()
        targets = align_gold(list(examples), scores.layout, self.spans_key, shim.settings, report)
        self._report_new_reasons(report)
        self._require_labels(targets.values())
        marked = (mention for gold in targets.values() for mention in gold.mentions)
        self._schema.report(self.name, self._schema.find_unknown(marked))
        named = dict.fromkeys(LOSS_NAMES, 0.0)
        gradients: list[torch.Tensor] = []
        for windows, outputs in groupby(scores.outputs, key=lambda output: output.batch.windows):
            passes = list(outputs)
            rows = [targets.get(window) for window in windows]
            gold = gold_tensors(rows, self.labels, self._schema, shim.device)
            losses = training_losses(passes, gold, shim.settings)
            values = torch.stack(list(losses.values()))
            logits = [tensor for output in passes for tensor in output.trained_logits()]
            gradients += torch.autograd.grad(values.sum(), logits, materialize_grads=True)
            for name, value in zip(losses, values.tolist(), strict=True):
                named[name] += value
        return named, gradients

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        if self.scorer is None:
            return {}
        return self.scorer(examples, **{"spans_key": self.spans_key, **kwargs})

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        super().to_disk(path, exclude=exclude)
        if rules := self._dump_rules():
            Path(path, _RULES).write_bytes(rules)
        else:
            Path(path, _RULES).unlink(missing_ok=True)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        data = super().to_bytes(exclude=exclude)
        rules = self._dump_rules()
        return srsly.msgpack_dumps({**srsly.msgpack_loads(data), _RULES: rules}) if rules else data

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        with _naming_damage(str(path)):
            super().from_disk(path, exclude=exclude)
            self._check_labels()
            if Path(path, _RULES).exists():
                self._load_rules(Path(path, _RULES).read_bytes())
        return self

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with _naming_damage(self.name):
            super().from_bytes(bytes_data, exclude=exclude)
            self._check_labels()
            if rules := srsly.msgpack_loads(bytes_data).get(_RULES):
                self._load_rules(rules)
        return self

    def _dump_rules(self) -> bytes:
        return self.tokenizer.to_bytes(exclude=["vocab"]) if has_fine_rules(self.tokenizer) else b""

    def _load_rules(self, rules: bytes) -> None:
        # A pipeline's tokenizer is loaded before its components. If it is fine, it has the say.
        if not has_fine_rules(self.tokenizer):
            self.tokenizer = LinearTokenizer(self.vocab).from_bytes(rules, exclude=["vocab"])

    def _check_labels(self) -> None:
        """spaCy takes a missing `cfg` file for an empty one."""
        shim = get_shim(self.model)
        if shim.is_built and len(self.labels) < (count := shim.network.sizes.labels):
            raise ValueError(f"its cfg has {len(self.labels)} of its {count} labels")

    def _require_labels(self, gold: Iterable[WindowGold]) -> None:
        used = {mention.label for window in gold for mention in window.mentions}
        if unknown := used - set(self.labels):
            raise InputError(
                f"The gold label {min(unknown)!r} is not among {self.name}'s: "
                f"{', '.join(self.labels)}. Call `add_label`, or under `spacy train`, set "
                "[initialize.after_init] to spacy_pnrnet.add_labels.v1."
            )

    def _report_new_reasons(self, report: GoldReport) -> None:
        """Warn of what `initialize` did not see, as when training resumes or data is streamed."""
        if report.unusable.keys() - self.gold_report.first_cases.keys():
            logger.warning("%s, in one batch: %s", self.name, report)
            self.gold_report.first_cases.update(report.first_cases)


def _is_bare_sample(examples: Iterable[Example]) -> bool:
    """One text with no spans, which is what `nlp.initialize` passes on when it is given none."""
    docs = [example.reference for example in islice(examples, 2)]
    return len(docs) == 1 and not (docs[0].spans or docs[0].ents)


@contextmanager
def _naming_damage(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except ValueError as error:
        raise InputError(
            f"{place}: the saved component is cut short or damaged, or its config has been changed "
            f"to another model ({error}). Copy or install it again."
        ) from error
