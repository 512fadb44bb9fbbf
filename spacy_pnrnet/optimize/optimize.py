"""A copy of a pipeline whose encoder runs on ONNX Runtime, kept only if it passes a comparison."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry

from ..encoders.piecewise import find_transformer
from ..errors import InputError
from ..files import replacing
from ..pipeline.loading import list_pnrnets, load_pipeline
from ..pipeline.saving import strip_vocab
from .comparison import Comparison, compare, read_sample
from .distillation import distill, record_lessons
from .onnx_export import export_encoder
from .pruning import prune

# Pieces run one by one, so a larger batch costs little memory, and keeps the threads busy.
_BATCH_TOKENS = 16_384
_FITTING_STRIDE = 3


@dataclass(frozen=True, kw_only=True)
class Tolerances:
    disagreement: float
    f1_loss: float
    speedup: float


def optimize(
    model: str,
    output: Path,
    data: Path | None,
    tolerances: Tolerances,
    min_proposal_score: float = 0,
    pruned_share: float = 0,
) -> None:
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"{output}: it exists already. Name a new folder.")
    original = load_pipeline(model)
    sample = read_sample(data, original)
    fitting, sample = _set_aside(sample, data) if pruned_share else ([], sample)
    nlp = load_pipeline(model)
    if not sum(_swap_encoder(nlp, name, pruned_share, fitting) for name in list_pnrnets(nlp)):
        raise InputError(
            f"{model}: there is nothing to optimize. That needs a pnrnet whose tok2vec is "
            "spacy_pnrnet.PiecewiseEncoder.v1 over a transformer, as in the cpu and gpu configs."
        )
    for name in list_pnrnets(nlp):
        settings = nlp.get_pipe_config(name)["model"]
        settings["min_proposal_score"] = max(settings["min_proposal_score"], min_proposal_score)
    oldest = ".".join(version("onnxruntime").split(".")[:2])
    nlp.meta["requirements"] = [*nlp.meta.get("requirements", []), f"onnxruntime>={oldest}"]
    nlp.meta["optimized"] = "Its encoder has int8 weights. The scores are the original's."
    with replacing(output) as partial:
        strip_vocab(nlp).to_disk(partial)
        comparison = compare(original, load_pipeline(partial), sample)
        print(comparison)
        if data is None:
            print("That was on stand-in text, so spans were not checked. Pass --data for yours.")
        if faults := list(_find_faults(comparison, tolerances, check_spans=data is not None)):
            raise InputError(f"{output} was not written: {'; '.join(faults)}.")
        if output.exists():
            output.rmdir()


def _set_aside(sample: list[Doc], data: Path | None) -> tuple[list[Doc], list[Doc]]:
    """Texts to fit the pruned encoder to, and the others, on which it is judged."""
    if data is None:
        raise InputError("--prune fits the encoder to your kind of text. Pass it --data.")
    docs = [doc for doc in sample if doc.text.strip()]
    if len(docs) < 2:
        raise InputError(
            f"{data}: --prune needs some texts to fit to and others to check on, and the "
            "sample is a single text. Divide it into several."
        )
    return docs[::_FITTING_STRIDE], [doc for i, doc in enumerate(docs) if i % _FITTING_STRIDE]


def _swap_encoder(nlp: Language, name: str, pruned_share: float, fitting: list[Doc]) -> bool:
    pipe: Any = nlp.get_pipe(name)
    piecewise = next((m for m in pipe.model.layers if m.name == "piecewise_encoder"), None)
    node = piecewise and find_transformer(piecewise)
    if not (piecewise and node):
        return False
    if pruned_share:
        with record_lessons(node.transformer) as lessons:
            prune(node.transformer, pruned_share, lambda: piecewise.predict(fitting))
        distill(node.transformer, lessons)
    config = nlp.get_pipe_config(name)["model"]["tok2vec"]
    pooling = config["encoder"]["pooling"]
    config["encoder"] = {"@architectures": "spacy_pnrnet.OnnxTransformer.v1", "pooling": pooling}
    config["batch_tokens"] = _BATCH_TOKENS
    encoder = registry.resolve({"encoder": config["encoder"]})["encoder"]
    limit = piecewise.attrs["settings"].max_wordpieces
    encoder.shims[0].open(export_encoder(node.transformer, node.tokenizer, limit))
    piecewise.layers[0] = encoder
    return True


def _find_faults(found: Comparison, allowed: Tolerances, *, check_spans: bool) -> Iterator[str]:
    least = 1 - allowed.disagreement
    if not found.cosine >= least:
        yield f"the word vectors' cosine is under {least:g} (--tolerance)"
    if check_spans and found.agreement < least:
        yield f"the spans agree at under {least:.1%} (--tolerance)"
    if found.f1 and found.f1[0] - found.f1[1] > allowed.f1_loss:
        yield f"it loses more than {allowed.f1_loss:g} F1 (--max-f1-loss)"
    if found.speedup < allowed.speedup:
        yield f"it is under {allowed.speedup:g} times as fast (--min-speedup)"
