"""A short training that brings a changed transformer's outputs back towards the original's."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from spacy.util import minibatch
from torch import Tensor

_EPOCHS, _PIECES_A_STEP, _LEARN_RATE, _WARMUP_STEPS = 2, 2, 1e-4, 10


class Lesson(NamedTuple):
    ids: Tensor  # [1, wordpieces]
    states: Tensor  # [1, wordpieces, width]


@contextmanager
def record_lessons(transformer: Any) -> Iterator[list[Lesson]]:
    """Collect each piece that the transformer reads meanwhile, with what it made of it."""
    lessons: list[Lesson] = []

    def note(module: Any, arguments: tuple, keywords: dict[str, Tensor], output: Any) -> None:
        rows = keywords["input_ids"], output.last_hidden_state, keywords["attention_mask"].bool()
        for ids, states, mask in zip(*rows, strict=True):
            lessons.append(Lesson(ids[mask][None], states[mask][None]))

    with transformer.register_forward_hook(note, with_kwargs=True):
        yield lessons


@torch.enable_grad()
def distill(transformer: Any, lessons: list[Lesson]) -> None:
    # No dropout, as the targets had none. The table has too many rows for so little text to move.
    transformer.eval().get_input_embeddings().requires_grad_(False)
    optimizer = torch.optim.Adam(transformer.parameters(), fused=True)
    shuffler = random.Random(0)
    order = [lesson for _ in range(_EPOCHS) for lesson in shuffler.sample(lessons, len(lessons))]
    steps = list(minibatch(order, _PIECES_A_STEP))
    for done, batch in enumerate(steps):
        share = min((done + 1) / _WARMUP_STEPS, 1 - done / len(steps))
        optimizer.param_groups[0]["lr"] = share * _LEARN_RATE
        for ids, states in batch:
            (transformer(input_ids=ids).last_hidden_state - states).square().sum().backward()
        optimizer.step()
        optimizer.zero_grad()
