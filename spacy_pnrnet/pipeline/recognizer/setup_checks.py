"""Checks for mistakes in a config that would otherwise give wrong results with no message."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.training import Example
from spacy.util import logger, resolve_dot_names

from ...data.annotations.span_groups import describe_annotations
from ...data.records.conversion_report import recorded_options
from ...data.records.options import TokenizerKind
from ...data.tokenizer import refine_tokenizer
from ...errors import InputError


def follow_corpus_tokenizer(nlp: Language) -> None:
    """`convert` may have chosen the fine tokenizer, which a config for `spacy train` lacks."""
    path = nlp.config.interpolate()["paths"].get("train")
    is_fine = path and recorded_options(Path(path)).get("tokenizer") is TokenizerKind.FINE
    if is_fine and isinstance(nlp.tokenizer, Tokenizer):
        refine_tokenizer(nlp)


def check_score_weights(nlp: Language, name: str, spans_key: str) -> None:
    weights = nlp.config["training"]["score_weights"]
    prefix = f"spans_{spans_key}_"
    if not any(weights.get(prefix + measure) for measure in "prf"):
        logger.warning(
            "%s: [training.score_weights] gives no weight to its scores, so they will not "
            "choose model-best. Add `%sf = 1.0` there.",
            name,
            prefix,
        )


def check_dev_corpus(nlp: Language, name: str, spans_key: str) -> None:
    """Without gold there, every checkpoint would score the same."""
    config = nlp.config.interpolate()
    path = config["paths"].get("dev")
    if not (path and Path(path).exists()):
        return
    (corpus,) = resolve_dot_names(config, [config["training"]["dev_corpus"]])
    if not any(spans_key in example.reference.spans for example in corpus(nlp)):
        found = describe_annotations(example.reference for example in corpus(nlp))
        raise InputError(
            f"{path}: {name} found no gold to score against in doc.spans[{spans_key!r}]. {found}"
        )


def require_gold_under_key(examples: Sequence[Example], spans_key: str, name: str) -> None:
    """For a component that has seen no gold yet. Later, a batch may be another component's."""
    docs = [example.reference for example in examples]
    is_annotated = any(doc.ents or any(doc.spans.values()) for doc in docs)
    if is_annotated and not any(spans_key in doc.spans for doc in docs):
        raise InputError(
            f"{name} found no gold to learn from in doc.spans[{spans_key!r}]. "
            f"{describe_annotations(docs)} Put the gold there, or change `spans_key`."
        )


def require_labels(used: set[str], known: Sequence[str], name: str) -> None:
    if unknown := used.difference(known):
        raise InputError(
            f"The gold label {min(unknown)!r} is not among {name}'s: {', '.join(known)}. Call "
            "`add_label`, or under `spacy train`, set [initialize.after_init] to "
            "spacy_pnrnet.add_labels.v1."
        )


def is_bare_sample(examples: Iterable[Example]) -> bool:
    """One text with no spans, which is what `nlp.initialize` passes on when it is given none."""
    docs = [example.reference for example in islice(examples, 2)]
    return len(docs) == 1 and not (docs[0].spans or docs[0].ents)


@contextmanager
def naming_damage(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except ValueError as error:
        raise InputError(
            f"{place}: the saved component cannot be loaded ({error}). If a file is cut short or "
            "damaged, copy or install it again. If its config was changed, undo that."
        ) from error
