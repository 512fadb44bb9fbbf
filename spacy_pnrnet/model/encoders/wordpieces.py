"""From words to wordpieces, which are aligned with the words by their character offsets."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.training import Example

from ..windows import Words, join_words

MAX_WORD_CHARACTERS = 64
Ints = NDArray[numpy.int64]
# A range of a Doc's words.
Part = tuple[Words, range]


class Piece(NamedTuple):
    """What the transformer reads at once. Wordpiece `sources[i]` is part of word `owners[i]`."""

    words: range  # indices into its Doc's `Words`
    ids: Ints
    sources: Ints  # indices into `ids`
    owners: Ints  # counted from the piece's first word, and never decreasing


class Wordpiecer:
    def __init__(self, tokenizer: Any, limit: int):
        """`tokenizer` is from `tokenizers` or `transformers`. `limit` is the longest input."""
        self.limit = limit
        self._tokenizer = getattr(tokenizer, "backend_tokenizer", tokenizer)
        self._has_offsets = hasattr(self._tokenizer, "encode_batch")
        if self._has_offsets:
            self._tokenizer.no_padding()
            self._tokenizer.no_truncation()
        # This object's key in `Words.cache`, which must not keep the tokenizer alive.
        self._key = object()

    def count(self, example: Example) -> int:
        words = Words.of_example(example)
        return len(self.encode([(words, range(len(words)))])[0].ids) if words else 0

    def encode(self, parts: Sequence[Part]) -> list[Piece]:
        """A Piece for each part, with no length limit. Results are cached in the part's `Words`."""
        if new := [(words, cut) for words, cut in parts if (self._key, cut) not in words.cache]:
            for (words, cut), piece in zip(new, self._encode(new), strict=True):
                words.cache[self._key, cut] = piece
        return [words.cache[self._key, cut] for words, cut in parts]

    def _encode(self, parts: Sequence[Part]) -> list[Piece]:
        # The parts are laid end to end, so that all are aligned by a few array operations.
        texts = list(chain.from_iterable(words.texts[c.start : c.stop] for words, c in parts))
        spaces = numpy.concatenate([words.spaces[c.start : c.stop] for words, c in parts])
        lengths = numpy.fromiter(map(len, texts), numpy.int64, len(texts))
        for word in numpy.flatnonzero(lengths > MAX_WORD_CHARACTERS):
            texts[word], lengths[word] = texts[word][:MAX_WORD_CHARACTERS], MAX_WORD_CHARACTERS
        ends = (lengths + spaces).cumsum() - spaces
        starts, text = ends - lengths, join_words(texts, spaces.tolist())
        word_edges = numpy.array([0, *accumulate(len(cut) for _, cut in parts)])
        origins = starts[word_edges[:-1]]
        extents = zip(origins.tolist(), ends[word_edges[1:] - 1].tolist(), strict=True)
        ids, offsets = zip(*self._tokenize([text[a:b] for a, b in extents]), strict=True)

        sizes = numpy.array(list(map(len, ids)))
        id_edges = numpy.array([0, *sizes.cumsum()])
        all_ids = numpy.fromiter(chain.from_iterable(ids), numpy.int64)
        places = numpy.fromiter(chain.from_iterable(chain.from_iterable(offsets)), numpy.int64)
        places = places.reshape(-1, 2) + origins.repeat(sizes)[:, None]
        sources, owners = _align(places, starts, ends)
        pair_edges = sources.searchsorted(id_edges)
        pairs = numpy.diff(pair_edges)
        sources -= id_edges[:-1].repeat(pairs)
        owners -= word_edges[:-1].repeat(pairs)
        id_ranges, pair_ranges = pairwise(id_edges.tolist()), pairwise(pair_edges.tolist())
        return [
            Piece(cut, all_ids[a:b], sources[c:d], owners[c:d])
            for (_, cut), (a, b), (c, d) in zip(parts, id_ranges, pair_ranges, strict=True)
        ]

    def _tokenize(self, texts: list[str]) -> list[tuple[list[int], list[tuple[int, int]]]]:
        """Each text's ids, and their character offsets."""
        if self._has_offsets:
            return [(each.ids, each.offsets) for each in self._tokenizer.encode_batch(texts)]
        # A tokenizer that is written in Python, such as FlauBERT's, gives no offsets.
        from spacy_alignments import get_alignments

        results = []
        for text in texts:
            encoded = self._tokenizer(text, return_special_tokens_mask=True, verbose=False)
            ids, mask = encoded.input_ids, encoded.special_tokens_mask
            pairs = zip(self._tokenizer.convert_ids_to_tokens(ids), mask, strict=True)
            _, covered = get_alignments(list(text), ["" if special else s for s, special in pairs])
            results.append((ids, [(min(c), max(c) + 1) if c else (0, 0) for c in covered]))
        return results


def _align(offsets: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Pairs of a wordpiece and a word. offsets: [wordpieces, 2], starts and ends: [words].

    A wordpiece belongs to the words that it overlaps, and a space to the word before it.
    """
    last = starts.searchsorted(offsets[:, 1]) - 1
    first = numpy.minimum(ends.searchsorted(offsets[:, 0], "right"), last)
    counts = (last - first + 1) * (offsets[:, 0] < offsets[:, 1])
    sources = numpy.arange(len(offsets)).repeat(counts)
    return sources, numpy.arange(len(sources)) + (last + 1 - counts.cumsum())[sources]
