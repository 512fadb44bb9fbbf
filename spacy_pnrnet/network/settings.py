"""What decides the network's shape and its loss."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass as validated

from ..errors import InputError
from ..util.options import STRICT, Share

Rate = Annotated[float, Field(ge=0, lt=1)]


@validated(frozen=True, kw_only=True, config=STRICT)
class NetworkSettings:
    """Chosen in the config. docs/reference/settings.md describes each."""

    form: Literal["anchored", "paper"]
    static_vectors: bool
    pos_width: NonNegativeInt
    char_width: NonNegativeInt
    shape_width: NonNegativeInt
    width: PositiveInt
    lstm_depth: PositiveInt
    pyramid_depth: PositiveInt
    queries: Literal["proposals", "learned"]
    base_queries: PositiveInt
    queries_per_token: NonNegativeFloat
    min_proposal_score: Share
    keys: Literal["spans", "tokens"]
    decoder_depth: NonNegativeInt
    attention_heads: PositiveInt
    feed_forward_width: PositiveInt
    dropout: Rate
    class_weight: NonNegativeFloat
    boundary_weight: NonNegativeFloat
    max_window_length: PositiveInt
    max_mention_length: int
    consistency_weight: NonNegativeFloat = 0.0
    learn_fragments: bool = True
    learn_attributes: bool = True
    match_dropout: Rate = 0.2
    position_half: bool = False
    empty_weight: PositiveFloat = 1.0
    boundary_smoothing: Rate = 0.0
    reads_across_sentences: bool = True  # not the config's: it goes by the form, and is saved

    def __post_init__(self) -> None:
        if self.max_mention_length < self.pyramid_depth:
            raise InputError(
                f"The setting `max_mention_length` must be at least {self.pyramid_depth}, the "
                f"`pyramid_depth`, not {self.max_mention_length}."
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
    word_head: bool = False  # for redaction
    match_labels: tuple[str, ...] = ()  # the lexicon's, in the order that they came
