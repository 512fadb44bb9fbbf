"""Equation 1: each token's inputs, concatenated and passed through a BiLSTM."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .matches import MatchEmbedding
from .settings import DataSizes, NetworkSettings
from .types import TokenInputs, WindowBatch, take_rows

# The line-break vectors start at 0. Scaled up, they are learned before the model overfits.
_LINE_BREAK_GAIN = 10
_SPELLINGS_AT_ONCE = 1024
_GATE_BIAS, _CELL_GAIN = 2, 2


class BiLSTM(nn.Module):
    """A BiLSTM whose output does not depend on padding.

    Packed sequences miss PyTorch's fast CPU kernel, so each direction is a separate LSTM,
    and the backward one reads every row reversed within its length.
    """

    def __init__(self, input_width: int, width: int, depth: int = 1, dropout: float = 0.0):
        super().__init__()
        widths = [input_width] + [width] * (depth - 1)
        self.forwards = nn.ModuleList(nn.LSTM(w, width // 2, batch_first=True) for w in widths)
        self.backwards = nn.ModuleList(nn.LSTM(w, width // 2, batch_first=True) for w in widths)
        self.dropout = nn.Dropout(dropout)
        if depth > 1:
            for lstm in (*self.forwards, *self.backwards):
                _start_open(lstm)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """states: [B, N, input width], mask: [B, N]. Returns [B, N, width]."""
        positions = torch.arange(mask.shape[1], device=mask.device)
        reverse = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            states = self.dropout(states)
            from_right = take_rows(backwards(take_rows(states, reverse))[0], reverse)
            states = torch.cat([forwards(states)[0], from_right], dim=-1)
        return states


@torch.no_grad()
def _start_open(lstm: nn.Module) -> None:
    """Start with the input and output gates open and the forget gate closed.

    With PyTorch's default initialisation, three layers give all words nearly the same vector.
    """
    inputs, forgets, _, outputs = lstm.get_parameter("bias_ih_l0").chunk(4)
    inputs += _GATE_BIAS
    forgets -= _GATE_BIAS
    outputs += _GATE_BIAS
    cells = lstm.get_parameter("weight_ih_l0").chunk(4)[2]
    cells.normal_(std=_CELL_GAIN * cells.shape[1] ** -0.5)


class HashEmbedding(nn.Module):
    """Embeds a string by its hash, with no vocabulary. Summing two rows makes collisions rare."""

    ROWS = 1024

    def __init__(self, width: int):
        super().__init__()
        self.table = nn.Embedding(self.ROWS, width)
        nn.init.normal_(self.table.weight, std=0.3)

    def forward(self, hashes: Tensor) -> Tensor:
        """hashes: [...]. Returns [..., width]."""
        return self.table(hashes % self.ROWS) + self.table((hashes >> 32) % self.ROWS)


class CharacterEncoder(nn.Module):
    """The mean of a BiLSTM over a word's UTF-8 bytes."""

    def __init__(self, width: int):
        super().__init__()
        self.table = nn.Embedding(257, width, padding_idx=0)
        self.lstm = BiLSTM(width, 2 * width)

    def forward(self, spellings: Tensor) -> Tensor:
        """spellings: [distinct words, bytes]. Returns [distinct words, 2 * width]."""
        means = []
        for characters in spellings.split(_SPELLINGS_AT_ONCE):
            mask = characters > 0
            states = self.lstm(self.table(characters.long()), mask) * mask[..., None]
            means.append(states.sum(1) / mask.sum(1, keepdim=True))
        return torch.cat(means)


class TokenEncoder(nn.Module):
    def __init__(
        self, settings: NetworkSettings, sizes: DataSizes, shortcut: type[nn.Linear] | None
    ):
        super().__init__()
        self.width = settings.width
        self.pos = HashEmbedding(settings.pos_width) if settings.pos_width else None
        self.characters = CharacterEncoder(settings.char_width) if settings.char_width else None
        self.shapes = HashEmbedding(settings.shape_width) if settings.shape_width else None
        self.input_width = input_width = (
            sizes.contextual_width
            + sizes.vector_width
            + settings.pos_width
            + 2 * settings.char_width
            + settings.shape_width
        )
        self.lstm = BiLSTM(input_width, settings.width, settings.lstm_depth, settings.dropout)
        self.shortcut = shortcut(input_width, settings.width) if shortcut else None
        self.line_breaks: nn.Parameter | None = None
        self.matches: MatchEmbedding | None = None

    def add_line_breaks(self) -> None:
        """Add vectors, initially 0, for a word after a line break and a word before one."""
        self.line_breaks = nn.Parameter(torch.zeros(2, self.input_width))

    def forward(self, inputs: TokenInputs, batches: Sequence[WindowBatch]) -> Tensor:
        """Encode each window on its own. The windows must cover the tokens. Returns [T, d]."""
        device = batches[0].mask.device
        positions = torch.arange(inputs.count, device=device)
        spelled = self.characters(inputs.spellings) if self.characters is not None else None
        # Padding goes to a spare row, since boolean indexing needs a device synchronisation.
        tokens = torch.zeros(inputs.count + 1, self.width, device=device)
        for batch in batches:
            embedded = self.embed(inputs, spelled, batch)
            states = self.lstm(embedded, batch.mask)
            if self.shortcut is not None:
                states = states + self.shortcut(embedded)
            places = batch.take(positions, batch.mask.shape[1]).where(batch.mask, inputs.count)
            tokens.index_copy_(0, places.flatten(), states.flatten(0, 1))
        return tokens[:-1]

    def embed(self, inputs: TokenInputs, spelled: Tensor | None, batch: WindowBatch) -> Tensor:
        """spelled: [distinct words, width]. Returns the joined inputs, [B, N, input width]."""

        def take(values: Tensor | None) -> Tensor:
            if values is None:
                raise ValueError("An input that the network was built with is missing.")
            return batch.take(values, batch.mask.shape[1])

        parts = []
        if inputs.contextual is not None:
            parts.append(take(inputs.contextual))
        if inputs.vectors is not None:
            parts.append(take(inputs.vectors))
        if self.pos is not None:
            parts.append(self.pos(take(inputs.pos_hashes)))
        if spelled is not None:
            parts.append(nn.functional.embedding(take(inputs.spelling_ids), spelled))
        if self.shapes is not None:
            parts.append(self.shapes(take(inputs.shape_hashes)))
        embedded = torch.cat(parts, dim=-1)
        if self.line_breaks is not None:
            embedded = embedded + _LINE_BREAK_GAIN * take(inputs.line_edges) @ self.line_breaks
        if self.matches is not None:
            embedded = embedded + self.matches(take(inputs.word_matches))
        return embedded
