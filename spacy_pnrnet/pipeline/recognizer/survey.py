"""One pass over the gold before training, for its labels, gaps, attributes and nesting."""

from collections.abc import Iterable

from spacy.training import Example

from ...data.annotations.attributes import AttributeUse
from ...model.inputs.layout import Layout
from ...model.inputs.line_breaks import LineBreakEvidence
from ...model.outputs.gold import GoldReport, align_gold
from ...network.settings import NetworkSettings
from .nesting_rules import NestingEvidence, NestingRules


class GoldSurvey:
    def __init__(
        self,
        examples: Iterable[Example],
        spans_key: str,
        settings: NetworkSettings,
        shape: NestingRules,
    ):
        self.report = GoldReport()
        self.labels: set[str] = set()
        self.has_gaps = False
        self.attributes = AttributeUse()
        self.line_breaks = LineBreakEvidence()
        self.shape = NestingEvidence(shape)
        for example in examples:
            layout = Layout([example.predicted], settings)
            targets = align_gold(example, layout.windows[0], spans_key, settings, self.report)
            self.line_breaks.add(layout, {window: gold.marked for window, gold in targets.items()})
            self.shape.add(example.reference, spans_key)
            learned = next((gold.coverage.learned for gold in targets.values()), None)
            self.attributes.add((m for gold in targets.values() for m in gold.mentions), learned)
            for gold in targets.values():
                self.labels.update(mention.label for mention in gold.mentions)
                self.has_gaps |= any(gaps for *_, gaps in gold.marked)
