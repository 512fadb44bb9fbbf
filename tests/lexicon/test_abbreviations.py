"""Abbreviations that a text defines, in the component and in term matching."""

import pytest
from spacy.util import filter_spans

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.mentions import Mention
from spacy_pnrnet.data.annotations.span_groups import get_coverage, set_mentions
from spacy_pnrnet.lexicon.matching import Term, TermMatcher
from spacy_pnrnet.pipeline.abbreviations import AbbreviationFollower

from ..helpers import found, make_example, parse

follow = AbbreviationFollower("sc")
RIGHT = [
    "Costs fell in small markets with high rents ([PER Smith], 1980). [PER Smith] left.",
    "[ORG Our sales lead office] ([GPE Oslo], [GPE Bergen]). [GPE Oslo] grew.",
    "[ORG Our sales office] ([GPE Oslo]) shut.",
    "The [ORG University of [GPE Lima]] ([ORG UofL]) hires. [ORG UofL] pays.",
    "The University of [GPE Lima] ([ORG UofL]) hires.",
    "[PER The king of the [GPE United Kingdom]] ([GPE UK]) spoke. The [GPE UK] agreed.",
    "[PER The king of the United Kingdom] ([GPE UK]) spoke.",
    "Bank [GPE Austria] ([ORG BA]) lends.",
    "The duration of [ILL catatonia] (DC) fell.",
    "Inner nuclear [CELL layer] ([PART INL]) cells.",
    "Nerve growth factor ([GENE NGF]) rose, and [GENE NGF] fell.",
]


def tagged(nlp, marked):
    doc = make_example(nlp, marked).reference
    doc.ents = filter_spans(doc.spans["sc"])
    return doc


@pytest.mark.parametrize("marked", RIGHT)
def test_right_mentions_stay(nlp, marked):
    text, spans = parse(marked)
    assert found(follow(tagged(nlp, marked))) == spans
    matcher = TermMatcher([Term(label, text[start:end]) for start, end, label in spans])
    assert {(m.start, m.end, m.label) for m in matcher(nlp(text))} == spans


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[ILL Low mood] (LM) , [DRUG LM] , LMS", "[ILL Low mood] ([ILL LM]) , [ILL LM] , LMS"),
        ("[ILL Low mood] (LM; n = 3)", "[ILL Low mood] ([ILL LM]; n = 3)"),
        ("WHO ([ORG World Health Office]) WHO", "[ORG WHO] ([ORG World Health Office]) [ORG WHO]"),
        ("[ORG Bank of [GPE Peru]] (BoP)", "[ORG Bank of [GPE Peru]] ([ORG BoP])"),
        ("[ORG Union of [GPE Utah]] (UU)", "[ORG Union of [GPE Utah]] ([ORG UU])"),
        ("[DRUG Beta blockers] (BBs) , BB", "[DRUG Beta blockers] ([DRUG BBs]) , [DRUG BB]"),
        ("[DRUG 5-fluorouracil] (FU)", "[DRUG 5-fluorouracil] ([DRUG FU])"),
        ("drug-induced [ILL anemia] (DIA)", "drug-induced [ILL anemia] ([ILL DIA])"),
        ("unfractionated [DRUG heparin] (UH)", "unfractionated [DRUG heparin] ([DRUG UH])"),
        ("[DRUG doxorubicin] (Dox)", "[DRUG doxorubicin] ([DRUG Dox])"),
        (
            "[ILL Chest pain] (CP) , CP . [DRUG Cisplatin] (CP) , CP",
            "[ILL Chest pain] ([ILL CP]) , [ILL CP] . [DRUG Cisplatin] ([DRUG CP]) , [DRUG CP]",
        ),
    ],
)
def test_an_abbreviation_is_what_its_long_form_is_in_spans_and_ents(nlp, before, after):
    doc, expected = follow(tagged(nlp, before)), tagged(nlp, after)
    assert found(doc) == parse(after)[1]
    assert doc.to_json()["ents"] == expected.to_json()["ents"]


@pytest.mark.parametrize(("score", "label"), [(0.4, "ILL"), (0.8, "DRUG")])
def test_a_head_overrules_only_a_less_likely_label(nlp, score, label):
    doc = nlp("acute stroke (AS)")
    head, short = Mention.at(6, 12, "ILL", score=0.6), Mention.at(14, 16, "DRUG", score=score)
    set_mentions(doc, [head, short])
    assert found(follow(doc)) == {(6, 12, "ILL"), (14, 16, label)}


def test_ents_that_are_not_a_view_of_the_spans_are_left_alone(nlp):
    doc = make_example(nlp, "[ILL Low mood] (LM) in May").reference
    doc.ents = [doc.char_span(17, 20, "DATE")]
    assert len(follow(doc).spans["sc"]) == 2 and [ent.text for ent in doc.ents] == ["May"]
    assert "sc" not in follow(nlp("Low mood (LM)")).spans


def test_the_id_goes_everywhere_the_attributes_into_the_bracket_and_the_rest_stays(nlp):
    doc = nlp("No low mood (LM). LM came. Old LM.")
    long = Mention.at(3, 11, "ILL", attributes={"Negated": True}, score=0.5, kb_id="D:1")
    set_mentions(doc, [long, Mention.at(31, 33, "ILL", attributes={"Past": True}, score=0.25)])
    pnr.set_coverage(doc, partial=True)
    group = doc.spans["sc"]
    span = group[0]
    span.id_ = "row 1"
    group[0], group.attrs["note"] = span, "kept"
    assert [(m.attribute_values, m.score, m.kb_id) for m in pnr.mentions(follow(doc))] == [
        (["Negated"], 0.5, "D:1"),
        (["Negated"], 0.5, "D:1"),
        ([], 0.5, "D:1"),
        (["Past"], 0.25, "D:1"),
    ]
    group = doc.spans["sc"]
    assert get_coverage(doc).partial and (group.attrs["note"], group[0].id_) == ("kept", "row 1")
