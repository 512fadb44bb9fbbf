import json

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span, SpanGroup
from spacy.vocab import Vocab

from spacy_pnrnet import find_parents, mentions
from spacy_pnrnet.data.annotations.coverage import Coverage
from spacy_pnrnet.data.annotations.mentions import Mention
from spacy_pnrnet.data.annotations.nesting import find_depths
from spacy_pnrnet.data.annotations.span_groups import (
    get_coverage,
    gold_mentions,
    set_coverage,
    set_mentions,
)

from .helpers import NOTES, TEXTS, gold_doc

extents = st.tuples(st.integers(0, 9), st.integers(1, 6))


def test_spans_of_a_doc(trained):
    doc = trained(TEXTS[0])
    assert find_parents(doc.spans["sc"]) == [None, 0, 1]


@given(st.lists(extents.map(lambda e: Mention.at(e[0], sum(e), "X")), max_size=12))
def test_the_parent_is_the_smallest_longer_container(spans):
    parents, depths = find_parents(spans), find_depths(spans)
    for span, parent, depth in zip(spans, parents, depths, strict=True):
        containers = [s for s in spans if s.start <= span.start and span.end <= s.end and s != span]
        best = min(containers, key=lambda s: (s.end - s.start, s.start), default=None)
        assert best == (None if parent is None else spans[parent])
        assert depth == (1 if parent is None else depths[parent] + 1)


TWINS = [
    Mention(((3, 8), (18, 27)), "Condition", {"Assertion": "Negated"}, 0.5),
    Mention(((3, 11), (23, 27)), "Condition", {"Old": True}, 0.25),
    Mention.at(12, 27, "Condition", score=0.75),
]


def twins():
    doc = spacy.blank("en")("No upper or lower limb pain.")
    set_mentions(doc, TWINS)
    return doc


def test_mentions_of_one_extent_and_label_keep_their_own_details_through_a_docbin():
    doc = twins()
    (loaded,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(doc.vocab)
    assert mentions(doc) == mentions(loaded) == mentions(doc.copy()) == TWINS
    assert [span.text for span in doc.spans["sc"]][:2] == ["upper or lower limb pain"] * 2
    assert mentions(doc)[0].text == "upper limb pain"


@given(st.permutations(range(3)), st.integers(0, 3), st.booleans())
def test_each_span_keeps_its_score_whatever_a_later_component_does(order, size, keeps_attrs):
    doc = spacy.blank("xx")("a b c d")
    written = [Mention.at(2 * i, 2 * i + 1, "X", score=i / 4) for i in range(3)]
    set_mentions(doc, written)
    spans = [Span(doc, 3, 4, "X"), *(doc.spans["sc"][i] for i in order[:size])]
    attrs = doc.spans["sc"].attrs if keeps_attrs else {}
    doc.spans["sc"] = SpanGroup(doc, spans=spans, attrs=attrs)
    assert mentions(doc) == [Mention.at(6, 7, "X"), *(written[i] for i in order[:size])]


def test_a_plain_group_and_spancats_scores():
    doc = spacy.blank("xx")("a b")
    assert mentions(doc) == []
    doc.spans["sc"] = [Span(doc, 0, 1, "X")]
    assert mentions(doc) == [Mention.at(0, 1, "X")]
    doc.spans["sc"].attrs["scores"] = [0.5]
    assert mentions(doc)[0].score == 0.5
    doc.spans["sc"].append(Span(doc, 1, 2, "X"))
    assert [mention.score for mention in mentions(doc)] == [None, None]


@pytest.mark.parametrize("is_plain", [True, False], ids=["plain group", "ours"])
def test_partial_gold_stays_partial_when_its_group_is_filtered(english, is_plain):
    doc = english("Ana met Bo")
    if is_plain:
        doc.spans["sc"] = [doc.char_span(0, 3, "PER"), doc.char_span(8, 10, "PER")]
    else:
        set_mentions(doc, [Mention.at(0, 3, "PER"), Mention.at(8, 10, "PER")], dropped=())
    set_coverage(doc, ["PER"], partial=True)
    doc.spans["sc"] = [doc.spans["sc"][0]]
    assert get_coverage(doc) == Coverage(labels=frozenset({"PER"}), partial=True)
    set_coverage(doc)
    doc.spans["sc"] = []
    assert get_coverage(doc) == Coverage()


def test_an_identifier_is_on_the_span_and_follows_a_correction(english):
    doc = english("Ana saw Lima")
    linked = Mention.at(8, 12, "GPE", kb_id="Q1", kb_name="Lima", kb_score=0.5)
    set_mentions(doc, [linked], dropped=[Mention.at(0, 2, "PER", kb_id="Q2")])
    (doc,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(Vocab())
    assert doc.spans["sc"][0].kb_id_ == "Q1"
    links = [(m.kb_id, m.kb_name, m.kb_score) for m in gold_mentions(doc)]
    assert links == [("Q1", "Lima", 0.5), ("Q2", None, None)]
    doc.spans["sc"] = [doc.char_span(8, 12, "GPE", "Q3")]
    assert [(m.kb_id, m.kb_name) for m in mentions(doc)] == [("Q3", None)]


def test_joined_docs_keep_their_gaps_attributes_and_scores(clinical, recwarn):
    docs = list(clinical.pipe([*NOTES, "", *NOTES]))
    joined = Doc.from_docs([Doc.from_docs(docs[:3]), *docs[3:]])
    expected = [(m.text, m.attributes, m.score) for doc in docs for m in mentions(doc)]
    assert [(m.text, m.attributes, m.score) for m in mentions(joined)] == expected
    assert expected[0][:2] == ("upper limb pain", {"Assertion": "Negated"}) and not recwarn


def test_gold_that_is_joined_with_partial_gold_is_partial(english):
    docs = [gold_doc(english, text, gold) for text, gold in NOTES.items()]
    set_coverage(docs[1], ["Condition"], partial=True, rejected=[Mention.at(0, 3, "Drug")])
    joined = Doc.from_docs(docs)
    (wrong,) = (coverage := get_coverage(joined)).rejected
    assert coverage.partial and wrong.text_in(joined.text) == "She"
    joined.spans["sc"] = list(joined.spans["sc"])[:-1]
    (saved,) = DocBin(docs=[joined], store_user_data=True).get_docs(Vocab())
    assert mentions(saved) == mentions(joined) and get_coverage(saved) == coverage


def test_spacys_own_json_holds_them_if_it_is_asked_to(clinical):
    doc = clinical(next(iter(NOTES)))
    written = json.loads(json.dumps(doc.to_json(underscore=["pnrnet_sc"])))
    assert mentions(Doc(doc.vocab).from_json(written)) == mentions(doc)
