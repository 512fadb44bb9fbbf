"""The registered architecture, and so the defaults of its settings."""

from collections.abc import Mapping
from dataclasses import fields
from inspect import signature
from typing import Any, Literal

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..errors import InputError, require_at_least
from ..network.forms import FORMS
from ..network.settings import NetworkSettings
from ..util.options import validate
from .encoders.layers import unwrap_encoder
from .shim import NetworkShim
from .thinc_model import PnRNetModel
from .windows import MAX_WINDOW_WORDS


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
    min_proposal_score: float = 0.0,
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
    consistency_weight: float = 0.0,
    learn_fragments: bool = True,
    learn_attributes: bool = True,
    match_dropout: float = 0.2,
    position_half: bool = False,
    empty_weight: float = 1.0,
    boundary_smoothing: float = 0.0,
) -> Model:
    """PnRNet over any spaCy `tok2vec`. docs/reference/settings.md describes each setting."""
    settings = network_settings(locals())
    require_at_least(0, learn_rate_scale=learn_rate_scale)
    require_at_least(1, batch_tokens=batch_tokens)
    if tok2vec is None and not (static_vectors or pos_width or char_width or shape_width):
        raise InputError(
            "pnrnet has no input. Switch on at least one of `tok2vec`, `static_vectors`, "
            "`pos_width`, `char_width` and `shape_width`."
        )
    encoder = None if tok2vec is None else unwrap_encoder(tok2vec)
    shim = NetworkShim(
        settings, encoder, learn_rate_scale=learn_rate_scale, batch_tokens=batch_tokens
    )
    return PnRNetModel(tok2vec if encoder is None else None, shim)


def network_settings(given: Mapping[str, Any]) -> NetworkSettings:
    """From a config's model block, with the defaults for what it leaves out."""
    defaults = signature(build_pnrnet).parameters
    names = (field.name for field in fields(NetworkSettings) if field.name in defaults)
    chosen = {name: given.get(name, defaults[name].default) for name in names}
    is_across = chosen["form"] not in FORMS or FORMS[chosen["form"]].reads_across_sentences
    return validate(NetworkSettings, chosen | {"reads_across_sentences": is_across}, "setting")
