"""The tensors that go into the network and come out of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy
import torch
from torch import Tensor

from .transfer import upload

# Finite, so that a masked position has probability 0 and no arithmetic on it gives NaN.
MASKED_LOGIT = -1e4


def length_mask(lengths: Tensor, size: int) -> Tensor:
    """lengths: [B]. Returns [B, size], True in each row's first `lengths` places."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def take_rows(values: Tensor, index: Tensor) -> Tensor:
    """values: [B, X, d], index: [B, Y]. Returns [B, Y, d]."""
    # Copying whole rows is several times faster than `gather`.
    firsts = torch.arange(len(values), device=index.device)[:, None] * values.shape[1]
    rows = values.flatten(0, 1).index_select(0, (firsts + index).flatten())
    return rows.unflatten(0, index.shape)


@dataclass(frozen=True, kw_only=True)
class TokenInputs:
    """The tokens of all texts, concatenated. An input that is switched off is None."""

    count: int
    contextual: Tensor | None = None  # [T, contextual width]
    vectors: Tensor | None = None  # [T, vector width]
    pos_hashes: Tensor | None = None  # [T]
    shape_hashes: Tensor | None = None  # [T]
    spelling_ids: Tensor | None = None  # [T], rows of `spellings`
    spellings: Tensor | None = None  # [distinct words, bytes], each byte plus 1, padded with 0
    line_edges: Tensor | None = None  # [T, 2]: 1 for a line break before the token, and after it
    word_matches: Tensor | None = None  # [T, M, places x marks], as matches.py describes
    span_matches: Tensor | None = None  # [T, L, M, marks], by first token and length - 1


class Window(NamedTuple):
    """A run of tokens in which mentions may start. They may end anywhere within its `reach`."""

    start: int  # among the T tokens
    length: int
    reach: int  # tokens from `start`; at least `length`, and never into another text


@dataclass(frozen=True)
class WindowBatch:
    windows: Sequence[Window]
    starts: Tensor  # [B]
    mask: Tensor  # [B, N]
    reach_mask: Tensor  # [B, R]

    @classmethod
    def of(cls, windows: Sequence[Window], device: torch.device) -> Self:
        return cls.of_each([windows], device)[0]

    @classmethod
    def of_each(cls, groups: Sequence[Sequence[Window]], device: torch.device) -> list[Self]:
        """A batch for each group of windows, all copied to the device in one transfer."""
        numbers = numpy.fromiter(chain.from_iterable(chain.from_iterable(groups)), numpy.int64)
        table = upload(numbers.reshape(-1, 3), device)
        batches = []
        for windows, rows in zip(groups, table.split(list(map(len, groups))), strict=True):
            starts, lengths, reaches = rows.unbind(1)
            mask = length_mask(lengths, max(window.length for window in windows))
            reach_mask = length_mask(reaches, max(window.reach for window in windows))
            batches.append(cls(windows, starts, mask, reach_mask))
        return batches

    def take(self, values: Tensor, size: int) -> Tensor:
        """values: [T, ...]. Returns [B, size, ...] from each window's start, unmasked."""
        index = self.starts[:, None] + torch.arange(size, device=self.starts.device)
        rows = values.index_select(0, index.flatten().clamp(max=len(values) - 1))
        return rows.unflatten(0, index.shape)


class Proposals(NamedTuple):
    """The top K spans, best first. Positions count from the window's start and are inclusive."""

    class_logits: Tensor  # [B, K, C]
    left: Tensor  # [B, K]
    right: Tensor  # [B, K]


class SetPrediction(NamedTuple):
    """The heads' predictions from one decoder layer's queries."""

    class_logits: Tensor  # [B, K, C]
    left_logits: Tensor  # [B, K, N]
    right_logits: Tensor  # [B, K, R]
    # Only with a fragment head. J counts the words after the query's predicted first word.
    gap_logits: Tensor | None = None  # [B, K, 1 + J]: for any gap, and for each word
    gap_edge_logits: Tensor | None = None  # [B, K, J, J], by the first and last word left out
    attribute_logits: Tensor | None = None  # [B, K, V], normalised, with a head for attributes


@dataclass(frozen=True)
class NetworkOutput:
    """Both stages' results for a batch of windows."""

    batch: WindowBatch
    span_logits: Tensor  # [B, L, N, C], by length - 1 and first token
    span_mask: Tensor  # [B, L, N]
    query_mask: Tensor  # [B, K]
    proposals: Proposals | None  # None with learned queries
    layers: Sequence[SetPrediction]  # the last one is final; empty with no refinement
    word_logits: Tensor | None = None  # [B, N, C - 1], with a word head


Triples = Sequence[tuple[int, int, int]]  # class, left and right


@dataclass(frozen=True)
class Gold:
    """The mentions that start in each window, with positions as in `Proposals`."""

    classes: Tensor  # [B, G], padded with 0
    left: Tensor  # [B, G]
    right: Tensor  # [B, G]
    annotated: Tensor  # [B], False where the mentions are unknown
    confidence: Tensor  # [B, G]: 1 for gold, the score for a pseudo-label, and 0 for padding
    missing: Tensor | None  # [B, C - 1]: the share of each label's mentions that is unmarked
    rejected: Tensor | None  # [B, J, 3], triples that are known to be wrong, padded with class 0
    gaps: Tensor  # [B, G], as fragments.py describes
    attributes: Tensor  # [B, G, V]: 1 for each attribute's value, where that is known

    @classmethod
    def of(
        cls,
        mentions: Sequence[Triples | None],
        device: torch.device,
        *,
        confidence: Sequence[Sequence[float]] | None = None,
        missing: Sequence[Sequence[float]] | None = None,
        rejected: Sequence[Triples] | None = None,
        gaps: Sequence[Sequence[int]] | None = None,
        attributes: Sequence[Sequence[Sequence[float]]] | None = None,
        values: int = 0,
    ) -> Self:
        """Each sequence has a row per window. An unannotated window has None in `mentions`."""

        def padded(rows: Sequence[Sequence], dtype: type, *entry: int) -> Tensor:
            array: Any = numpy.zeros((len(rows), max(1, *map(len, rows)), *entry), dtype)
            for number, row in enumerate(rows):
                if row:
                    array[number, : len(row)] = row
            return upload(array, device)

        classes, left, right = padded([row or () for row in mentions], numpy.int64, 3).unbind(2)
        return cls(
            classes,
            left,
            right,
            upload(numpy.array([row is not None for row in mentions]), device),
            padded(confidence, numpy.float32) if confidence else (classes > 0).float(),
            padded(missing, numpy.float32) if missing and any(map(any, missing)) else None,
            padded(rejected, numpy.int64, 3) if rejected and any(rejected) else None,
            padded(gaps, numpy.int64) if gaps and any(map(any, gaps)) else classes * 0,
            padded(attributes if attributes and values else [()], numpy.float32, values),
        )
