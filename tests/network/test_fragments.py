"""The heads for gaps and attributes, against plain loops."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet.model.outputs.predictions import word_runs
from spacy_pnrnet.network.attribute_head import AttributeHead
from spacy_pnrnet.network.fragments import (
    GAP_REACH,
    FragmentHead,
    fragment_agreement,
    fragment_loss,
    read_gaps,
)
from spacy_pnrnet.network.matcher import Comparison, match
from spacy_pnrnet.network.types import Gold, SetPrediction

CPU = torch.device("cpu")
# A first word, and whether each word between it and the last is in a gap.
SHAPES = st.tuples(st.integers(0, 5), st.lists(st.booleans(), max_size=GAP_REACH))
REACH = GAP_REACH + 8


def describe(left, inner):
    return left, left + len(inner) + 1, sum(is_gap << bit for bit, is_gap in enumerate(inner))


def with_ends(left, right, *logits):
    """One query, which is sure of its ends."""
    ends = (torch.eye(REACH)[end][None, None] for end in (left, right))
    return SetPrediction(torch.zeros(1, 1, 2), *ends, *(each[None, None] for each in logits))


def sure_of(left, inner):
    gaps = [i for i, is_gap in enumerate(inner) if is_gap]
    logits, edges = torch.full((1 + GAP_REACH,), -9.0), torch.zeros(GAP_REACH, GAP_REACH)
    if gaps:
        logits[[0, *(1 + i for i in gaps[1:-1])]] = 9
        edges[gaps[0], gaps[-1]] = 30
    return with_ends(*describe(left, inner)[:2], logits, edges)


@given(SHAPES, st.booleans())
def test_loss_and_agreement_are_those_of_the_edges_and_the_words_between(shape, same_ends):
    (left, right, gaps), inner = describe(*shape), shape[1]
    torch.manual_seed(0)
    logits, edges = torch.randn(1 + GAP_REACH), torch.randn(GAP_REACH, GAP_REACH)
    has_gap, *words = logits.sigmoid().tolist()
    chances = [has_gap if gaps else 1 - has_gap]
    if gaps and same_ends:
        first, last = inner.index(True), gaps.bit_length() - 1
        chances.append(float(edges[first, last].exp() / edges.exp().sum()))
        chances += [words[i] if inner[i] else 1 - words[i] for i in range(first + 1, last)]
    layer = with_ends(left, right + (not same_ends), logits, edges)
    gold = Gold.of([[(1, left, right)]], CPU, gaps=[[gaps]])
    loss = fragment_loss(layer, torch.zeros(1, 1, dtype=torch.long), gold)
    assert float(loss) == pytest.approx(-sum(map(math.log, chances)), rel=1e-4)
    expected = math.prod(chances) if same_ends or not gaps else 0
    assert float(fragment_agreement(layer, gold)) == pytest.approx(expected, rel=1e-3, abs=0)


@given(SHAPES)
def test_sure_logits_decode_to_their_words(shape):
    left, right, gaps = describe(*shape)
    ends = torch.tensor([[left]]), torch.tensor([[right]])
    assert int(read_gaps(sure_of(*shape), *ends)[0]) == gaps
    kept = [word for first, last in word_runs(left, right, gaps) for word in range(first, last + 1)]
    assert kept == [left, *(left + 1 + i for i, gap in enumerate(shape[1]) if not gap), right]


def test_the_matching_tells_apart_mentions_that_differ_only_in_gaps():
    inners = [[True, False, True], [False, True, True], [True] * 3, [False] * 3]
    queries = [sure_of(0, inner)[:5] for inner in inners]
    layer = SetPrediction(*(torch.cat(logits, dim=1) for logits in zip(*queries, strict=True)))
    gaps = [describe(0, inners[i])[2] for i in (2, 0, 3, 1)]
    gold = Gold.of([[(1, 0, 4)] * 4], CPU, gaps=[gaps])
    (matches,) = match([Comparison.of([layer], torch.ones(1, 4, dtype=torch.bool), gold)])
    assert matches.tolist() == [[[1, 3, 0, 2]]]


def test_a_query_has_the_same_gaps_alone_as_beside_longer_ones():
    torch.manual_seed(0)
    head, queries, tokens = FragmentHead(8), torch.randn(1, 30, 8), torch.randn(1, 12, 8)
    torch.nn.init.zeros_(head.has_gap.bias)
    layer = SetPrediction(*(torch.randn(1, 30, size) for size in (2, 4, 12)))
    left, right = layer.left_logits.argmax(-1), layer.right_logits.argmax(-1)

    def read(some):
        part = head(queries[:, some], tokens, SetPrediction(*(x[:, some] for x in layer[:3])))
        return read_gaps(part, left[:, some], right[:, some])

    gaps, sureness = read(slice(None))
    alone = [torch.cat(x, dim=1) for x in zip(*(read([i]) for i in range(30)), strict=True)]
    assert gaps.any() and not (gaps >> (right - left - 1).clamp(min=0)).any()
    assert gaps.equal(alone[0]) and torch.allclose(sureness, alone[1], atol=1e-6)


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
