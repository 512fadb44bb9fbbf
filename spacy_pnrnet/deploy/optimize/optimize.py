"""An optimized copy of a pipeline, kept only if it passes a comparison."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from spacy.language import Language
from spacy.util import get_package_path, is_package

from ...data.annotations.span_groups import get_coverage
from ...errors import InputError
from ...evaluation.certification import certify, drop_copies, require_enough_gold
from ...evaluation.model_card import write_model_card
from ...pipeline.loading import find_pnrnet, list_pnrnets, load_pipeline, seen_by
from ...pipeline.saving import strip_vocab
from ...util.files import locked, replacing, require_outside
from .comparison import Comparison, compare, read_sample
from .copies import export_networks, make_copy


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
) -> Comparison:
    """Print how the copy compares with the original, and write it only if it is within limits."""
    require_outside(output, [get_package_path(model) if is_package(model) else Path(model), data])
    # The built-in sample has too few of a pipeline's mentions to show whether some are lost.
    if min_proposal_score and data is None:
        raise InputError(
            "--min-proposal-score can lose spans, so it needs your text. Pass it --data."
        )
    with locked(output):
        _require_new(output)
        original = load_pipeline(model, -1)
        sample = read_sample(data, original)
        with replacing(output) as unfinished:
            copy = export_networks(make_copy(model, min_proposal_score))
            _certify_again(copy, data)
            strip_vocab(copy).to_disk(unfinished)
            write_model_card(unfinished)
            copy = load_pipeline(unfinished, -1)
            # Only ordinary mentions are compared: redaction's extra ones hang on tiny scores.
            for pipe in (*list_pnrnets(original).values(), *list_pnrnets(copy).values()):
                pipe.redaction = None
            comparison = compare(original, copy, sample)
            print(comparison)
            if data is None:
                print("That was on stand-in text, with few spans. Pass --data to judge on yours.")
            faults = list(_find_faults(comparison, tolerances))
            if min_proposal_score and not comparison.spans[0]:
                faults.append(
                    f"the original finds no span in {data} to judge --min-proposal-score by"
                )
            if faults:
                raise InputError(f"{output} was not written: {'; '.join(faults)}.")
            _require_new(output)  # The lock does not stop other programs from creating it.
    return comparison


def _certify_again(copy: Language, data: Path | None) -> None:
    """The copy's scores differ a little, so the original's promise does not carry over."""
    if not (pipe := find_pnrnet(copy)) or not (plan := pipe.redaction):
        return
    key, seen = pipe.spans_key, seen_by(copy)
    docs = (doc for doc in read_sample(data, copy, sys.maxsize) if key in doc.spans)
    dev = drop_copies([d for d in docs if get_coverage(d, key).can_score and d.text not in seen])
    try:
        require_enough_gold(dev, key, plan.labels, plan.min_recall, plan.confidence)
    except InputError:
        pipe.redaction = plan._replace(promise=None)
        copy.meta["redaction"] = "It has no certified recall, since it was optimized without dev."
        print("The copy has NO certified recall. To keep that, pass the dev set as --data.")
    else:
        certify(copy, dev, plan.labels, plan.min_recall, plan.confidence)
        print(copy.meta["redaction"])


def _require_new(output: Path) -> None:
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"{output}: it exists already. Name a new folder.")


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
