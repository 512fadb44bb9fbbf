"""Word scores, and the mentions that they add."""

import numpy
import pytest
import spacy
import torch
from torch.nn.functional import logsigmoid

from spacy_pnrnet.model.outputs.predictions import ScoredSpan
from spacy_pnrnet.network.types import Gold, NetworkOutput, Window, WindowBatch
from spacy_pnrnet.network.word_scores import word_loss
from spacy_pnrnet.pipeline.recognizer.hiding import RedactionPlan, ScoredDoc

from ..helpers import TEXTS


def test_a_words_score_is_the_sum_over_the_spans_that_cover_it(trained):
    pipe, doc = trained.get_pipe("pnrnet"), trained.make_doc(" ".join(TEXTS))
    expected = numpy.zeros((len(doc), len(pipe.labels)))
    for output in pipe.model.predict([doc]).outputs:
        for row, level, first in output.span_mask.nonzero().tolist():
            start = output.batch.windows[row].start + first
            chances = output.span_logits[row, level, first].softmax(0)[1:]
            expected[start : start + level + 1] += chances.numpy()
    (scored,) = pipe.score_words([doc])
    ours = numpy.array([scored.word_scores[label] for label in pipe.labels]).T
    assert ours == pytest.approx(expected, rel=1e-3, abs=1e-9)


def test_only_the_word_head_sees_the_end_of_a_mention_that_is_longer_than_the_pyramid(
    trained, redactor
):
    for nlp, is_seen in ((trained, False), (redactor, True)):
        (scored,) = nlp.get_pipe("pnrnet").score_words([nlp.make_doc(f"{TEXTS[2]} 2")])
        by_word = dict(zip(map(str, scored.doc), scored.word_scores["FAC"], strict=True))
        assert (by_word["north"] > 0.5) == is_seen and by_word["toured"] < 0.1


def test_the_word_loss_is_cross_entropy_that_forgives_partial_gold():
    logits, cpu = torch.randn(2, 3, 2, generator=torch.manual_seed(0)), torch.device("cpu")
    batch = WindowBatch.of([Window(0, 3, 5), Window(3, 2, 2)], cpu)
    gold = Gold.of([[(1, 1, 4)], [(2, 0, 0)]], cpu, missing=[[0, 0], [1, 0.5]])
    loss = word_loss(NetworkOutput(batch, *[None] * 4, [], logits), gold)
    yes, no = -logsigmoid(logits), -logsigmoid(-logits)
    first = no[0, 0, 0] + yes[0, 1:, 0].sum() + no[0, :, 1].sum()
    assert loss == pytest.approx(first + yes[1, 0, 1] + 0.5 * no[1, 1, 1])


def cover(text, spans, scores, repeats=False):
    doc = spacy.blank("xx")(text)
    spans = [ScoredSpan(a, b, label, 0.9, ((a, b),), {}) for a, b, label in spans]
    scored = ScoredDoc(doc, spans, {label: numpy.array(row) for label, row in scores.items()})
    plan = RedactionPlan(["PER", "GPE"], 0.1, repeats, 0.5, 0.9, 0.95, "")
    return [(doc[s.start : s.end].text, s.label) for s in plan.cover(scored)]


def test_labels_add_up_and_each_that_passes_alone_gets_a_mention():
    scores = {"PER": [0.04, 0, 0.2, 0, 0.06], "GPE": [0.07, 0, 0.7, 0, 0], "ORG": [0, 1, 0, 0, 1]}
    expected = [("a", "GPE"), ("b", "ORG"), ("c", "GPE"), ("c", "PER")]
    assert cover("a b c d e", [(1, 2, "ORG")], scores) == expected


def test_a_word_under_a_label_that_is_not_hidden_still_gets_one_that_is():
    assert cover("a b", [(0, 2, "ORG")], {"PER": [0, 0.2]}) == [("a b", "ORG"), ("b", "PER")]


def test_an_extra_mention_never_joins_two_entities():
    found = cover("a b c d", [(0, 1, "PER"), (1, 2, "PER")], {"GPE": [0.2] * 4})
    assert [text for text, label in found if label == "GPE"] == ["a", "b", "c d"]


@pytest.mark.parametrize("repeats", [False, True])
def test_a_repeated_string(repeats):
    found = cover("Ana Ruiz and Ana and ANA ruiz", [(0, 2, "PER")], {}, repeats)
    assert found == [("Ana Ruiz", "PER"), ("ANA ruiz", "PER")][: 1 + repeats]
