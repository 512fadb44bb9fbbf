"""Where each Doc's words and windows lie among the network's tokens."""

from collections.abc import Sequence
from itertools import accumulate
from unicodedata import is_normalized

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..network.settings import NetworkSettings
from ..network.types import Window
from ..windows import cut_windows, find_words
from .accents import composed_copy


class Layout:
    """The network sees the words of all Docs end to end, and no whitespace."""

    def __init__(self, docs: Sequence[Doc], settings: NetworkSettings):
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
            windows = []
            for cut in cut_windows(words, settings.max_window_length):
                farthest = min(cut.stop + settings.longest_mention - 1, len(words))
                windows.append(Window(offset + cut.start, len(cut), farthest - cut.start))
            self.token_indices.append(indices)
            self.windows.append(windows)
            offset += len(words)
        # Each Doc's first word, and then the total.
        self.offsets = [0, *accumulate(map(len, self.token_indices))]

    @property
    def word_count(self) -> int:
        return self.offsets[-1]
