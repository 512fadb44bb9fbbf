"""An optimized pipeline's output and speed, against its original's."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy
import torch
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from wasabi import table

from ...data.annotations.attributes import AttributeUse, keep_attributes
from ...data.annotations.span_groups import gold_mentions
from ...data.corpus.docs import make_doc
from ...data.corpus.loading import load_first
from ...data.records.options import Misaligned, Options
from ...errors import InputError
from ...evaluation.threshold import list_facts
from ...model.encoders.onnx import mean_cosine
from ...model.thinc_model import prepare, read_passes
from ...model.windows import group_in_order
from ...pipeline.loading import choose_spans_key, list_pnrnets
from .copies import find_encoders

_MOST_CHARACTERS = 300_000
_ROUNDS, _TIMED_CHARACTERS = 3, 30_000
_STAND_IN = (
    "The governor of the Bank of England met the mayor of Lima on Tuesday. Both had come from a "
    "hearing of the Court of Appeal, where the owners of the mill by the river lost their case.",
    "Mrs. Okafor, who is 58, takes 20 mg of atorvastatin for high cholesterol. She has had type 2 "
    "diabetes and hypertension for ten years, and denies chest pain, fever or shortness of breath.",
    "Expression of the IL-2 receptor gene in human T cells needs NF-kappa B, a factor that binds "
    "its promoter. In Jurkat cells, TNF-alpha raised the level of c-fos mRNA within an hour.",
    "Under section 12 of the Companies Act 2006, the High Court in London ordered the directors of "
    "a shipping company to pay the claimant, a bank in Norway, two million pounds by 1 March.",
    "Patients with a history of stroke, renal failure or breast cancer are excluded, as are "
    "pregnant women. Warfarin and aspirin must be stopped seven days before the biopsy.",
    "The president of the University of Toronto flew to Japan with her husband and two students. "
    "They stayed at a small hotel near the station in Kyoto, and visited the temples of the city.",
    "Glucocorticoid receptors in monocytes and B lymphocytes suppress AP-1. Cisplatin caused "
    "nephrotoxicity and seizures in rats, and the damage was less after a dose of dexamethasone.",
    "The old doctor left his house in the village before dawn. His daughter watched from the "
    "garden as he crossed the bridge, and then she went to tell her mother and the servants.",
)


@dataclass(frozen=True)
class Comparison:
    """Each pair is (original, optimized)."""

    words_per_second: tuple[float, float]
    spans: tuple[int, int]
    f1: tuple[float, float] | None  # in points, where there is gold
    agreement: float  # the F1 of one pipeline's spans against the other's
    cosine: float  # between their encoders' word vectors

    @property
    def speedup(self) -> float:
        return self.words_per_second[1] / self.words_per_second[0]

    def __str__(self) -> str:
        rows = [
            ["Words a second", *(f"{speed:,.0f}" for speed in self.words_per_second)],
            ["Spans", *(f"{count:,}" for count in self.spans)],
            *([["F1", *(f"{f1:.2f}" for f1 in self.f1)]] if self.f1 else []),
        ]
        return (
            table(rows, header=["", "Original", "Optimized"], divider=True, aligns=("l", "r", "r"))
            + f"\nIt is {self.speedup:.2f} times as fast. The spans agree at {self.agreement:.1%}, "
            f"and the word vectors at a cosine of {self.cosine:.3f}."
        )


def read_sample(data: Path | None, nlp: Language, characters: int = _MOST_CHARACTERS) -> list[Doc]:
    """The first texts of `data`, with any gold, or built-in sample texts if `data` is None."""
    if data is None:
        return [nlp.make_doc(text) for text in _STAND_IN * 4]
    options = Options(spans_key=choose_spans_key(nlp, None), misaligned=Misaligned.SPLIT)
    records = load_first(data, options, characters)
    if not any(record.text.strip() for record in records):
        raise InputError(f"{data}: it holds no text.")
    clipped = (r if r.annotations else replace(r, text=r.text[:_MOST_CHARACTERS]) for r in records)
    return [make_doc(record, nlp, options)[0] for record in clipped]


def compare(original: Language, optimized: Language, sample: Sequence[Doc]) -> Comparison:
    texts = [doc.text for doc in sample]
    keys = [pipe.spans_key for pipe in list_pnrnets(original).values()]
    before, after = (list(nlp.pipe(texts)) for nlp in (original, optimized))
    known = {name for pipe in list_pnrnets(original).values() for name in pipe.attributes}
    used = AttributeUse(m for doc in sample for key in keys for m in gold_mentions(doc, key)).counts
    agreement = _score(before, after, keys, known)
    annotated = any(key in doc.spans for doc in sample for key in keys)
    f1s = [100 * _score(sample, docs, keys, known & used.keys()).fscore for docs in (before, after)]

    timed = next(group_in_order(texts, _TIMED_CHARACTERS))
    # Without a transformer, only the per-call overhead falls, which batching would hide.
    size = None if find_encoders(original) else 1
    rounds = [[_speed(nlp, timed, size) for nlp in (original, optimized)] for _ in range(_ROUNDS)]
    slow, fast = map(median, zip(*rounds, strict=True))
    return Comparison(
        words_per_second=(slow, fast),
        spans=(agreement.tp + agreement.fn, agreement.tp + agreement.fp),
        f1=(f1s[0], f1s[1]) if annotated else None,
        agreement=agreement.fscore if agreement.fp + agreement.fn else 1.0,
        cosine=mean_cosine(_encode(original, timed), _encode(optimized, timed)),
    )


def _score(
    references: Sequence[Doc], docs: Sequence[Doc], keys: list[str], names: set[str]
) -> PRFScore:
    """Score the mentions, and the values of the attributes in `names`."""
    score = PRFScore()
    for reference, doc in zip(references, docs, strict=True):
        for key in reference.spans.keys() & keys:
            sides = (
                keep_attributes(gold_mentions(d, key), names.__contains__) for d in (doc, reference)
            )
            score.score_set(*(list_facts(side, attributes=True) for side in sides))
    return score


def _speed(nlp: Language, texts: list[str], batch_size: int | None) -> float:
    started = time.perf_counter()
    words = sum(map(len, nlp.pipe(texts, batch_size=batch_size)))
    return words / (time.perf_counter() - started)


@torch.inference_mode()
def _encode(nlp: Language, texts: list[str]) -> numpy.ndarray:
    """A row for each word: the concatenated vectors of every embedded transformer."""
    docs = [nlp.make_doc(text) for text in texts]
    models = [list_pnrnets(nlp)[name].model for name in find_encoders(nlp)]
    passes = (read_passes(model, prepare(model, docs), False)[0] for model in models)
    rows = [inputs.contextual for (inputs,) in passes if inputs.contextual is not None]
    return numpy.hstack(rows) if rows else numpy.ones((1, 1))  # Any other encoder is unchanged.
