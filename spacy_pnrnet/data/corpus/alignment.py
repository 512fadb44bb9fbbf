"""Aligning gold with tokens: the choice of tokenizer, and how far a mention may be widened."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from spacy.language import Language
from spacy.tokenizer import Tokenizer

from ..annotations.mentions import Mention, Range
from ..records.options import Options, TokenizerKind
from ..records.record import Annotation, Record
from ..tokenizer import blank

# A widened mention is at most this many times as long as what was marked.
_MOST_WIDENING = 2
_MOST_MISFIT_SHARE = 0.25
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Tokens:
    """A record's token offsets: those in the corpus, or else the tokenizer's."""

    def __init__(self, record: Record, nlp: Language):
        self.ranges: Sequence[Range] = record.tokens or ()
        if not record.tokens:
            doc = nlp.make_doc(record.text)
            if doc.text != record.text:
                raise record.error("the tokenizer changed the text.")
            self.ranges = [(token.idx, token.idx + len(token)) for token in doc]
        self.starts = [start for start, _ in self.ranges]
        self.ends = [end for _, end in self.ranges]

    def cover(self, mention: Mention) -> tuple[Range, ...]:
        """For each fragment, the characters of the tokens that it touches."""
        return tuple(
            (self.starts[bisect_right(self.ends, a)], self.ends[bisect_left(self.starts, b) - 1])
            for a, b in mention.fragments
        )

    def fit(self, mention: Mention) -> bool:
        return self.cover(mention) == mention.fragments

    def can_widen(self, mention: Mention) -> bool:
        pairs = zip(self.cover(mention), mention.fragments, strict=True)
        return all(end - start <= _MOST_WIDENING * (b - a) for (start, end), (a, b) in pairs)


Misfit = tuple[Record, Annotation, Tokens]


def choose_tokenizer(records: Sequence[Record], options: Options) -> TokenizerKind:
    """The user's choice, or else the one that aligns the most gold. Raises if too little aligns."""
    kind = options.tokenizer or TokenizerKind.STANDARD
    if options.tokenizer and options.misaligned:
        return kind
    raw = [record for record in records if record.annotations and not record.tokens]
    nlp = blank(options.lang, kind is TokenizerKind.FINE)
    misfits = _find_misfits(raw, nlp)
    if misfits and not options.tokenizer and isinstance(nlp.tokenizer, Tokenizer):
        finer = _find_misfits(raw, blank(options.lang, fine=True))
        if len(finer) < len(misfits):
            kind, misfits = TokenizerKind.FINE, finer
    if not options.misaligned:
        _require_few(misfits, sum(len(record.spans) for record in raw), options)
    return kind


def _find_misfits(records: Sequence[Record], nlp: Language) -> list[Misfit]:
    misfits = []
    for record in records:
        tokens = Tokens(record, nlp)
        misfits += [(record, span, tokens) for span in record.spans if not tokens.fit(span)]
    return misfits


def _require_few(misfits: list[Misfit], total: int, options: Options) -> None:
    far = [(record, span, tokens) for record, span, tokens in misfits if not tokens.can_widen(span)]
    most = _MOST_MISFIT_SHARE * total
    # Always allow one or two near misses, however small the file.
    if len(far) <= most and len(misfits) <= max(2, most):
        return
    record, span, tokens = (far or misfits)[0]
    covering = " ".join(record.text[start:end] for start, end in tokens.cover(span))
    cause = (
        f"The script has no spaces, and --lang is {options.lang}: pass its own, such as --lang zh."
        if _UNSPACED.search(covering)
        else "Check --lang, and that the offsets are right: see --offsets, which takes inclusive."
    )
    raise record.error(
        f"{len(misfits):,} of {total:,} mentions have an edge inside a token, such as "
        f"{span.text_in(record.text)[:40]!r} in {covering[:60]!r}, and could never be found. "
        f"{cause} To go on as it is, pass --misaligned.",
        span,
    )
