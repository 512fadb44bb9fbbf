"""Each network stage's predictions for a text, and the decoder's cross-attention."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from spacy.tokens import Doc, Token
from torch import Tensor

from ...data.annotations.mentions import Mention
from ...model.inputs.layout import Layout
from ...model.outputs.predictions import word_runs
from ...model.thinc_model import batch_windows, get_shim, prepare, read_passes
from ...network.decode import decode, read_queries
from ...network.pnrnet import PnRNet
from ...network.types import NetworkOutput, WindowBatch
from .component import NestedEntityRecognizer

# A query that is not kept is shown if some stage gives it this score.
_LEAST_SHOWN_SCORE = 0.05


@dataclass(frozen=True)
class Step:
    """One stage's prediction for a query. `left` and `right` are word indices in the window."""

    text: str
    label: str
    score: float
    left: int
    right: int
    changed: bool


@dataclass(frozen=True)
class Query:
    steps: list[Step]
    kept: bool
    attributes: list[str]  # of the mention, if it is kept
    attention: list[Any]  # thousandths, [layers][heads][span length][first word]


@dataclass(frozen=True)
class ExplainedWindow:
    text: str
    words: list[str]  # including those past the window's end that its pyramid spans cover
    mentions: list[Mention]  # with offsets into `text`
    stages: list[str]
    queries: list[Query]


@torch.no_grad()
def explain(pipe: NestedEntityRecognizer, doc: Doc) -> Iterator[ExplainedWindow]:
    """`doc` must have words, and have been processed by any component that `pipe` depends on."""
    shim = get_shim(pipe.model)
    pipe.split_tokens(doc)
    layout = prepare(pipe.model, [doc])
    (inputs,), _ = read_passes(pipe.model, layout, is_train=False)
    tokens = shim.network.encoder(inputs, batch_windows(shim, layout))
    for window in layout.windows[0]:
        batch = WindowBatch.of([window], shim.device)
        output, attention = _watch(shim.network, tokens, batch, inputs.span_matches)
        indices = layout.token_indices[0][window.start : window.start + window.reach]
        yield _describe(pipe, layout, [doc[int(i)] for i in indices], output, attention)


def _watch(
    network: PnRNet, tokens: Tensor, batch: WindowBatch, span_matches: Tensor | None
) -> tuple[NetworkOutput, list[Tensor]]:
    """tokens: [T, d], span_matches: [T, L, M, marks].

    Returns the output, and each layer's attention, [K, heads, levels, N].
    """
    attention = []

    def record(module: Any, arguments: tuple[Tensor, ...]) -> None:
        weights = module.weights(*arguments)[0].transpose(0, 1)
        attention.append(weights.unflatten(-1, (-1, batch.mask.shape[1])))

    with ExitStack() as hooks:
        for name, module in network.named_modules():
            if name.endswith(".cross_attention"):
                hooks.enter_context(module.register_forward_pre_hook(record))
        return network(tokens, batch, span_matches, every_layer=True), attention


def _describe(
    pipe: NestedEntityRecognizer,
    layout: Layout,
    words: list[Token],
    output: NetworkOutput,
    attention: list[Tensor],
) -> ExplainedWindow:
    settings, (window,) = get_shim(pipe.model).settings, output.batch.windows
    doc, longest = words[0].doc, settings.longest_mention
    stages: dict[str, Any] = {"Proposal": output.proposals} if output.proposals else {}
    stages.update({f"Layer {number}": layer for number, layer in enumerate(output.layers, 1)})
    named_last = decode([(output, [*stages.values()][-1])], max_length=longest)
    (final,) = pipe.decide(named_last.to_numpy(), layout)
    found = [span.to_mention(doc) for span in final]
    kept = {mention.key: mention for mention in found}

    readings = [read_queries(stage, longest) for stage in stages.values()]
    queries = []
    for index in range(int(output.query_mask.sum())):
        steps: list[Step] = []
        named = None
        for reading in readings:
            number, left, right, gaps = (int(column[0, index]) for column in reading[:4])
            parts = [doc[words[a].i : words[b].i + 1] for a, b in word_runs(left, right, gaps)]
            fragments = tuple((part.start_char, part.end_char) for part in parts)
            before, named = named, (fragments, pipe.labels[number - 1])
            text, score = " … ".join(part.text for part in parts), float(reading.scores[0, index])
            score = pipe.calibration(score) if pipe.calibration else score
            steps.append(Step(text, named[1], score, left, right, before not in (None, named)))
        if named in kept or max(step.score for step in steps) >= _LEAST_SHOWN_SCORE:
            looked = [(1000 * layer[index]).round().int().tolist() for layer in attention]
            values = kept[named].attribute_values if named in kept else []
            queries.append(Query(steps, named in kept, values, looked))
    queries.sort(key=lambda query: (not query.kept, -query.steps[-1].score))

    last = words[window.length - 1]
    start, end = words[0].idx, max([last.idx + len(last), *(mention.end for mention in found)])
    return ExplainedWindow(
        text=doc.text[start:end],
        words=[word.text for word in words[: window.length + settings.pyramid_depth - 1]],
        mentions=[mention.shifted(-start) for mention in found],
        stages=list(stages),
        queries=queries,
    )
