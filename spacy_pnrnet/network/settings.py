"""What decides the network's shape and its loss."""

import math
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError, require_at_least


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    """Chosen in the config. docs/settings.md describes each."""

    form: Literal["anchored", "paper"]
    static_vectors: bool
    pos_width: int
    char_width: int
    shape_width: int
    width: int
    lstm_depth: int
    pyramid_depth: int
    queries: Literal["proposals", "learned"]
    base_queries: int
    queries_per_token: float
    min_proposal_score: float
    keys: Literal["spans", "tokens"]
    decoder_depth: int
    attention_heads: int
    feed_forward_width: int
    dropout: float
    class_weight: float
    boundary_weight: float
    max_window_length: int
    max_mention_length: int
    consistency_weight: float = 0.0
    learn_fragments: bool = True
    learn_attributes: bool = True
    match_dropout: float = 0.2
    position_half: bool = False
    empty_weight: float = 1.0
    boundary_smoothing: float = 0.0
    reads_across_sentences: bool = True  # not the config's: it goes by the form, and is saved

    def __post_init__(self) -> None:
        require_at_least(
            0,
            pos_width=self.pos_width,
            char_width=self.char_width,
            shape_width=self.shape_width,
            queries_per_token=self.queries_per_token,
            decoder_depth=self.decoder_depth,
            class_weight=self.class_weight,
            boundary_weight=self.boundary_weight,
            consistency_weight=self.consistency_weight,
        )
        require_at_least(
            1,
            width=self.width,
            lstm_depth=self.lstm_depth,
            pyramid_depth=self.pyramid_depth,
            base_queries=self.base_queries,
            attention_heads=self.attention_heads,
            feed_forward_width=self.feed_forward_width,
            max_window_length=self.max_window_length,
        )
        require_at_least(self.pyramid_depth, max_mention_length=self.max_mention_length)
        for name in ("dropout", "match_dropout", "boundary_smoothing"):
            if not 0 <= (share := getattr(self, name)) < 1:
                raise InputError(f"The setting `{name}` must be in [0, 1), not {share}.")
        if not 0 <= self.min_proposal_score <= 1:
            raise InputError(
                f"The setting `min_proposal_score` must be in [0, 1], "
                f"not {self.min_proposal_score}."
            )
        if not self.empty_weight > 0:
            raise InputError(
                f"The setting `empty_weight` must be above 0, not {self.empty_weight}."
            )
        if self.width % 2 or self.width % self.attention_heads:
            raise InputError(
                f"The setting `width` ({self.width}) must be even and a multiple of "
                f"`attention_heads` ({self.attention_heads})."
            )
        if self.queries == "learned" and not self.decoder_depth:
            raise InputError('`queries = "learned"` needs a `decoder_depth` of at least 1.')

    @property
    def training_passes(self) -> int:
        """How many times a training batch is read, each under its own dropout."""
        return 2 if self.consistency_weight else 1

    @property
    def longest_mention(self) -> int:
        return self.max_mention_length if self.decoder_depth else self.pyramid_depth

    @property
    def learns_fragments(self) -> bool:
        return self.learn_fragments and self.decoder_depth > 0

    def query_count(self, window_length: int) -> int:
        """K for a window of this many tokens."""
        return self.base_queries + math.ceil(self.queries_per_token * window_length)


@dataclass(frozen=True, kw_only=True)
class DataSizes:
    """Known only from the data, so saved with the weights. A width of 0 means no such input."""

    contextual_width: int
    vector_width: int
    labels: int
    attributes: tuple[int, ...] = ()  # the number of each value's attribute
    fragments: bool = False
    line_breaks: bool = False
    match_labels: tuple[str, ...] = ()  # the lexicon's, in the order that they came
