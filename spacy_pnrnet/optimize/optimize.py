"""An optimized copy of a pipeline, kept only if it passes a comparison."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_package_path, is_package

from ..annotations.span_groups import mentions
from ..encoders.piecewise import find_transformer
from ..errors import InputError
from ..files import locked, replacing, require_apart
from ..pipeline.loading import list_pnrnets, load_pipeline
from ..pipeline.saving import strip_vocab
from .comparison import Comparison, compare, read_sample
from .copies import export_networks, find_encoders, make_copy
from .pruning import can_prune

_FITTING_STRIDE = 3
# Bisection tries three of these.
_SHARES: tuple[float, ...] = (0.15, 0.25, 0.33, 0.42, 0.5, 0.58, 0.66)
# Fewer could not show what pruning loses.
_FEWEST_SPANS = 1000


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
    pruned_share: float | None = None,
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
        chooses = pruned_share is None and data is not None and _can_choose(original, sample)
        fitting, sample = _set_aside(sample, data) if pruned_share or chooses else ([], sample)
        copy = partial(make_copy, model, min_proposal_score, fitting=fitting)
        judge = partial(compare, original, sample=sample)
        nlp = _prune_most(copy, judge, tolerances) if chooses else copy(pruned_share or 0)
        with replacing(output) as unfinished:
            strip_vocab(export_networks(nlp)).to_disk(unfinished)
            comparison = judge(load_pipeline(unfinished))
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


def _can_choose(nlp: Language, sample: list[Doc]) -> bool:
    nodes = [find_transformer(encoder) for encoder in find_encoders(nlp).values()]
    if not (nodes and all(can_prune(node.transformer) for node in nodes)):
        return False
    texts, found = [doc.text for doc in sample if doc.text.strip()], 0
    judged = [text for i, text in enumerate(texts) if i % _FITTING_STRIDE]
    for doc in nlp.pipe(judged, batch_size=8):
        found += sum(len(mentions(doc, pipe.spans_key)) for pipe in list_pnrnets(nlp).values())
        if found >= _FEWEST_SPANS:
            return True
    print(f"It is not pruned: that needs text with about {1.5 * _FEWEST_SPANS:,.0f} mentions.")
    return False


def _prune_most(
    copy: Callable[[float], Language], judge: Callable[[Language], Comparison], allowed: Tolerances
) -> Language:
    """Within half of what is allowed, since the sample that chooses flatters the choice."""
    shares, best = _SHARES, None
    while shares:
        middle = len(shares) // 2
        found = judge(nlp := copy(shares[middle]))
        half = {"f1_loss": allowed.f1_loss / 2} if found.f1 else {}
        aim = replace(allowed, speedup=0, **half or {"disagreement": allowed.disagreement / 2})
        faults = "; ".join(_find_faults(found, aim))
        print(f"With --prune {shares[middle]}, {faults or 'it is close enough'}.")
        best, shares = (best, shares[:middle]) if faults else (nlp, shares[middle + 1 :])
    return best or copy(0)


def _set_aside(sample: list[Doc], data: Path | None) -> tuple[list[Doc], list[Doc]]:
    """Texts to fit the pruned encoder to, and the others, on which it is judged."""
    docs = [doc for doc in sample if doc.text.strip()]
    if len(docs) < 2:
        raise InputError(
            f"{data}: --prune needs some texts to fit to and others to check on, and the "
            "sample is a single text. Divide it into several."
        )
    return docs[::_FITTING_STRIDE], [doc for i, doc in enumerate(docs) if i % _FITTING_STRIDE]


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
