"""A pipeline's predictions count as gold only if a person has reviewed them."""

from collections.abc import Sequence
from dataclasses import replace

from ...records.options import Empty
from ...records.record import Record


def settle_predictions(records: Sequence[Record], choice: Empty | None) -> list[Record]:
    """Apply `--predictions`. Accepted spans lose their scores, so the question is asked once."""
    scored = [record for record in records if _has_scores(record) and not record.is_reviewed]
    if scored and choice is None:
        raise scored[0].error(
            f"in {len(scored):,} of {len(records):,} texts, such as this one, spans still carry "
            "a pipeline's scores, and nothing shows that a person accepted them. A score against "
            "them would be too high. Pass --predictions gold if a person has corrected them, or "
            "--predictions unannotated to leave them out."
        )
    files = {record.path for record in scored if choice is Empty.UNANNOTATED}
    return [
        _unannotated(record) if record.path in files and _is_unreviewed(record) else _gold(record)
        for record in records
    ]


def _has_scores(record: Record) -> bool:
    return not record.skipped and any(span.score is not None for span in record.spans)


def _is_unreviewed(record: Record) -> bool:
    """In a file of predictions, a text with no spans may be an unreviewed prediction too."""
    is_empty = record.annotations is not None and not record.spans
    return not record.is_reviewed and (is_empty or _has_scores(record))


def _unannotated(record: Record) -> Record:
    changes = [record.change("dropped: a prediction", span) for span in record.spans]
    return record.changed(changes, annotations=None)


def _gold(record: Record) -> Record:
    if not any(s.score is not None or s.kb_score is not None for s in record.spans):
        return record
    spans = [replace(span, score=None, kb_score=None) for span in record.spans]
    return replace(record, annotations=spans, is_predicted=False)
