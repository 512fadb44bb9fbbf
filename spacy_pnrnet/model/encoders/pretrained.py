"""Loading and saving a Hugging Face encoder, whole or as its lowest layers: `name` or `name:6`.

A sentence encoder's upper layers serve whole texts, so the lower half of a deep one can know more
about words than the whole of a shallow one, at the same cost.
"""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import safetensors.torch
import srsly
from wasabi import msg

from ...errors import InputError, summarize
from ...util.digests import files_digest

# A whole wordpiece of letters, which "[CLS]" is not.
_LETTERS = re.compile(r"(##)?[A-Za-z]+")
# Of those, about a third have a capital in a cased vocabulary. An uncased one may have a few.
_LEAST_CASED_SHARE = 0.05
_HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "trust_remote_code")


class Pretrained(NamedTuple):
    transformer: Any
    tokenizer: Any
    tokenizer_files: dict[str, Any]  # each file's bytes, by its name
    origin: dict[str, str | None] | None  # its name and revision


def split_encoder_name(name: str) -> tuple[str, int | None]:
    """The hub name or folder, and how many layers to keep: None for all."""
    parts = re.fullmatch(r"(.+):([0-9]+)", name)
    return (parts[1], int(parts[2])) if parts and not Path(name).is_dir() else (name, None)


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
            and _is_cased(pieces)
        ):
            return load(**options, do_lower_case=False)
        return tokenizer


def is_large(name: str) -> bool:
    """Whether the encoder is at least as wide as BERT-large."""
    source = split_encoder_name(name)[0]
    with _naming_faults(source):
        return _load_config(source).hidden_size >= 1024


def _is_cased(pieces: Iterable[str]) -> bool:
    words = list(filter(_LETTERS.fullmatch, pieces))
    return sum(not word.islower() for word in words) > _LEAST_CASED_SHARE * len(words)


def load_pretrained(name: str, tokenizer_options: dict, options: dict) -> Pretrained:
    source, layers = split_encoder_name(name)
    hub = _hub_options(options)
    tokenizer = load_tokenizer(source, **{**hub, **tokenizer_options})
    with _naming_faults(source):
        config = _load_config(source, **{"dtype": "float32", **options, "return_dict": True})
        if layers is not None:
            _keep_lowest_layers(config, layers, source)
        transformer = _load_weights(source, config, **hub)
        name, revision = _find_origin(source, **hub)
    # XLNet has no limit, and gives -1.
    if (positions := _count_positions(transformer)) > 0:
        tokenizer.model_max_length = min(tokenizer.model_max_length, positions)
    with TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        files = {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}
    origin = {"name": f"{name}:{layers}" if layers else name, "revision": revision}
    return Pretrained(transformer, tokenizer, files, origin)


def pack(pretrained: Pretrained) -> dict[str, Any]:
    """In spacy-transformers' saved form, so one reader serves every release's pipelines."""
    return {
        "config": pretrained.transformer.config.to_dict(),
        "state": dump_weights(pretrained.transformer),
        "tokenizer": pretrained.tokenizer_files,
        "origin": pretrained.origin,
    }


def dump_weights(module: Any) -> bytes:
    # Copied, since safetensors refuses tensors that share their memory.
    state = {name: each.to("cpu", copy=True) for name, each in module.state_dict().items()}
    return safetensors.torch.save(state)


def unpack(message: dict[str, Any]) -> Pretrained:
    from transformers import AutoConfig, AutoModel, AutoTokenizer
    from transformers.initialization import no_init_weights

    files = dict(message["tokenizer"])
    options = files.pop("kwargs", {})
    with TemporaryDirectory() as folder:
        srsly.write_json(Path(folder, "config.json"), message["config"])
        for name, content in files.items():
            Path(folder, Path(name).name).write_bytes(content)
        config = AutoConfig.from_pretrained(Path(folder, "config.json"))
        tokenizer = AutoTokenizer.from_pretrained(folder, **options)
    with no_init_weights():
        transformer = AutoModel.from_config(config).float()
    # Other versions of transformers save other buffers.
    state, needed = safetensors.torch.load(message["state"]), transformer.state_dict()
    transformer.load_state_dict({name: each for name, each in state.items() if name in needed})
    return Pretrained(transformer, tokenizer, message["tokenizer"], message.get("origin"))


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
        # Some versions would otherwise fetch and run GPU kernels from the Hub.
        transformer, report = AutoModel.from_pretrained(
            source, config=config, output_loading_info=True, use_kernels=False, **hub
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
    # A checkpoint may be stored in half precision.
    return transformer.float()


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
