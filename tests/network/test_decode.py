import pytest
import torch

from spacy_pnrnet.network.decode import decode
from spacy_pnrnet.network.types import NetworkOutput, SetPrediction, Window, WindowBatch

FIRST, SECOND, THIRD = [1, 0, 0], [0, 1, 0], [0, 0, 1]


def decoded(*queries, threshold=0.0, max_length=3, real=None):
    """Each query is its class, left and right probabilities, in a window that starts at 10."""
    layer = SetPrediction(
        *(torch.tensor([part]).float().log() for part in zip(*queries, strict=True))
    )
    batch = WindowBatch.of([Window(10, 3, 3)], torch.device("cpu"))
    mask = torch.tensor([real or [True] * len(queries)])
    output = NetworkOutput(batch, None, None, mask, None, [layer])
    columns = decode([(output, layer)], max_length=max_length)
    columns = columns.select(columns.scores >= threshold)
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    assert len({row[:3] for row in rows}) == len(rows)
    return {row[:3]: pytest.approx(row[4]) for row in rows}


def test_the_score_is_the_product_of_three_probabilities():
    query = ([0.5, 0.1, 0.4], [0.2, 0.8, 0], [0, 0.25, 0.75])
    assert decoded(query) == {(2, 11, 12): 0.4 * 0.8 * 0.75}
    assert decoded(query, threshold=0.25) == {}


def test_the_right_end_is_never_before_the_left_or_too_far_after():
    assert decoded((SECOND, SECOND, [0.7, 0.1, 0.2])) == {(1, 11, 12): 0.2}
    assert decoded((SECOND, FIRST, [0.1, 0.2, 0.7]), max_length=2) == {(1, 10, 11): 0.2}


def test_queries_that_agree_add_up_to_one_at_most():
    unsure, sure = ([0.7, 0.3, 0], FIRST, THIRD), (SECOND, FIRST, THIRD)
    assert decoded(unsure, unsure, threshold=0.5) == {(1, 10, 12): 0.6}
    assert decoded(unsure, sure) == {(1, 10, 12): 1.0}
    assert decoded(unsure, sure, real=[True, False]) == {(1, 10, 12): 0.3}


def test_two_labels_on_one_span_keep_their_own_scores():
    queries = ([0.1, 0.9, 0], FIRST, FIRST), ([0.4, 0, 0.6], FIRST, FIRST)
    assert decoded(*queries) == {(1, 10, 10): 0.9, (2, 10, 10): 0.6}
