"""From wordpieces to a vector for each word, on any device and with any backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy
import torch
from spacy.tokens import Doc
from thinc.api import Model
from torch import Tensor, nn

from ...errors import InputError
from ...network.transfer import upload
from ...util.threads import map_on_cores
from ..windows import Words, cut_windows, group_by_length, join_windows
from .wordpieces import Ints, Piece, Wordpiecer

_POOLINGS = ("reduce_mean", "reduce_max", "reduce_sum", "reduce_first", "reduce_last")
# Room for special tokens, and for a first word that is split differently with no space before it.
_SPARE_WORDPIECES = 4


@dataclass(frozen=True)
class PieceSettings:
    """Settings of `PiecewiseEncoder.v1`. Thinc cannot serialize them, so the config always wins."""

    # 0 fills pieces up to `max_wordpieces`. None is for an encoder without that wrapper.
    piece_words: int | None = None
    max_wordpieces: int = 512
    batch_tokens: int = 2048
    freeze_embeddings: bool = False


class PieceBatch(NamedTuple):
    """Padded pieces. Wordpiece `sources[i]` of the B x N is part of word `owners[i]`."""

    ids: Ints  # [B, N]
    mask: Any  # [B, N], or None if there is no padding
    sources: Ints
    owners: Ints


class WordEncoder(nn.Module, ABC):
    """Cuts Docs into pieces, and pools a subclass's wordpiece states into a vector per word."""

    is_cpu_only = False
    uses_bfloat16 = False  # on a CPU that has it
    masked_share = 0.0  # of the wordpieces, in training
    origin: dict[str, str | None] | None = None  # the pretrained model's name and revision
    wordpiecer: Wordpiecer
    width: int
    grad_scaler_config: dict[str, Any]

    def __init__(self, pooling: Model, get_spans: Callable | None = None):
        super().__init__()
        if pooling.name not in _POOLINGS:
            raise InputError(
                f"`pooling` must be one of {', '.join(_POOLINGS)}, not {pooling.name}."
            )
        self.pooling = pooling.name
        is_whole = getattr(get_spans, "__name__", "") == "get_doc_spans"
        self.get_spans = None if is_whole else get_spans
        self.settings = PieceSettings()
        self.pad_id = 0

    @abstractmethod
    def initialize(self) -> None:
        """Get the pretrained weights, unless it has weights already."""

    @abstractmethod
    def read(self, batch: PieceBatch, device: torch.device, *, exact: bool) -> Tensor:
        """Returns the wordpieces' states, [B, N, width]. `exact` switches off mixed precision."""

    @abstractmethod
    def reads_pieces_alone(self, device: torch.device) -> bool:
        """True if pieces must be run unbatched, since rounding would depend on the batch."""

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    @abstractmethod
    def from_bytes(self, data: bytes) -> None: ...

    def autocast_dtype(self, device: torch.device) -> torch.dtype | None:
        return None

    def map_on_cpu(self, work: Callable, batches: Sequence[PieceBatch]) -> Iterator[Tensor]:
        return map_on_cores(work, batches)

    def cut(
        self, docs: Sequence[Doc], words: Sequence[Words], sentences: Sequence[list[range]] | None
    ) -> list[list[Piece]]:
        """Each Doc's pieces. If its `sentences` are given, no piece joins two of them."""
        parts = [
            (number, cut)
            for number, (doc, own) in enumerate(zip(docs, words, strict=True))
            for cut in self._cut_words(doc, own, sentences[number] if sentences else None)
        ]
        limit = min(self.settings.max_wordpieces, self.wordpiecer.limit)
        pieces: list[list[Piece]] = [[] for _ in docs]
        while parts:
            encoded, smaller = self.wordpiecer.encode([(words[n], cut) for n, cut in parts]), []
            for (number, cut), piece in zip(parts, encoded, strict=True):
                if len(piece.ids) <= limit:
                    pieces[number].append(piece)
                elif len(cut) == 1:
                    kept = piece.sources < limit
                    sources, owners = piece.sources[kept], piece.owners[kept]
                    pieces[number].append(Piece(cut, piece.ids[:limit], sources, owners))
                else:
                    divided = self._divide(piece, words[number], limit)
                    smaller += [(number, part) for part in divided]
            parts = smaller
        return pieces

    def _divide(self, piece: Piece, words: Words, limit: int) -> list[range]:
        """Split a piece of over `limit` wordpieces evenly at window boundaries, or else in half."""
        cut, total = piece.words, len(piece.ids)
        windows = [] if self.settings.piece_words else words.windows()
        if not (starts := [each.start - cut.start for each in windows if each.start in cut[1:]]):
            middle = (len(cut) + 1) // 2
            return [cut[:middle], cut[middle:]]
        word_edges = numpy.array([0, *starts, len(cut)])
        edges = numpy.append(piece.sources, total)[piece.owners.searchsorted(word_edges)]
        chosen = numpy.arange(len(edges))
        for count in range(max(2, -(-total // limit)), len(edges) - 1):
            targets = numpy.linspace(edges[0], total, count + 1)
            nearest = numpy.interp(targets, edges, chosen).round().astype(int)
            if numpy.diff(edges[nearest]).max() <= limit - _SPARE_WORDPIECES:
                chosen = numpy.unique([0, *nearest, chosen[-1]])
                break
        return [cut[start:stop] for start, stop in pairwise(word_edges[chosen].tolist())]

    def _cut_words(self, doc: Doc, words: Words, sentences: list[range] | None) -> Iterable[range]:
        if not words:
            return []
        if not (size := self.settings.piece_words):
            cuts = sentences or [range(len(words))]
        elif sentences is None:
            cuts = join_windows(words.windows(), size)
        else:
            cuts = []
            for sentence in sentences:
                windows = cut_windows(words.texts[sentence.start : sentence.stop])
                cuts += [sentence[cut.start : cut.stop] for cut in join_windows(windows, size)]
        if self.get_spans is None:
            return cuts
        spans = []
        for cut in cuts:
            first, last = words.indices[[cut[0], cut[-1]]].tolist()
            for span in self.get_spans([doc[first : last + 1].as_doc()])[0]:
                start, stop = words.indices.searchsorted([first + span.start, first + span.end])
                spans.append(range(start, stop))
        return filter(None, spans)

    def forward(
        self,
        pieces: Sequence[Sequence[Piece]],
        offsets: Sequence[int],
        device: torch.device,
        *,
        batch_share: float = 1,
        exact: bool = False,
    ) -> Tensor:
        """`offsets` has the index of each Doc's first word, followed by T. Returns [T, width].

        A word with no wordpiece, such as a zero-width space, gets zeros.
        """
        pairs = zip(offsets, pieces, strict=False)
        placed = [(offset + piece.words.start, piece) for offset, own in pairs for piece in own]
        on_cpu = device.type == "cpu"
        is_alone = not self.training and self.reads_pieces_alone(device)
        budget = 0 if is_alone else int(batch_share * self.settings.batch_tokens)
        groups = group_by_length([len(piece.ids) for _, piece in placed], budget, on_cpu)
        batches = [self._collate([placed[i] for i in group]) for group in groups]

        def read(batch: PieceBatch) -> Tensor:
            states = self.read(batch, device, exact=exact)
            return states.flatten(0, 1).index_select(0, upload(batch.sources, device)).float()

        if self.training:
            states: Iterable[Tensor] = map(read, batches)
        else:  # Each thread has its own gradient mode.
            states = (self.map_on_cpu if on_cpu else map)(torch.inference_mode()(read), batches)
        return self._pool(states, batches, offsets[-1], device)

    def _collate(self, placed: Sequence[tuple[int, Piece]]) -> PieceBatch:
        """Pad into a batch. `placed` has (first word's index among the T, piece), longest first."""
        firsts, pieces = zip(*placed, strict=True)
        sizes, longest = [len(piece.ids) for piece in pieces], len(pieces[0].ids)
        mask = numpy.arange(longest) < numpy.array(sizes)[:, None]
        ids = numpy.full(mask.shape, self.pad_id, dtype=numpy.int64)
        ids[mask] = numpy.concatenate([piece.ids for piece in pieces])
        counts = [len(piece.sources) for piece in pieces]
        sources = numpy.concatenate([piece.sources for piece in pieces])
        sources += (numpy.arange(len(pieces)) * longest).repeat(counts)
        owners = numpy.concatenate([piece.owners for piece in pieces])
        owners += numpy.repeat(firsts, counts)
        if self.pooling in ("reduce_first", "reduce_last"):
            edge: Any = {"prepend" if self.pooling == "reduce_first" else "append": -1}
            kept = numpy.diff(owners, **edge) != 0
            sources, owners = sources[kept], owners[kept]
        return PieceBatch(ids, mask if sizes[-1] < longest else None, sources, owners)

    def _pool(
        self,
        states: Iterable[Tensor],
        batches: Sequence[PieceBatch],
        count: int,
        device: torch.device,
    ) -> Tensor:
        """states: [pairs, width] for each batch. Returns [count, width]."""
        is_max = self.pooling == "reduce_max"
        vectors = torch.full((count, self.width), -torch.inf if is_max else 0.0, device=device)
        for rows, batch in zip(states, batches, strict=True):
            owners = upload(batch.owners, device)
            if is_max:
                # Not in place in training, since the backward pass needs each intermediate result.
                reduce = vectors.scatter_reduce if rows.requires_grad else vectors.scatter_reduce_
                vectors = reduce(0, owners[:, None].expand_as(rows), rows, "amax")
            else:
                vectors.index_add_(0, owners, rows)
        if is_max or self.pooling == "reduce_sum" or not batches:
            return vectors.nan_to_num(neginf=0) if is_max else vectors
        counts = numpy.bincount(numpy.concatenate([b.owners for b in batches]), minlength=count)
        return vectors.div_(upload(counts.clip(min=1).astype(numpy.float32), device)[:, None])
