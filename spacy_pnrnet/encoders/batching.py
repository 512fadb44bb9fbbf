"""The length by which training batches are sorted and sized."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from spacy.training import Example
from spacy.util import registry

from ..tokenizer import compose
from .transformer import load_tokenizer, split_encoder_name

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


@registry.misc("spacy_pnrnet.wordpiece_count.v1")
def make_wordpiece_count(encoder: str) -> Callable[[Example], int]:
    """For a batcher's `get_length`. Pieces of as many words can differ twofold in wordpieces."""

    def count(example: Example) -> int:
        return len(_tokenizer(encoder)(compose(example.text), verbose=False)["input_ids"])

    return count


@cache
def _tokenizer(encoder: str) -> "PreTrainedTokenizerBase":
    return load_tokenizer(split_encoder_name(encoder)[0])
