"""Where each Doc's words and windows lie among the network's tokens."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy
from spacy.tokens import Doc

from ...data.tokenizer import compose
from ...network.settings import NetworkSettings
from ...network.types import Window
from ..encoders.word_encoder import WordEncoder
from ..windows import Words, cut_sentences

# What an encoder may read besides a word's text.
_ANNOTATIONS: list[Any] = ["TAG", "POS", "MORPH", "LEMMA", "DEP", "ENT_IOB", "ENT_TYPE"]


class Layout:
    """The network sees the words of all Docs concatenated, with no whitespace.

    Building a Layout is the CPU-side preprocessing of a batch. Training passes in each Doc's
    `words`, which cache the windows and wordpieces from earlier epochs.
    """

    def __init__(
        self,
        docs: Sequence[Doc],
        settings: NetworkSettings,
        encoder: WordEncoder | None = None,
        words: Sequence[Words] | None = None,
    ):
        self.given = docs
        self.words = words or list(map(Words, docs))
        pairs = list(zip(docs, self.words, strict=True))
        self.docs = [doc if words.were_composed else _composed_copy(doc) for doc, words in pairs]
        self.token_indices = [words.indices for words in self.words]
        # The index of each Doc's first word, followed by the total number of words.
        self.offsets = [0, *accumulate(map(len, self.words))]
        size, overhang = settings.max_window_length, settings.longest_mention - 1
        if settings.reads_across_sentences:
            cuts, sentences = [words.windows(size) for words in self.words], None
        else:
            cuts = sentences = [_cut_sentences(doc, words, size) for doc, words in pairs]
            overhang = 0
        self.windows = [
            [
                Window(start + c.start, len(c), min(c.stop + overhang, end - start) - c.start)
                for c in own
            ]
            for own, (start, end) in zip(cuts, pairwise(self.offsets), strict=True)
        ]
        self.pieces = [] if encoder is None else encoder.cut(docs, self.words, sentences)

    @property
    def word_count(self) -> int:
        return self.offsets[-1]

    @cached_property
    def all_windows(self) -> list[Window]:
        return list(chain.from_iterable(self.windows))

    def window_docs(self) -> Iterator[Doc]:
        """Each window as a Doc. Together they have all the Docs' tokens, in order."""
        for doc, indices, windows in zip(self.docs, self.token_indices, self.windows, strict=True):
            yield from cut_doc(doc, [int(indices[w.start - windows[0].start]) for w in windows[1:]])


def _composed_copy(doc: Doc) -> Doc:
    """A copy of the Doc with the same tokens, each with its accents composed."""
    words, spaces = [compose(t.text) for t in doc], [bool(t.whitespace_) for t in doc]
    copy = Doc(doc.vocab, words=words, spaces=spaces)
    values: Any = doc.to_array(_ANNOTATIONS)
    copy.from_array(_ANNOTATIONS, values)
    for old, new in zip(doc, copy, strict=True):
        if old.norm != old.lex.norm:
            new.norm_ = compose(old.norm_)
    return copy


def _cut_sentences(doc: Doc, words: Words, max_words: int) -> list[range]:
    starts = words.indices.searchsorted(numpy.flatnonzero(doc.to_array("SENT_START") == 1))
    if (key := ("sentences", max_words, starts.tobytes())) not in words.cache:
        words.cache[key] = cut_sentences(words.texts, starts.tolist(), max_words)
    return words.cache[key]


def cut_doc(doc: Doc, cuts: Sequence[int]) -> list[Doc]:
    """Split the Doc before each token index in `cuts`, and return the parts as new Docs."""
    # Without these, `as_doc` exports the whole Doc again for every part.
    columns: Any = doc._get_array_attrs()
    exported: dict[str, Any] = {"array_head": columns, "array": doc.to_array(columns)}
    return [doc[a:b].as_doc(**exported) for a, b in pairwise([0, *cuts, len(doc)]) if a < b]
