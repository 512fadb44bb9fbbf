"""Signs that gold was misread, whatever its format."""

import re
from collections.abc import Iterable
from itertools import pairwise

from ..annotations.label_choice import read_label_rules
from ..records.options import Options
from ..records.record import Annotation, Record

# The last character of a word. Scripts without spaces are left out: a word may end anywhere.
_LAST_CHARACTER = re.compile(r"(?<=[^\W_])[^\W_\u0e00-\u109f\u3040-\u9fff](?![^\W_])")
_FEWEST_SHORT = 3

Found = tuple[Record, Annotation]


def require_plausible(records: Iterable[Record], options: Options) -> None:
    """Ask about implausible gold. A converted corpus has been asked about already."""
    fresh = (r for r in records if not (r.origin or r.benchmark or r.skipped))
    found = [(record, span) for record in fresh for span in record.spans]
    named = {rule.new for rule in read_label_rules(options.labels)}
    for doubt, odd in _find_odd_labels(found).items():
        if odd and named.isdisjoint(span.label for _, span in odd):
            record, span = odd[0]
            raise record.error(
                f"the labels {doubt}, such as {span.label[:40]!r} for "
                f"{span.text_in(record.text)[:40]!r}. Name the right column with --layer, or the "
                "right key with --fields label=KEY. If they are meant, pass "
                f'--labels "{span.label}={span.label}".'
            )
    short = [(r, s) for r, s in found if r.tokens is None and _LAST_CHARACTER.match(r.text, s.end)]
    if not options.offsets and len(short) >= _FEWEST_SHORT and 2 * len(short) > len(found):
        record, span = short[0]
        raise record.error(
            f"{len(short):,} of {len(found):,} mentions end one character short of a word, such "
            f"as {span.text_in(record.text)[-40:]!r}. Pass --offsets inclusive if an end is the "
            "last character's offset, or --offsets codepoints if they are meant."
        )


def _find_odd_labels(found: list[Found]) -> dict[str, list[Found]]:
    def if_most(some: list[Found]) -> list[Found]:
        return some if 2 * len(some) > len(found) else []

    labels = {span.label for _, span in found}
    # A label such as "B-cell" is no tag unless "I-cell" is there too, or most labels are like it.
    tags = {x for x in labels if x.startswith("I-") and f"B{x[1:]}" in labels}
    tags |= {x for x in labels if re.search(r"[#|+;,/][BI]-", x)}
    prefixed = if_most([(r, s) for r, s in found if re.match(r"[BI]-", s.label)])
    own_words = if_most([(r, s) for r, s in found if s.label == s.text_in(r.text)])
    counting = [
        (record, first)
        for (record, first), (_, second) in pairwise(found)
        if first.label.isdecimal() and second.start == first.end + 1
        if second.label.isdecimal() and float(second.label) == float(first.label) + 1
    ]
    return {
        "seem to be word numbers": counting if 3 * len(counting) > max(len(found), 3) else [],
        "still hold a BIO prefix": prefixed or [(r, s) for r, s in found if s.label in tags],
        "are the mentions' own words": own_words,
    }
