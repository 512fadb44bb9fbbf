"""The stage for `--min-recall`: checked before training, and carried out after it."""

from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc

from ...data.annotations.span_groups import gold_mentions
from ...errors import require_known_labels
from ...evaluation.certification import certify, drop_copies, require_enough_gold
from ...pipeline.loading import find_span_pipe
from ..data import TrainingData
from ..recipe import Recipe
from .finishing import remove_abbreviations


def choose_certifying_docs(nlp: Language, data: TrainingData, recipe: Recipe) -> list[Doc]:
    docs = drop_copies(data.dev, data.gold)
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
