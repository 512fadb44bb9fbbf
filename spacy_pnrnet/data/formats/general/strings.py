"""Mentions as strings with no offsets, as language models give them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import regex

from ...records.item import Item
from ...records.keys import COVERED_KEYS, LABEL_KEYS, MAYBE_COVERED_KEYS, START_KEYS, find_key
from ...records.record import Annotation

# Two characters inside one word. Scripts without spaces are excluded: a word may end anywhere.
_SAME_WORD = regex.compile(
    r"(?V1)[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]{2}"
)


def as_string_span(span: Any) -> dict[str, Any] | None:
    """Normalize [string, label] or an object with no offsets to a dict with "text", else None."""
    match span:
        case [str(string), str(label)]:
            return {"text": string, "label": label}
        case dict() if not find_key(span, (*START_KEYS, "offsets")):
            label_key = find_key(span, LABEL_KEYS)
            strings = [key for key in span if key != label_key and isinstance(span[key], str)]
            if label_key and (key := find_key(strings, (*COVERED_KEYS, *MAYBE_COVERED_KEYS))):
                has_offsets = isinstance(span.get("span"), list)
                others = {name: value for name, value in span.items() if name != key}
                return None if has_offsets else others | {"text": span[key]}
    return None


def by_label(value: Any) -> list[dict[str, str]] | None:
    """The spans in a mapping such as {"DRUG": ["aspirin"]}, or None for any other value."""
    if not isinstance(value, dict) or not all(isinstance(v, list | None) for v in value.values()):
        return None
    spans = [{"text": each, "label": label} for label in value for each in value[label] or ()]
    return spans if all(isinstance(span["text"], str) for span in spans) else None


def find_strings(item: Item, spans: list[Any], text: str) -> list[Annotation] | None:
    """Annotate every whole-word match of each string. None unless all the spans are strings."""
    strings = []
    for span in spans:
        if (string := as_string_span(span)) is None:
            return None
        strings.append(string)
    found = []
    for string in strings:
        places = list(_find_words(string["text"], text))
        for span in item.spans(string | {"start": 0, "end": 0}):
            found += [replace(span, fragments=(place,)) for place in places]
            if not places:
                name = f"{item.name}, {string['text']!r:.60}"
                found.append(replace(span, name=name, dropped="its string is not in the text"))
    return found


def _find_words(string: str, text: str) -> Iterator[tuple[int, int]]:
    pattern = r"\s+".join(map(regex.escape, string.split()))
    for match in regex.finditer(pattern, text, overlapped=True) if pattern else ():
        if not any(edge and _SAME_WORD.match(text, edge - 1) for edge in match.span()):
            yield match.span()
