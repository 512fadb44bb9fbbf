"""Lu and Roth's format: a line of tokens, an optional line of tags, entities, and a blank line."""

import re
from collections.abc import Iterator

from ...records.options import Options
from ...records.record import Annotation, Record
from ...records.sources import Source
from .sentences import Sentence, make_record

# "0,2 DNA"; in fragments, "0,1+3,4 DNA"; or with a head, "0,2,1,2 PER".
_ENTITY = r"\d+,\d+(,\d+,\d+|(\+\d+,\d+)*) [^|\s]+"
ENTITY_LINE = re.compile(rf"{_ENTITY}(\|{_ENTITY})*")


def read_line_format(source: Source, options: Options) -> Iterator[Record]:
    blocks = source.blocks()
    # A sentence with no entity has a blank entity line, so only the others show the layout.
    size = next((len(block) for block in blocks if ENTITY_LINE.fullmatch(block[-1][1])), 2)
    for block in blocks:
        (first, words), (last, entities) = block[0], block[-1]
        spans, faults = [], []
        if len(block) not in (size - 1, size) or size > 3:
            cause = "expected lines of tokens, perhaps tags, and entities, and then a blank line."
            faults.append(source.error(cause, f"line {first}"))
        elif len(block) > 1 and ENTITY_LINE.fullmatch(entities):
            spans = [_read_entity(entity) for entity in entities.split("|")]
        elif len(block) == size:
            cause = f"expected entities such as '0,2 PER|4,5 ORG', and found {entities[:40]!r}."
            faults.append(source.error(cause, f"line {last}"))
        sentence = Sentence(f"line {first}", words.split(), spans, faults=faults)
        yield make_record(source.path, [sentence])


def _read_entity(entity: str) -> Annotation:
    extent, label = entity.split(" ")
    numbers = (fragment.split(",") for fragment in extent.split("+"))
    return Annotation(tuple((int(n[0]), int(n[1])) for n in numbers), label)
