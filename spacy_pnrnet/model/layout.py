"""Where each Doc's words and windows lie among the network's tokens."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import is_normalized

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..network.settings import NetworkSettings
from ..network.types import Window
from ..windows import cut_sentences, cut_windows, find_words
from .accents import composed_copy


class Layout:
    """The network sees the words of all Docs end to end, and no whitespace."""

    def __init__(self, docs: Sequence[Doc], settings: NetworkSettings):
        self.given = docs
        self.docs: list[Doc] = []  # with their accents composed, in copies where that was needed
        self.token_indices: list[NDArray[numpy.int64]] = []  # for each Doc, of its words
        self.windows: list[list[Window]] = []  # for each Doc
        offset = 0
        for doc in docs:
            indices, words = find_words(doc)
            if not is_normalized("NFC", " ".join(words)):
                doc = composed_copy(doc)
                indices, words = find_words(doc)
            self.docs.append(doc)
            if settings.reads_across_sentences:
                cuts = cut_windows(words, settings.max_window_length)
                overhang = settings.longest_mention - 1
            else:
                starts = indices.searchsorted(numpy.flatnonzero(doc.to_array("SENT_START") == 1))
                cuts = cut_sentences(words, starts.tolist(), settings.max_window_length)
                overhang = 0
            windows = [
                Window(
                    offset + cut.start, len(cut), min(cut.stop + overhang, len(words)) - cut.start
                )
                for cut in cuts
            ]
            self.token_indices.append(indices)
            self.windows.append(windows)
            offset += len(words)
        # Each Doc's first word, and then the total.
        self.offsets = [0, *accumulate(map(len, self.token_indices))]

    @property
    def word_count(self) -> int:
        return self.offsets[-1]

    @property
    def all_windows(self) -> list[Window]:
        return [window for windows in self.windows for window in windows]

    def window_docs(self) -> Iterator[Doc]:
        """Each window as a Doc. Together they have all the Docs' tokens, in order."""
        for doc, indices, windows in zip(self.docs, self.token_indices, self.windows, strict=True):
            yield from cut_doc(doc, [int(indices[w.start - windows[0].start]) for w in windows[1:]])


def cut_doc(doc: Doc, cuts: Sequence[int]) -> list[Doc]:
    """Copies of its parts, each of which but the first starts at a cut."""
    # Without these, `as_doc` exports the whole Doc again for every part.
    columns: Any = doc._get_array_attrs()
    exported: dict[str, Any] = {"array_head": columns, "array": doc.to_array(columns)}
    return [doc[a:b].as_doc(**exported) for a, b in pairwise([0, *cuts, len(doc)]) if a < b]
