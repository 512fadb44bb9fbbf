"""Word scores, and the mentions that they add."""

from itertools import product

import numpy
import pytest
import spacy
import torch

from spacy_pnrnet.model.outputs.predictions import ScoredSpan
from spacy_pnrnet.pipeline.recognizer.hiding import RedactionPlan, ScoredDoc

from ..helpers import TEXTS


def test_a_words_score_is_the_sum_over_the_spans_that_cover_it(trained):
    pipe, doc = trained.get_pipe("pnrnet"), trained.make_doc(" ".join(TEXTS))
    expected = numpy.zeros((len(doc), len(pipe.labels)))
    for output in pipe.model.predict([doc]).outputs:
        last = output.layers[-1]
        for row, (start, _, reach) in enumerate(output.batch.windows):
            short, long = numpy.zeros((2, reach, len(pipe.labels)))
            for level, first in output.span_mask[row].nonzero().tolist():
                logits = output.span_logits[row, level, first]
                short[first : first + level + 1] += logits.softmax(0)[1:].numpy()
            queries = output.query_mask[row].nonzero()[:, 0].tolist()
            for query, word in product(queries, range(reach)):
                classes, left, right = (each[row, query].softmax(0) for each in last[:3])
                long[word] += (classes[1:] * left[: word + 1].sum() * right[word:].sum()).numpy()
            expected[start : start + reach] += numpy.maximum(short, long)
    with torch.inference_mode():
        (scored,) = pipe.score_words([doc])
    ours = numpy.array([scored.word_scores[label] for label in pipe.labels]).T
    assert ours == pytest.approx(expected, rel=1e-3, abs=1e-9)
    # This mention is longer than the pyramid, which covers only its first words.
    assert scored.word_scores["FAC"][[t.text for t in doc].index("north")] > 0.5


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
    found = cover("Ana Ruiz and Ana and Ana Ruiz", [(0, 2, "PER")], {}, repeats)
    assert found == [("Ana Ruiz", "PER")] * (1 + repeats)
