import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet.network.matcher import UNMATCHED, Comparison, match
from spacy_pnrnet.network.types import Gold, SetPrediction, length_mask

from . import reference

MENTION = st.tuples(st.integers(1, 2), st.integers(0, 3), st.integers(0, 5))
WINDOW = st.integers(1, 5).flatmap(lambda k: st.tuples(st.just(k), st.lists(MENTION, max_size=k)))


@given(st.lists(WINDOW, min_size=1, max_size=3), st.integers(0, 1000))
def test_the_matching_is_as_cheap_as_brute_force_finds(windows, seed):
    torch.manual_seed(seed)
    counts, mentions = zip(*windows, strict=True)
    layers = [
        SetPrediction(*(2 * torch.randn(len(windows), 5, size) for size in (3, 4, 6)))
        for _ in range(2)
    ]
    gold = Gold.of(mentions, torch.device("cpu"))
    (matches,) = match([Comparison.of(layers, length_mask(torch.tensor(counts), 5), gold)])

    for layer, layer_matches in zip(layers, matches.tolist(), strict=True):
        for row, (count, expected) in enumerate(windows):
            chosen = layer_matches[row]
            assert sorted(set(chosen) - {UNMATCHED}) == list(range(len(expected)))
            assert chosen.count(UNMATCHED) == 5 - len(expected)
            predictions = [
                [logits[row, q].softmax(0) for logits in layer[:3]] for q in range(count)
            ]
            ours = [chosen.index(mention) for mention in range(len(expected))]
            best = reference.best_assignment(predictions, expected)
            assert reference.assignment_cost(predictions, expected, ours) == pytest.approx(
                reference.assignment_cost(predictions, expected, best), abs=1e-5
            )
