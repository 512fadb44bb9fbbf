"""An example's gold as numbers for the loss. Training computes them once, for all epochs."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from spacy.attrs import ORTH
from spacy.training import Example
from torch import Tensor

from ...network.loss import training_losses
from ...network.settings import NetworkSettings
from ...network.types import Gold, Triples, Window
from ..thinc_model import ModelOutput
from ..windows import Words
from .attribute_schema import AttributeSchema
from .gold import Target, WindowGold


class WindowTargets(NamedTuple):
    """One row of `Gold`."""

    mentions: Triples | None = None  # None if the window is not annotated
    confidence: Sequence[float] = ()
    missing: Sequence[float] = ()
    rejected: Triples = ()
    gaps: Sequence[int] = ()
    attributes: Sequence[Sequence[float]] = ()


def number_gold(gold: WindowGold, labels: Sequence[str], schema: AttributeSchema) -> WindowTargets:
    """Every marked label must be among `labels`."""
    classes = {label: number for number, label in enumerate(labels, start=1)}

    def numbered(targets: Iterable[Target]) -> Triples:
        return [(classes[label], a, b) for label, a, b, _ in targets if label in classes]

    return WindowTargets(
        numbered(gold.marked),
        list(gold.marked.values()),
        [gold.coverage.missing_share(label) for label in labels],
        # Rejecting a discontinuous mention does not rule out the whole span around it.
        numbered(each for each in gold.rejected if not each[3]),
        [gaps for *_, gaps in gold.marked],
        [schema.targets(mention, gold.coverage) for mention in gold.mentions if schema.values],
    )


def remember_targets(
    example: Example,
    words: Words,
    spans_key: str,
    version: object,
    compute: Callable[[], list[WindowTargets]],
) -> list[WindowTargets]:
    """Calls `compute` only if the example's gold or `version` has changed since the last call."""
    group = example.reference.spans[spans_key]
    # `set_mentions` and `set_coverage` replace these objects, so a new id() means changed gold.
    # The cache holds on to them, so that Python cannot reuse their ids.
    attrs = list(group.attrs.values())
    spans = [(span.start, span.end, span.label) for span in group]
    stamp = version, spans, list(map(id, attrs)), example.reference.to_array(ORTH).tobytes()
    if (key := ("targets", spans_key)) not in words.cache or words.cache[key][0] != stamp:
        words.cache[key] = stamp, compute(), attrs
    return words.cache[key][1]


def compute_losses(
    scores: ModelOutput,
    targets: dict[Window, WindowTargets],
    values: int,
    settings: NetworkSettings,
) -> Tensor | None:
    """As `training_losses`, or None if there are no words. `values` counts attribute values, V."""
    batches = []
    for batch, outputs in groupby(scores.outputs, key=lambda output: output.batch.windows):
        passes = list(outputs)
        rows = [targets.get(window) or WindowTargets() for window in batch]
        mentions, *rest = zip(*rows, strict=True)
        columns = dict(zip(WindowTargets._fields[1:], rest, strict=True))
        gold = Gold.of(mentions, passes[0].span_mask.device, **columns, values=values)
        batches.append((passes, gold))
    return training_losses(batches, settings) if batches else None
