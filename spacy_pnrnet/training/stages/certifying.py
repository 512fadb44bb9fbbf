"""The stage for `--min-recall`: checked before training, and carried out after it."""

from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc
from wasabi import msg

from ...data.annotations.span_groups import gold_mentions
from ...data.corpus.split.near_copies import find_originals
from ...errors import require_known_labels
from ...evaluation.certification import certify, require_enough_gold
from ...pipeline.loading import find_span_pipe
from ..data import TrainingData
from ..recipe import Recipe
from .finishing import remove_abbreviations


def choose_certifying_docs(nlp: Language, data: TrainingData, recipe: Recipe) -> list[Doc]:
    """Dev without its copies, which would make the bound too hopeful. It must be large enough."""
    originals = find_originals([doc.text for doc in (*data.gold, *data.dev)])
    docs = [doc for i, doc in enumerate(data.dev, len(data.gold)) if originals[i] == i]
    if copies := len(data.dev) - len(docs):
        msg.info(f"{copies:,} dev documents are near-copies of others, and cannot certify a recall")
    require_known_labels(recipe.redact, labels := _list_labels(nlp, data), "gold")
    wanted = recipe.redact or labels, recipe.min_recall, recipe.confidence
    require_enough_gold(docs, data.key, *wanted)
    return docs


def certify_recall(nlp: Language, docs: Sequence[Doc], data: TrainingData, recipe: Recipe) -> None:
    remove_abbreviations(nlp)  # It could take a mention away after its words were counted.
    labels = recipe.redact or _list_labels(nlp, data)
    certify(nlp, docs, labels, recipe.min_recall, recipe.confidence)


def _list_labels(nlp: Language, data: TrainingData) -> list[str]:
    marked = (m for doc in (*data.gold, *data.dev) for m in gold_mentions(doc, data.key))
    return sorted({*find_span_pipe(nlp).pipe.labels, *(mention.label for mention in marked)})
