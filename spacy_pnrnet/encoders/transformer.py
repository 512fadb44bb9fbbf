"""A pretrained transformer, whole or as its lowest layers: `name` or `name:6`.

A sentence encoder's upper layers serve whole texts, so the lower half of a deep one can know more
about words than the whole of a shallow one, at the same cost.
"""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, get_torch_default_device
from thinc.types import Floats2d, Ragged
from wasabi import msg

from ..digests import files_digest
from ..errors import InputError
from .bfloat16 import BFloat16Forward
from .faults import summarize
from .piecewise import find_transformer
from .pooling import allow_empty_words

# A whole wordpiece of letters, which "[CLS]" is not, with a capital among them.
_CASED_PIECE = re.compile(r"(##)?[a-z]*[A-Z][A-Za-z]*")
_HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "trust_remote_code")


class _Loaded(NamedTuple):
    """What spacy-transformers' `set_transformer` takes."""

    tokenizer: Any
    transformer: Any
    vocab_file_contents: bytes


def split_encoder_name(name: str) -> tuple[str, int | None]:
    """The hub name or folder, and how many layers to keep: None for all."""
    parts = re.fullmatch(r"(.+):([0-9]+)", name)
    return (parts[1], int(parts[2])) if parts and not Path(name).is_dir() else (name, None)


@registry.architectures("spacy_pnrnet.Transformer.v1")
def build_transformer(
    name: str,
    get_spans: Callable,
    tokenizer_config: dict,
    pooling: Model[Ragged, Floats2d],
    grad_factor: float = 1.0,
    transformer_config: dict | None = None,
    mixed_precision: bool = False,
    grad_scaler_config: dict | None = None,
    bfloat16: bool = False,
) -> Model[list[Doc], list[Floats2d]]:
    """spacy-transformers' `Tok2VecTransformer.v3`, whose `name` may end in a number of layers."""
    source, layers = split_encoder_name(name)
    # Thinc has mixed precision for CUDA alone, and refuses to train with it elsewhere.
    on_cuda = get_torch_default_device().type == "cuda"
    pooling = allow_empty_words(pooling)
    scaler = dict(grad_scaler_config or {}) if on_cuda else {}
    # A config may give a whole number, from which Thinc would make an integer tensor.
    if "init_scale" in scaler:
        scaler["init_scale"] = float(scaler["init_scale"])
    model = registry.architectures.get("spacy-transformers.Tok2VecTransformer.v3")(
        name=source,
        get_spans=get_spans,
        tokenizer_config=tokenizer_config,
        pooling=pooling,
        grad_factor=grad_factor,
        transformer_config=dict(transformer_config or {}),
        mixed_precision=mixed_precision and on_cuda,
        grad_scaler_config=scaler,
    )
    options = dict(tokenizer_config), dict(transformer_config or {})
    find_transformer(model).init = partial(_initialize, source, layers, *options)
    if bfloat16:
        # As a layer of its own, it would not fit the structure of saved models.
        model._func = BFloat16Forward(model._func, pooling)
    return model


def describe_encoder(model: Model) -> dict[str, str | None] | None:
    """The name and revision of the pretrained transformer in this model, where they are known."""
    node = find_transformer(model)
    return dict(node.attrs["origin"]) if node and "origin" in node.attrs else None


def load_tokenizer(source: str, **options: Any) -> Any:
    """The wordpiece tokenizer of a hub name or a folder."""
    from transformers import AutoTokenizer
    from transformers.models.auto.tokenization_auto import get_tokenizer_config

    with _naming_faults(source):
        hub = _hub_options(options)
        load = partial(AutoTokenizer.from_pretrained, source, config=_load_config(source, **hub))
        tokenizer = load(**options)
        pieces = tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()
        # Without its files, transformers makes a tokenizer that knows no word.
        if len(pieces) < 2:
            raise ValueError("It has no vocabulary. Add its tokenizer's files.")
        # BERT's tokenizer lowers the case unless it is told not to.
        if (
            getattr(tokenizer, "do_lower_case", False)
            and "do_lower_case" not in {**get_tokenizer_config(source, **hub), **options}
            and any(map(_CASED_PIECE.fullmatch, pieces))
        ):
            return load(**options, do_lower_case=False)
        return tokenizer


def _initialize(
    source: str, layers: int | None, tokenizer_options: dict, options: dict, node: Any, **_: Any
) -> None:
    # A saved pipeline has its own weights, and must not need the hub.
    if node.attrs["has_transformer"]:
        return
    hub = _hub_options(options)
    tokenizer = load_tokenizer(source, **{**hub, **tokenizer_options})
    with _naming_faults(source):
        config = _load_config(source, **{**options, "return_dict": True})
        if layers is not None:
            _keep_lowest_layers(config, layers, source)
        transformer = _load_weights(source, config, **hub)
        name, revision = _find_origin(source, **hub)
    # XLNet has no limit, and gives -1.
    if (positions := _count_positions(transformer)) > 0:
        tokenizer.model_max_length = min(tokenizer.model_max_length, positions)
    # spacy-transformers saves this file and reads it back, though tokenizer.json replaces it.
    vocab_file = getattr(tokenizer, "vocab_file", None)
    contents = Path(vocab_file).read_bytes() if vocab_file else b""
    node.attrs["set_transformer"](node, _Loaded(tokenizer, transformer, contents))
    node.attrs["origin"] = {"name": f"{name}:{layers}" if layers else name, "revision": revision}


def _hub_options(options: dict[str, Any]) -> dict[str, Any]:
    return {key: options[key] for key in _HUB_OPTIONS if key in options}


def _load_config(source: str, **options: Any) -> Any:
    from transformers import AutoConfig, BertConfig, PreTrainedConfig

    saved, _ = PreTrainedConfig.get_config_dict(source, **_hub_options(options))
    # Configs of the first BERT release, such as BioBERT's, name no type.
    is_early_bert = "model_type" not in saved and "num_hidden_layers" in saved
    return (BertConfig if is_early_bert else AutoConfig).from_pretrained(source, **options)


def _keep_lowest_layers(config: Any, layers: int, source: str) -> None:
    depth = config.num_hidden_layers
    # transformers would fill extra layers with random weights.
    if not 1 <= layers <= depth:
        raise InputError(f"The encoder {source}:{layers} must keep from 1 to {depth} layers.")
    config.num_hidden_layers = layers
    # Settings with an entry a layer, such as ModernBERT's kinds and Longformer's windows.
    for key, value in config.to_dict().items():
        if isinstance(value, list) and len(value) == depth:
            setattr(config, key, value[:layers])


def _load_weights(source: str, config: Any, **hub: Any) -> Any:
    from transformers import AutoModel

    logger = logging.getLogger("transformers.modeling_utils")
    logger.addFilter(_is_not_about_unused_weights)
    try:
        transformer, report = AutoModel.from_pretrained(
            source, config=config, output_loading_info=True, **hub
        )
    finally:
        logger.removeFilter(_is_not_about_unused_weights)
    # RoBERTa comes without its pooler, which nothing here reads.
    missing = sorted(name for name in report["missing_keys"] if not name.startswith("pooler."))
    if len(missing) > len(transformer.state_dict()) / 2:
        raise ValueError(
            f"Its weights are not those of a {config.model_type} model. Set `model_type` in its "
            "config.json."
        )
    if missing:
        msg.warn(f"The encoder {source} lacks weights, which start at random: {', '.join(missing)}")
    return transformer.to(get_torch_default_device())


def _is_not_about_unused_weights(record: logging.LogRecord) -> bool:
    """The error for weights of the wrong shape refers to this report."""
    return "LOAD REPORT" not in record.getMessage() or "MISMATCH" in record.getMessage()


def _count_positions(transformer: Any) -> int:
    """The most wordpieces that it can read, which a tokenizer with no config does not know."""
    table: Any = getattr(getattr(transformer, "embeddings", None), "position_embeddings", None)
    if not hasattr(table, "num_embeddings"):
        return getattr(transformer.config, "max_position_embeddings", -1)
    # RoBERTa and its kin count positions from after the padding's.
    return table.num_embeddings - (0 if table.padding_idx is None else table.padding_idx + 1)


def _find_origin(source: str, **hub: Any) -> tuple[str, str | None]:
    """A hub name and commit, or a folder's own name and digest: its path may be private."""
    from transformers.utils.hub import cached_file, extract_commit_hash

    if (folder := Path(source)).is_dir():
        # A clone's .git differs from one copy to the next.
        files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        return folder.resolve().name, files_digest(files)
    return source, extract_commit_hash(cached_file(source, "config.json", **hub), None)


@contextmanager
def _naming_faults(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # transformers and the libraries under it raise every kind of error for a bad file.
    except Exception as error:
        advice = "Name a Hugging Face model, or a folder with its config, weights and tokenizer."
        raise InputError(
            f"Cannot load the encoder {source}. {summarize(error)} {advice}"
        ) from error
