"""The registered architecture, and so the defaults of its settings."""

from typing import Literal

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..errors import InputError, require_at_least
from ..network.settings import NetworkSettings
from ..windows import MAX_WINDOW_WORDS
from .model import create_model
from .shim import NetworkShim


@registry.architectures("spacy_pnrnet.PnRNet.v1")
def build_pnrnet(
    tok2vec: Model[list[Doc], list[Floats2d]] | None,
    form: Literal["anchored", "paper"] = "anchored",
    static_vectors: bool = False,
    pos_width: int = 0,
    char_width: int = 0,
    shape_width: int = 32,
    width: int = 128,
    lstm_depth: int = 1,
    pyramid_depth: int = 8,
    queries: Literal["proposals", "learned"] = "proposals",
    base_queries: int = 8,
    queries_per_token: float = 1.0,
    keys: Literal["spans", "tokens"] = "spans",
    decoder_depth: int = 3,
    attention_heads: int = 4,
    feed_forward_width: int = 256,
    dropout: float = 0.1,
    class_weight: float = 1.0,
    boundary_weight: float = 1.0,
    max_window_length: int = MAX_WINDOW_WORDS,
    max_mention_length: int = 128,
    learn_rate_scale: float = 1.0,
    batch_tokens: int = 2048,
) -> Model:
    """PnRNet over any spaCy `tok2vec`. docs/settings.md describes each setting."""
    require_at_least(0, learn_rate_scale=learn_rate_scale)
    require_at_least(1, batch_tokens=batch_tokens)
    if tok2vec is None and not (static_vectors or pos_width or char_width or shape_width):
        raise InputError(
            "pnrnet has no input. Switch on at least one of `tok2vec`, `static_vectors`, "
            "`pos_width`, `char_width` and `shape_width`."
        )
    settings = NetworkSettings(
        form=form,
        static_vectors=static_vectors,
        pos_width=pos_width,
        char_width=char_width,
        shape_width=shape_width,
        width=width,
        lstm_depth=lstm_depth,
        pyramid_depth=pyramid_depth,
        queries=queries,
        base_queries=base_queries,
        queries_per_token=queries_per_token,
        keys=keys,
        decoder_depth=decoder_depth,
        attention_heads=attention_heads,
        feed_forward_width=feed_forward_width,
        dropout=dropout,
        class_weight=class_weight,
        boundary_weight=boundary_weight,
        max_window_length=max_window_length,
        max_mention_length=max_mention_length,
    )
    shim = NetworkShim(settings, learn_rate_scale=learn_rate_scale, batch_tokens=batch_tokens)
    return create_model(tok2vec, shim)
