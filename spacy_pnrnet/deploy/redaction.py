"""Replacing the mentions in a text by placeholders."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from spacy.tokens import Doc

from ..data.annotations.mentions import Mention
from ..data.annotations.span_groups import get_redaction, is_gold, predicted_mentions
from ..data.records.record import Record
from ..errors import InputError
from ..pipeline.recognizer.hiding import NO_PROMISE
from .styles import Style


def redact(doc: Doc, style: str = "label", spans_key: str = "sc") -> str:
    """Replace a Doc's mentions by placeholders. It warns if the recall is not certified.

    doc: A tagged or annotated Doc. If `train` was given `redact`, only those labels are hidden.
    style: "label" gives "[PERSON]", "mask" gives as many asterisks as there are characters, and
        "numbered" gives "[PERSON_1]", with the same number for the same string.
    spans_key: The key in `doc.spans` to read. If the Doc has no span groups, `doc.ents` is read.
    RETURNS: The redacted text. Nested and overlapping mentions become one placeholder.
    """
    if not isinstance(doc, Doc):
        raise InputError("`redact` takes a tagged Doc, as in pnr.redact(nlp(text)).")
    if style not in list(Style):
        raise InputError(f"Unknown style {style!r}. Choose one of {', '.join(Style)}.")
    text, promise = redact_doc(doc, Style(style), spans_key)
    if not promise and not (spans_key in doc.spans and is_gold(doc, spans_key)):
        warnings.warn(NO_PROMISE, stacklevel=2)
    return text


def redact_doc(
    doc: Doc, style: Style, spans_key: str, labels: Collection[str] = ()
) -> tuple[str, str | None]:
    """The redacted text, and the pipeline's promise if it holds with these labels."""
    # Beside another span group, `doc.ents` may be the work of an unrelated component.
    if spans_key not in doc.spans and (doc.spans or not doc.has_annotation("ENT_IOB")):
        raise InputError(
            f"There is nothing in doc.spans[{spans_key!r}] to redact by. Tag the text first, or "
            f"name another spans key. The Doc has: {', '.join(doc.spans) or 'none'}."
        )
    certified, promise = get_redaction(doc, spans_key)
    labels = labels or certified
    found = [m for m in predicted_mentions(doc, spans_key) if not labels or m.label in labels]
    return hide(doc.text, found, style), promise if set(certified) <= set(labels) else None


def hide(text: str, found: Iterable[Mention], style: Style) -> str:
    parts, done = [], 0
    placeholders: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for start, end, label in merge_regions(found):
        if style is Style.NUMBERED:
            if (string := " ".join(text[start:end].split())) not in placeholders:
                counts[label] += 1
                placeholders[string] = f"[{label}_{counts[label]}]"
            placeholder = placeholders[string]
        else:
            placeholder = f"[{label}]" if style is Style.LABEL else "*" * (end - start)
        parts += [text[done:start], placeholder]
        done = end
    return "".join([*parts, text[done:]])


def merge_regions(found: Iterable[Mention]) -> list[tuple[int, int, str]]:
    """Flat ranges, each with the label that has most length times score. Neighbours stay apart."""
    regions: list[tuple[int, int, tuple[float, str]]] = []
    for start, end, score, label in sorted(
        (start, end, m.score or 1, m.label) for m in found for start, end in m.fragments
    ):
        vote = (end - start) * score, label
        if regions and start < regions[-1][1]:
            first, last, best = regions[-1]
            regions[-1] = first, max(last, end), max(best, vote)
        elif start < end:
            regions.append((start, end, vote))
    return [(start, end, label) for start, end, (_, label) in regions]


@dataclass(frozen=True)
class Redaction:
    """The options of the `redact` command."""

    style: Style
    labels: Sequence[str]
    keep_fields: Sequence[str]

    def apply(self, record: Record, doc: Doc, spans_key: str) -> tuple[Record, str]:
        """A new record, so that nothing of the old one is written unless it is named."""
        for name in self.keep_fields:
            if name not in record.fields:
                others = ", ".join(key for key in record.fields if key != record.text_key)
                raise record.error(f"it has no field {name!r} to keep. It has: {others or 'none'}.")
            is_copy = bool(record.text) and record.fields[name] == record.text
            if is_copy or name in (record.text_key, "text"):
                raise record.error(f"--keep-fields {name} would copy its text unredacted.")
        text, promise = redact_doc(doc, self.style, spans_key, self.labels)
        fields = {name: record.fields[name] for name in self.keep_fields}
        return Record(path=record.path, text=text, fields=fields), promise or NO_PROMISE
