"""A copy of a pipeline whose encoder runs on ONNX Runtime, kept only if it passes a comparison."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_package_path, is_package, registry

from ..encoders.piecewise import find_transformer
from ..errors import InputError
from ..files import locked, replacing, require_apart
from ..pipeline.loading import list_pnrnets, load_pipeline
from ..pipeline.saving import new_version, strip_vocab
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
) -> Comparison:
    """Print how the copy compares with the original, and write it only if it is within limits."""
    _require_outside(output, [get_package_path(model) if is_package(model) else Path(model), data])
    # Stand-in text holds too few of a pipeline's mentions to show that some are lost.
    shortcut = "--prune" if pruned_share else "--min-proposal-score" if min_proposal_score else None
    if shortcut and data is None:
        raise InputError(f"{shortcut} can lose spans, so it needs your text. Pass it --data.")
    with locked(output):
        _require_new(output)
        original = load_pipeline(model)
        sample = read_sample(data, original)
        fitting, sample = _set_aside(sample, data) if pruned_share else ([], sample)
        nlp = _make_copy(model, min_proposal_score, pruned_share, fitting)
        with replacing(output) as partial:
            strip_vocab(nlp).to_disk(partial)
            comparison = compare(original, load_pipeline(partial), sample)
            print(comparison)
            if data is None:
                print("That was on stand-in text, with few spans. Pass --data to judge on yours.")
            faults = list(_find_faults(comparison, tolerances))
            if shortcut and not comparison.spans[0]:
                faults.append(f"the original finds no span in {data} to judge {shortcut} by")
            if faults:
                raise InputError(f"{output} was not written: {'; '.join(faults)}.")
            _require_new(output)  # The lock holds off only our own commands.
    return comparison


def _require_outside(output: Path, inputs: list[Path | None]) -> None:
    require_apart([output], inputs)
    # That lets a new entry join an input's folder.
    for path in filter(None, inputs):
        if output.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"{output}: the output would be inside the input {path}. Name another."
            )


def _require_new(output: Path) -> None:
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"{output}: it exists already. Name a new folder.")


def _make_copy(
    model: str, min_proposal_score: float, pruned_share: float, fitting: list[Doc]
) -> Language:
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
    nlp.meta["version"] = new_version()
    return nlp


def _set_aside(sample: list[Doc], data: Path | None) -> tuple[list[Doc], list[Doc]]:
    """Texts to fit the pruned encoder to, and the others, on which it is judged."""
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


def _find_faults(found: Comparison, allowed: Tolerances) -> Iterator[str]:
    least = 1 - allowed.disagreement
    if not found.cosine >= least:
        yield f"the word vectors' cosine is under {least:g} (--tolerance)"
    if not found.agreement >= least:
        yield f"the spans agree at under {least:.1%} (--tolerance)"
    if found.f1 and not found.f1[0] - found.f1[1] <= allowed.f1_loss:
        yield f"it loses more than {allowed.f1_loss:g} F1 (--max-f1-loss)"
    if not found.speedup >= allowed.speedup:
        yield f"it is under {allowed.speedup:g} times as fast (--min-speedup)"
