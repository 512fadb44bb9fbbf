"""Gold that says what it covers, in the losses and the scorer."""

import pytest
import spacy
from spacy.tokens import DocBin

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.span_groups import get_coverage

from ..helpers import GOLD, MARKED, TEXTS, fit, found, initialized, make_example, make_examples

LABELS = ["PER", "ORG", "GPE", "FAC"]


def keeping(nlp, marked, wanted):
    example = make_example(nlp, marked)
    example.reference.spans["sc"] = list(filter(wanted, example.reference.spans["sc"]))
    return example


def one_label_each(nlp, *, recorded):
    examples = []
    for label in LABELS:
        for marked in MARKED[:3]:
            examples.append(keeping(nlp, marked, lambda span, own=label: span.label_ == own))
            if recorded:
                pnr.set_coverage(examples[-1].reference, [label])
    return examples


@pytest.mark.parametrize("form", [{}, {"decoder_depth": 0, "pyramid_depth": 16}])
def test_sources_of_one_label_each_teach_all_of_them(form):
    nlp = initialized(form, threshold=0.4)
    fit(nlp, one_label_each(nlp, recorded=True), steps=70)
    # A span with two labels shares its probability between them, so that text is left out.
    assert [found(nlp(text)) for text in TEXTS[:3]] == GOLD[:3]


def test_without_the_record_they_teach_that_the_others_are_absent():
    nlp = initialized(threshold=0.4)
    fit(nlp, one_label_each(nlp, recorded=False), steps=70)
    assert sum(len(found(nlp(text))) for text in TEXTS[:3]) < sum(map(len, GOLD[:3])) / 2


def loss(nlp, example):
    return nlp.update([example], sgd=False)["pnrnet"]


def test_a_right_answer_costs_only_where_the_gold_denies_it(trained_path):
    nlp = spacy.load(trained_path)

    def cost(**coverage):
        example = keeping(nlp, MARKED[1], lambda span: span.label_ == "PER")
        if coverage:
            pnr.set_coverage(example.reference, **coverage)
        return loss(nlp, example)

    lima = [pnr.Mention.at(*span) for span in GOLD[1] if span[2] == "GPE"]
    assert cost(labels=LABELS) == pytest.approx(cost())
    assert cost(labels=["PER"]) < cost() / 4
    assert cost(partial=True) < cost() / 2
    assert cost(partial=True, rejected=lima) > 2 * cost(partial=True)


def test_a_rejected_span_is_unlearned(trained_path):
    nlp = spacy.load(trained_path)
    example = keeping(nlp, MARKED[1], lambda span: span.label_ == "PER")
    (lima,) = (span for span in GOLD[1] if span[2] == "GPE")
    pnr.set_coverage(example.reference, partial=True, rejected=[pnr.Mention.at(*lima)])
    others = make_examples(nlp)
    fit(nlp, [example, others[0], *others[2:]], steps=25, rate=0.002)
    assert found(nlp(TEXTS[1])) == GOLD[1] - {lima}


def test_scores_count_only_what_was_annotated(trained):
    some = keeping(trained, MARKED[1], lambda span: span.label_ == "PER")
    partly = keeping(trained, MARKED[0], lambda span: span.label_ == "ORG")
    assert trained.evaluate([some, partly])["spans_sc_p"] == 0.5
    pnr.set_coverage(some.reference, ["PER"])
    pnr.set_coverage(partly.reference, partial=True)
    assert trained.evaluate([some, partly])["spans_sc_f"] == 1
    scores = pnr.evaluate(trained, [some.reference, partly.reference], include_trained=True)
    assert (scores["overall"]["f"], scores["overall"]["predicted"]) == (1, 2)
    assert scores["partial_documents"] == scores["documents_with_some_labels"] == 1


def test_the_record_survives_a_docbin():
    nlp = spacy.blank("en")
    doc = make_example(nlp, MARKED[1]).reference
    pnr.set_coverage(doc, ["ORG"], partial=True, rejected=[pnr.Mention.at(4, 7, "ORG")])
    (loaded,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    assert get_coverage(loaded) == get_coverage(doc)
    assert get_coverage(loaded).labels == {"PER", "GPE", "ORG"}


def test_it_needs_gold_and_a_list_of_labels():
    nlp = spacy.blank("en")
    with pytest.raises(pnr.InputError, match="no gold"):
        pnr.set_coverage(nlp("Ana"), ["PER"])
    with pytest.raises(pnr.InputError, match="takes a list"):
        pnr.set_coverage(make_example(nlp, MARKED[1]).reference, "PER")
