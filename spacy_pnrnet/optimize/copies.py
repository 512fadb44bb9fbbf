"""A copy of a pipeline that runs on ONNX Runtime."""

from importlib.metadata import version
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry

from ..encoders.bfloat16 import use_float32
from ..encoders.piecewise import Encoder, find_transformer
from ..errors import InputError
from ..model.exported import ExportedNetwork
from ..model.thinc_model import get_shim
from ..pipeline.loading import list_pnrnets, load_pipeline
from ..pipeline.saving import new_version
from .distillation import distill, record_lessons
from .network_export import export_network
from .onnx_export import export_encoder
from .pruning import prune

# Pieces run one by one, so a larger batch costs little memory, and keeps the threads busy.
_BATCH_TOKENS = 16_384


def find_encoders(nlp: Language) -> dict[str, Encoder]:
    """Each pnrnet's own transformer, in its piecewise wrapper."""
    return {
        name: layer
        for name, pipe in list_pnrnets(nlp).items()
        for layer in pipe.model.layers
        if layer.name == "piecewise_encoder" and find_transformer(layer)
    }


def make_copy(
    model: str, min_proposal_score: float, pruned_share: float, fitting: list[Doc]
) -> Language:
    nlp = load_pipeline(model)
    if not list_pnrnets(nlp):
        raise InputError(f"{model}: there is nothing to optimize, since it has no pnrnet.")
    if "optimized" in nlp.meta:
        raise InputError(f"{model}: there is nothing to optimize, since that has been done.")
    if not (encoders := find_encoders(nlp)) and pruned_share:
        raise InputError(f"{model}: --prune needs a transformer, as in the cpu and gpu configs.")
    for name, piecewise in encoders.items():
        if pruned_share:
            _prune(piecewise, pruned_share, fitting)
        _swap_encoder(piecewise, nlp.get_pipe_config(name)["model"]["tok2vec"])
    for name, pipe in list_pnrnets(nlp).items():
        settings = nlp.get_pipe_config(name)["model"]
        settings["min_proposal_score"] = max(settings["min_proposal_score"], min_proposal_score)
        get_shim(pipe.model).configure(min_proposal_score=settings["min_proposal_score"])
    oldest = ".".join(version("onnxruntime").split(".")[:2])
    nlp.meta["requirements"] = [*nlp.meta.get("requirements", []), f"onnxruntime>={oldest}"]
    nlp.meta["optimized"] = "It runs on ONNX Runtime. The scores are the original's."
    nlp.meta["version"] = new_version()
    return nlp


def export_networks(nlp: Language) -> Language:
    """Last, since it takes a while and leaves the mentions as they are."""
    for shim in (get_shim(pipe.model) for pipe in list_pnrnets(nlp).values()):
        shim.exported = ExportedNetwork(*export_network(shim.network), vars(shim.settings))
    return nlp


def _prune(piecewise: Encoder, share: float, fitting: list[Doc]) -> None:
    use_float32(piecewise)
    transformer = find_transformer(piecewise).transformer
    with record_lessons(transformer) as lessons:
        prune(transformer, share, lambda: piecewise.predict(fitting))
    distill(transformer, lessons)


def _swap_encoder(piecewise: Encoder, config: dict[str, Any]) -> None:
    node, pooling = find_transformer(piecewise), config["encoder"]["pooling"]
    config["encoder"] = {"@architectures": "spacy_pnrnet.OnnxTransformer.v1", "pooling": pooling}
    config["batch_tokens"] = _BATCH_TOKENS
    encoder = registry.resolve({"encoder": config["encoder"]})["encoder"]
    limit = piecewise.attrs["settings"].max_wordpieces
    encoder.shims[0].open(export_encoder(node.transformer, node.tokenizer, limit))
    piecewise.layers[0] = encoder
