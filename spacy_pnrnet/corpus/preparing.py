"""What is settled for all the parts of a corpus at once: labels, coverage and the tokenizer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..annotations.attributes import NOT_A_CLASS, AttributeUse
from ..records.options import Options
from ..records.record import Record
from .alignment import choose_tokenizer
from .labels import Name, apply_labels
from .source_coverage import settle_coverage


def prepare(
    parts: Mapping[Name, Sequence[Record]], options: Options, has_labeller: bool = False
) -> tuple[dict[Name, list[Record]], Options]:
    """The parts with their labels settled, and the options with one tokenizer chosen for all.

    With `has_labeller`, `--labels` may name labels that only a term list or a teacher has.
    """
    ready = settle_coverage(apply_labels(parts, options, has_labeller))
    everything = [record for records in ready.values() for record in records if not record.skipped]
    use = AttributeUse(span for record in everything for span in record.annotations or ())
    if others := use.counts.keys() - use.classes():
        ready = {part: [_note_unlearned(r, others) for r in ready[part]] for part in ready}
    return ready, replace(options, tokenizer=choose_tokenizer(everything, options))


def _note_unlearned(record: Record, names: set[str]) -> Record:
    return record.changed(
        [
            record.change(f"not learned: {name}, {NOT_A_CLASS}", span)
            for span in record.annotations or ()
            for name in sorted(names.intersection(span.attributes))
        ]
    )
