"""Choices shared by the train, dev and test sets: labels, attributes, coverage and tokenizer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice

from ..records.options import Options
from ..records.record import Record
from .alignment import choose_tokenizer
from .misreads import require_plausible
from .repair.attribute_choice import settle_attributes
from .repair.labels import Name, apply_labels, require_distinct_case
from .repair.source_coverage import settle_coverage


def prepare(
    parts: Mapping[Name, Sequence[Record]], options: Options, has_labeller: bool = False
) -> tuple[dict[Name, list[Record]], Options]:
    """Returns the sets after `settle_gold`, and the options with one tokenizer chosen for all.

    With `has_labeller`, `--labels` may name labels that only a term list or a teacher has.
    """
    ready = settle_gold(parts, options, has_labeller)
    everything = [record for records in ready.values() for record in records if not record.skipped]
    return ready, replace(options, tokenizer=choose_tokenizer(everything, options))


def settle_gold(
    parts: Mapping[Name, Sequence[Record]],
    options: Options,
    has_labeller: bool = False,
    *,
    asks: bool = True,
) -> dict[Name, list[Record]]:
    """Apply `--labels`, `--attributes` and `--coverage`. With `asks`, an ambiguity is an error."""
    labelled = apply_labels(parts, options, has_labeller)
    records = list(chain(*labelled.values()))
    if asks:
        require_plausible(records, options)
        require_distinct_case(records, options.labels)
    records = settle_attributes(records, options.attributes)
    if asks or options.coverage:
        records = settle_coverage(records, options.coverage)
    settled = iter(records)
    return {part: list(islice(settled, len(own))) for part, own in parts.items()}
