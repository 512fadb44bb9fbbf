"""A copy of a pipeline that runs on ONNX Runtime."""

from importlib.metadata import version
from typing import Any

from spacy.language import Language
from spacy.util import registry

from ...errors import InputError
from ...model.encoders.onnx import OnnxEncoder
from ...model.exported import ExportedNetwork
from ...model.shim import NetworkShim
from ...model.thinc_model import get_shim
from ...pipeline.loading import list_pnrnets, load_pipeline
from ...pipeline.saving import new_version
from .network_export import export_network
from .onnx_export import export_encoder


def find_encoders(nlp: Language) -> dict[str, NetworkShim]:
    """The shim of each pnrnet that has a transformer of its own, in the piecewise wrapper."""
    shims = {name: get_shim(pipe.model) for name, pipe in list_pnrnets(nlp).items()}
    own = ((name, shim, shim.encoder) for name, shim in shims.items())
    return {name: shim for name, shim, e in own if e and e.settings.piece_words is not None}


def make_copy(model: str, min_proposal_score: float) -> Language:
    nlp = load_pipeline(model, -1)
    if not list_pnrnets(nlp):
        raise InputError(f"{model}: there is nothing to optimize, since it has no pnrnet.")
    if "optimized" in nlp.meta:
        raise InputError(f"{model}: there is nothing to optimize, since that has been done.")
    for name, shim in find_encoders(nlp).items():
        _swap_encoder(shim, nlp.get_pipe_config(name)["model"]["tok2vec"])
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
    """Export each network to ONNX. Done last, since it is slow and changes no predictions."""
    for pipe in list_pnrnets(nlp).values():
        shim, scores_words = get_shim(pipe.model), bool(pipe.redaction)
        graphs = export_network(shim.network, scores_words)
        shim.exported = ExportedNetwork(*graphs, vars(shim.settings), scores_words)
    return nlp


def _swap_encoder(shim: Any, config: dict[str, Any]) -> None:
    old, pooling = shim.encoder, config["encoder"]["pooling"]
    config["encoder"] = {"@architectures": "spacy_pnrnet.OnnxTransformer.v1", "pooling": pooling}
    new = OnnxEncoder(registry.resolve({"pooling": pooling})["pooling"])
    new.settings = old.settings
    new.open(export_encoder(old.transformer, old.pretrained.tokenizer, old.settings.max_wordpieces))
    shim.replace_encoder(new)
