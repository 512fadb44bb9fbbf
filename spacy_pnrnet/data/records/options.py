"""The choices that a user makes about a conversion. docs/reference/formats.md describes each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BeforeValidator
from pydantic.dataclasses import dataclass

from ...errors import InputError
from ...util.options import STRICT, option, validate

FILES, GOLD_SPANS, TOKENS, CONVERSION = "Files", "Annotations", "Tokens", "Imperfect gold"
_FIELDS = ("text", "spans", "start", "end", "label", "id", "annotator")


class Misaligned(StrEnum):
    """What to do with a span whose edge falls inside a token."""

    WIDEN = "widen"
    SPLIT = "split"  # the gold Doc's token, so the span stays exact and a tokenizer can miss it
    DROP = "drop"
    FAIL = "fail"


class TokenizerKind(StrEnum):
    STANDARD = "standard"
    FINE = "fine"


class Unit(StrEnum):
    """What a file's offsets count. In those that end in "-lf", CRLF counts as one."""

    CODEPOINTS = "codepoints"
    UTF16 = "utf16"
    CODEPOINTS_LF = "codepoints-lf"
    UTF16_LF = "utf16-lf"
    GRAPHEMES = "graphemes"
    INCLUSIVE = "inclusive"  # code points, and an end is the offset of the last character


class Empty(StrEnum):
    """What a text with no spans means, or one whose spans a pipeline wrote."""

    GOLD = "gold"
    UNANNOTATED = "unannotated"


class Sources(StrEnum):
    """What sources with different labels or attributes were annotated for."""

    OWN = "own"  # each for those that it uses
    ALL = "all"


def _split_names(value: Any) -> Any:
    if isinstance(value, Mapping):
        value = [f"{old}={new}" for old, new in value.items()]
    names = value.split(",") if isinstance(value, str) else value
    return tuple(str(name).strip() for name in names) if isinstance(names, Iterable) else names


Names = Annotated[Sequence[str] | None, BeforeValidator(_split_names)]
NameOrNumber = Annotated[str | None, BeforeValidator(lambda v: v if v is None else str(v))]


@dataclass(frozen=True, kw_only=True, config=STRICT)
class Options:
    format: str | None = option("The input's format. By default it is detected.", FILES)
    encoding: str = option("The character encoding of the files.", FILES, "utf-8")
    text_field: str | None = option("The key or column that holds the text.", FILES)
    skip_bad: bool = option("Report and skip bad records, instead of stopping.", FILES, False)

    fields: Names = option("Your own JSON keys, as in text=body,start=span.from.", GOLD_SPANS)
    offsets: Unit | None = option("The offsets' unit. By default it is detected.", GOLD_SPANS)
    annotators: NameOrNumber = option("Whose spans count: union, majority or a name.", GOLD_SPANS)
    layer: NameOrNumber = option("The annotation layer, key or column to read.", GOLD_SPANS)
    token_column: NameOrNumber = option("The tokens' column, by number or name.", GOLD_SPANS)
    tag_names: Names = option("Names for integer tags, in order, as in O,B-PER,I-PER.", GOLD_SPANS)
    labels: Names = option("A,B keeps only those labels. OLD=NEW renames a label.", GOLD_SPANS)
    attributes: Names = option("The attributes to keep and learn: A,B or none.", GOLD_SPANS)
    id_field: str | None = option(
        "The key, attribute or note that holds a span's knowledge base id.", GOLD_SPANS
    )
    coverage: Sources | None = option("Which labels each source was annotated for.", GOLD_SPANS)
    predictions: Empty | None = option("How to treat spans that we predicted.", GOLD_SPANS)
    empty: Empty | None = option("How to treat a text that has no spans.", GOLD_SPANS)
    part: str | None = option("Read only GENIA's train, dev or test set.", GOLD_SPANS)

    lang: str = option("The language's code, which chooses the tokenizer.", TOKENS, "en")
    tokenizer: TokenizerKind | None = option("By default, the one that fits more spans.", TOKENS)

    misaligned: Misaligned | None = option("What to do if a span splits a token.", CONVERSION)
    partial: bool = option("Only some of the mentions were annotated.", CONVERSION, False)
    spans_key: str = option("The key in `doc.spans` that holds the annotations.", None, "sc")

    def __post_init__(self) -> None:
        if not all(name in _FIELDS and path for name, path in self.mapping.items()):
            raise InputError(f"--fields takes NAME=KEY, where NAME is one of {', '.join(_FIELDS)}.")
        for name in self.mapping.keys() & ("text", "id"):
            if getattr(self, f"{name}_field") not in (None, self.mapping[name]):
                raise InputError(f"--fields and --{name}-field name different keys. Pass one.")
            object.__setattr__(self, f"{name}_field", self.mapping[name])

    @property
    def mapping(self) -> dict[str, str]:
        return dict(entry.partition("=")[::2] for entry in self.fields or ())

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From keywords as a user writes them, where None leaves the default."""
        if unknown := given.keys() - {field.name for field in fields(cls)}:
            raise TypeError(f"Unknown option {min(unknown)!r}. `help` on the function lists them.")
        return validate(cls, {name: value for name, value in given.items() if value is not None})


class Format(StrEnum):
    """Those that are written."""

    JSONL = "jsonl"
    SPACY = "spacy"
    PARQUET = "parquet"
    BRAT = "brat"
    DOCCANO = "doccano"
    LABEL_STUDIO = "label-studio"
    PRODIGY = "prodigy"
    INCEPTION = "inception"
    CSV = "csv"
