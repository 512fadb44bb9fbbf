"""The heads for gaps and attributes, against plain loops."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet.network.attributes import AttributeHead
from spacy_pnrnet.network.fragments import (
    GAP_REACH,
    FragmentHead,
    fragment_agreement,
    fragment_loss,
    read_gaps,
)
from spacy_pnrnet.network.matcher import match
from spacy_pnrnet.network.types import Gold, SetPrediction
from spacy_pnrnet.pipeline.predictions import word_runs

CPU = torch.device("cpu")
# A first word, and whether each word between it and the last is in a gap.
SHAPES = st.tuples(st.integers(0, 5), st.lists(st.booleans(), max_size=GAP_REACH))
REACH = GAP_REACH + 8


def describe(left, inner):
    return left, left + len(inner) + 1, sum(is_gap << bit for bit, is_gap in enumerate(inner))


def sure_logits(left, inner):
    logits = torch.full((1 + REACH,), -9.0)
    logits[0] = 9 if any(inner) else -9
    logits[2 + left : 2 + left + len(inner)] += 18 * torch.tensor(inner)
    return logits


@given(SHAPES)
def test_loss_and_agreement_are_those_of_the_words_inside(shape):
    (left, right, gaps), inner = describe(*shape), shape[1]
    torch.manual_seed(0)
    logits = torch.randn(1, 1, 1 + REACH)
    has_gap, *words = logits[0, 0].sigmoid().tolist()
    right_ones = [
        p if is_gap else 1 - p for p, is_gap in zip(words[left + 1 :], inner, strict=False)
    ]
    chances = [has_gap, *right_ones] if gaps else [1 - has_gap]
    gold = Gold.of([[(1, left, right)]], CPU, gaps=[[gaps]])
    loss = fragment_loss(logits, torch.zeros(1, 1, dtype=torch.long), gold)
    assert float(loss) == pytest.approx(-sum(map(math.log, chances)), rel=1e-4)
    expected = has_gap * sum(right_ones) / len(inner) if gaps else 1 - has_gap
    assert float(fragment_agreement(logits, gold)) == pytest.approx(expected, rel=1e-4)


@given(SHAPES)
def test_sure_logits_decode_to_their_words(shape):
    left, right, gaps = describe(*shape)
    ends = torch.tensor([[left]]), torch.tensor([[right]])
    assert int(read_gaps(sure_logits(*shape)[None, None], *ends)[0]) == gaps
    kept = [word for first, last in word_runs(left, right, gaps) for word in range(first, last + 1)]
    assert kept == [left, *(left + 1 + i for i, gap in enumerate(shape[1]) if not gap), right]


def test_the_matching_tells_apart_mentions_that_differ_only_in_gaps():
    shapes = [(0, [True, False]), (0, [False, True]), (0, [False, False])]
    logits = torch.stack([sure_logits(*shape) for shape in shapes])[None]
    layer = SetPrediction(*(torch.zeros(1, 3, size) for size in (2, REACH, REACH)), logits)
    order = [2, 0, 1]
    gold = Gold.of([[(1, 0, 3)] * 3], CPU, gaps=[[describe(*shapes[i])[2] for i in order]])
    assert match([layer], torch.ones(1, 3, dtype=torch.bool), gold).tolist() == [[[1, 2, 0]]]


def test_the_shorter_pass_of_prediction_gives_what_training_does():
    torch.manual_seed(0)
    head, queries, tokens = FragmentHead(8), torch.randn(2, 3, 8), torch.randn(2, 9, 8)
    layer = SetPrediction(*(torch.randn(2, 3, size) for size in (2, 4, 9)))
    left, right = layer.left_logits.argmax(-1), layer.right_logits.argmax(-1)
    inside = (torch.arange(9) > left[..., None]) & (torch.arange(9) < right[..., None])
    read = torch.nn.functional.pad(inside, (1, 0), value=True)
    trained, predicted = (head.train(mode)(queries, tokens, layer)[read] for mode in (True, False))
    assert inside.any() and torch.allclose(trained, predicted, atol=1e-6)


def test_each_attribute_has_its_own_softmax_and_keeps_it_when_others_are_added():
    torch.manual_seed(0)
    head, queries = AttributeHead(8), torch.randn(2, 3, 8)
    head.grow((0, 0, 1, 1))
    torch.nn.init.normal_(head.weight)
    before = head(queries)
    head.grow((0, 0, 1, 1, 0, 2, 2))
    after = head(queries)
    for values in ([0, 1, 4], [2, 3], [5, 6]):
        assert torch.allclose(after[..., values].exp().sum(-1), torch.ones(2, 3))
    assert torch.allclose(before[..., 2:4], after[..., 2:4], atol=1e-6)
