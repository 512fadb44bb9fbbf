"""The network on ONNX Runtime, a window at a time, without PyTorch's overhead for each call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..network.decode import DecodedSpans
from ..network.matches import MARKS
from ..network.pnrnet import PnRNet
from ..network.types import TokenInputs, Window, WindowBatch
from ..util.threads import thread_map
from .encoders.onnx import open_session

# Limits memory use, most of which is the windows' concatenated inputs.
_WINDOWS_AT_ONCE = 128
_FEWEST_FOR_THREADS = 8


class ExportedNetwork:
    def __init__(
        self, encoder: bytes, scorer: bytes, settings: Mapping[str, Any], scores_words: bool = False
    ):
        """`settings` are those that the graphs were exported with, and are fixed in them."""
        self.saved: dict[str, Any] = {
            "encoder": encoder,
            "scorer": scorer,
            "settings": dict(settings),
            "scores_words": scores_words,
        }
        self._encoder, self._scorer = open_session(encoder), open_session(scorer)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.saved.values())

    def fits(self, network: PnRNet, scores_words: bool = False) -> bool:
        """Whether the exported settings still hold. Any that a later release adds are ignored."""
        is_current = self.saved["settings"].items() <= vars(network.settings).items()
        return is_current and self.saved["scores_words"] >= scores_words

    def decode(
        self, network: PnRNet, inputs: TokenInputs, windows: Sequence[Window], words: Tensor | None
    ) -> DecodedSpans:
        """As `network.decode.decode`. The windows are in order, and cover the tokens.

        words: [T, labels], to which the word scores are added, or None.
        """
        shape = inputs.count, network.settings.pyramid_depth, 0, len(MARKS)
        marks = inputs.span_matches
        matches = numpy.zeros(shape, dtype=bool) if marks is None else marks.numpy()

        def encode(rows: NDArray) -> NDArray:
            return self._encoder.run(None, {"inputs": rows[:, None]})[0][:, 0]

        def score(window: Window) -> tuple[DecodedSpans, Any]:
            start, length, reach = window
            given = {"tokens": tokens[start:][:reach], "matches": matches[start:][:length]}
            columns = self._scorer.run(None, given)
            word_scores = columns.pop() if self.saved["scores_words"] else None
            if not network.sizes.attributes:
                columns.append(numpy.zeros((len(columns[0]), 0)))
            found = DecodedSpans(*columns)
            return found._replace(left=found.left + start, right=found.right + start), word_scores

        with thread_map(len(windows) >= _FEWEST_FOR_THREADS) as run:
            parts = (run(encode, rows) for rows in _embed(network, inputs, windows))
            tokens = numpy.concatenate([states for part in parts for states in part])
            found, word_scores = zip(*run(score, windows), strict=True)
        if words is not None:
            total = words.numpy()
            for window, scores in zip(windows, word_scores, strict=True):
                total[window.start :][: window.reach] += scores
        columns = zip(*found, strict=True)
        return DecodedSpans(*(torch.from_numpy(numpy.concatenate(column)) for column in columns))


@torch.inference_mode()
def _embed(
    network: PnRNet, inputs: TokenInputs, windows: Sequence[Window]
) -> Iterator[list[NDArray]]:
    """Yields each window's embedded inputs, [N, input width], a group of windows at a time."""
    encoder = network.encoder
    spelled = encoder.characters(inputs.spellings) if encoder.characters is not None else None
    for first in range(0, len(windows), _WINDOWS_AT_ONCE):
        group = windows[first : first + _WINDOWS_AT_ONCE]
        start, size = group[0].start, sum(window.length for window in group)
        mask = torch.ones(1, size, dtype=torch.bool)
        whole = WindowBatch((), torch.tensor([start]), mask, mask)
        rows = encoder.embed(inputs, spelled, whole)[0].numpy()
        yield [rows[window.start - start :][: window.length] for window in group]
