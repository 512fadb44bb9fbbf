"""The length by which training batches are sorted and sized."""

from collections.abc import Callable
from functools import cache
from typing import Any

from spacy.training import Example
from spacy.util import registry

from .transformer import split_encoder_name


@registry.misc("spacy_pnrnet.wordpiece_count.v1")
def make_wordpiece_count(encoder: str) -> Callable[[Example], int]:
    """For a batcher's `get_length`. Pieces of as many words can differ twofold in wordpieces."""

    def count(example: Example) -> int:
        return len(_tokenizer(encoder)(example.text, verbose=False)["input_ids"])

    return count


@cache
def _tokenizer(encoder: str) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(split_encoder_name(encoder)[0])
