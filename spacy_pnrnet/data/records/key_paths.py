"""Dotted paths into JSON, as `--fields` takes them, and the paths to suggest for a record."""

import re
from collections.abc import Iterator
from typing import Any

from .keys import LABEL_KEYS, find_key

_HINTS = {"start": "start|begin|from", "end": "end|stop|^to$", "label": "label|type|class|tag|cat"}


def follow(value: Any, path: str, star: str | None = None) -> Iterator[tuple[str | None, Any]]:
    """Each value at the path, with the key that "*" stood for. Lists on the way are entered."""
    if not path or value is None:
        yield star, value
    elif isinstance(value, list):
        for each in value:
            yield from follow(each, path, star)
    elif isinstance(value, dict):
        first, _, rest = (path, "", "") if path in value else path.partition(".")
        if first == "*":
            for name, each in value.items():
                yield from follow(each, rest, name)
        elif key := first if first in value else find_key(value, [first]):
            yield from follow(value[key], rest, star)


def suggest_fields(data: dict[str, Any]) -> str:
    """Sentences for a refusal: the record's keys, and a mapping for the user to check."""
    paths = dict(_list_paths(data))
    strings = [path for path, value in paths.items() if isinstance(value, str)]
    guess = {"text": max(strings, key=lambda path: len(paths[path]), default="KEY")}
    guess |= dict.fromkeys(("spans", *_HINTS), "KEY")
    found = f"It has the keys {', '.join(paths) or 'none'}"
    for path, spans in paths.items():
        own = dict(_list_paths(spans[0])) if isinstance(spans, list) and spans else {}
        hits = {n: [k for k in own if re.search(hint, k.lower())] for n, hint in _HINTS.items()}
        if any(hits.values()):
            found += f", and under {path}: {', '.join(own)}"
            guess["spans"] = path
            guess |= {n: find_key(keys, LABEL_KEYS) or keys[0] for n, keys in hits.items() if keys}
            guess |= {"annotator": "*"} if "*" in path else {}
            break
    mapping = ",".join(f"{name}={path}" for name, path in guess.items())
    return f'{found}. Say which is which, perhaps with --fields "{mapping}".'


def _list_paths(value: Any, above: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield above.removesuffix("."), value
    elif above.count(".") < 5:
        # An object that holds only objects is likely to be keyed by annotator.
        is_by_name = above and all(isinstance(each, dict) for each in value.values())
        for key, each in value.items():
            yield from _list_paths(each, f"{above}{'*' if is_by_name else key}.")
