"""Matching a term list, and the questions about one."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import srsly

import spacy_pnrnet as pnr
from spacy_pnrnet import InputError
from spacy_pnrnet.lexicon.matching import Term, TermMatcher, term_key
from spacy_pnrnet.lexicon.term_lists.checks import check_terms

from ..helpers import make_example

DOSE = Term("Dose", [{"LIKE_NUM": True}, {"LOWER": {"IN": ["mg", "ml"]}}])


def match(nlp, terms, text, lang="en", **settings):
    matcher = TermMatcher([Term(*term) for term in terms], lang)
    vars(matcher).update(settings)
    return [mention.text_in(text) for mention in matcher(nlp(text))]


@pytest.mark.parametrize(
    ("term", "same", "others"),
    [
        ("Aspirin", ["ASPIRIN", "aspirins"], ["aspiring"]),
        ("ALL", ["ALL"], ["all", "All"]),
        ("CT", ["CTs"], ["cts"]),
        ("aid", ["aids", "AID"], ["AIDS"]),
        ("nerve cells", ["nerve cell", "nerve\ncells", "nerve-cell"], ["nerve\n\ncell"]),
        ("artery", ["arteries"], ["arterial"]),
        ("toxicity", ["toxicities"], ["toxic"]),
        ("Bell's palsy", ["Bell\u2019s palsy"], ["Bell palsy"]),
        ("B-cell", ["B\u2010cell", "B\u2013cells", "B cell", "B - cell"], ["B- cell"]),
        ("Ménière", ["Me\u0301nie\u0300re"], ["Meniere"]),
    ],
)
def test_which_spellings_are_the_term(nlp, term, same, others):
    assert match(nlp, [("X", term)], " ; ".join([*others, *same])) == same


def test_inflection_is_that_of_the_language(nlp):
    assert match(nlp, [("X", "Zelle"), ("X", "Arzt")], "Zellen , Ärzte", "de") == [
        "Zellen",
        "Ärzte",
    ]
    assert match(nlp, [("X", "lesión")], "lesiones , lesionadas", "es") == ["lesiones"]
    assert match(nlp, [("X", "cell")], "cells , Cell", "xx") == ["Cell"]


def test_the_longest_wins_within_a_label_unless_that_nests(nlp):
    terms = [("A", "optic nerve"), ("A", "optic"), ("B", "nerve"), ("A", "an optic")]
    assert match(nlp, terms, "an optic nerve") == ["optic nerve", "nerve"]
    assert match(nlp, terms, "optic nerve", nested_labels={"A"}) == [
        "optic nerve",
        "optic",
        "nerve",
    ]
    assert match(nlp, terms, "optic nerve", nests=False) == ["optic nerve"]


def test_a_match_has_the_id_of_its_closest_term(nlp):
    terms = [("X", "lung", "1", "lobe"), ("X", "lung", "2", "lung"), ("X", "lungs", "3", "pair")]
    found = TermMatcher(Term(*term) for term in terms)(nlp("lung , lungs"))
    assert [(m.kb_id, m.kb_name) for m in found] == [("2", "lung"), ("3", "pair")]


def test_a_term_is_excluded_in_all_forms_or_in_one(nlp):
    terms, key = [("X", "disease")], TermMatcher([]).key
    assert match(nlp, terms, "disease , diseases", excluded={("X", key("Diseases"))}) == []
    one = {("X", term_key("Diseases"))}
    assert match(nlp, terms, "disease , diseases", excluded=one) == ["disease"]


def test_token_patterns_say_what_they_lack(nlp):
    with pytest.raises(InputError, match="only what the tokenizer gives"):
        match(nlp, [("Thing", [{"POS": "NOUN"}])], "Take it.")


def test_matches_are_listed_never_cross_and_leave_no_free_term_out(nlp):
    for rng in map(random.Random, range(20)):
        words = ["ab", "abc", "ef", "gh"]
        terms = {" ".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(6)}
        text = " ".join(rng.choices(words, k=30))
        matcher, doc = TermMatcher([Term(term, term) for term in sorted(terms)]), nlp(text)
        spans = (doc[start:end] for end in range(31) for start in range(end))
        every = {(s.start_char, s.end_char) for s in spans if s.text in terms}
        assert {hit[:2] for hit in matcher.hits(doc, matcher.folding.cut(text))} == every
        found = matcher(doc)
        assert found and all(mention.text_in(text) == mention.label for mention in found)
        assert not any(a.start < b.start < a.end < b.end for a in found for b in found)
        assert all(any(m.start < end and start < m.end for m in found) for start, end in every)


def saved_component(terms, excluded=()):
    nlp = spacy.blank("en")
    nlp.add_pipe("pnrnet_terms").from_bytes(srsly.msgpack_dumps([terms, excluded, True]))
    return nlp


def test_a_saved_component_matches_as_it_did():
    terms = [["A", "optic nerve"], ["A", "optic"], ["A", "nerve"], ["A", "T-cell"], ["A", "eyes"]]
    nlp = saved_component(terms, [["A", "eyes"]])
    found = pnr.mentions(nlp("Optic nerve, nerves, T cell, T-cell, eyes"))
    assert [mention.text for mention in found] == ["Optic nerve", "Optic", "T-cell"]


def test_matching_keeps_nothing_of_a_text_from_one_memory_zone_to_the_next():
    nlp = saved_component([list(DOSE[:2]), ["Drug", "opium"]])
    matcher = nlp.get_pipe("pnrnet_terms").matcher
    before = len(nlp.vocab.strings), len(matcher._tokens.vocab.strings), matcher.to_bytes()
    for number in range(3):
        with nlp.memory_zone():
            doc = nlp(f"word{number} 2{number} MG of opium")
            assert [span.label_ for span in doc.spans["sc"]] == ["Dose", "Drug"]
    assert before[1:] == (len(matcher._tokens.vocab.strings), matcher.to_bytes())
    assert len(nlp.vocab.strings) == before[0]


def test_threads_share_a_matcher(nlp):
    matcher = pickle.loads(pickle.dumps(TermMatcher([DOSE, Term("Drug", "opiate")])))
    docs = [nlp("5 ml of opiates . " * count) for count in range(24)]
    with ThreadPoolExecutor(8) as pool:
        assert [len(found) for found in pool.map(matcher, docs)] == list(range(0, 48, 2))


def test_a_label_that_the_gold_lacks_is_asked_about_until_it_is_named():
    matcher = TermMatcher([Term("pills", "opium")])
    with pytest.raises(InputError, match=r"pills \(such as 'opium'\).*--terms Drug=FILE"):
        check_terms(matcher, {"Drug": 3}, [])
    check_terms(matcher, {"Drug": 3}, [], named={"pills"})
    check_terms(matcher, {"Drug": 3}, [], chosen=["pills=pills"])
    check_terms(matcher, {}, [])
    with pytest.raises(InputError, match="only in case"):
        check_terms(matcher, {"Pills": 3}, [])


def test_a_list_that_matches_almost_nothing_is_asked_about(nlp):
    docs = [make_example(nlp, "[DRUG opium] eases [ILL gout] " * 200).reference]
    gold, good, bad = {"DRUG": 200, "ILL": 200}, Term("DRUG", "opium"), Term("ILL", "gout;12")
    check_terms(TermMatcher([good]), gold, docs)
    for terms, sample in ([good, bad], docs), ([bad], [nlp(docs[0].text)]):
        with pytest.raises(InputError, match=r"almost nothing.*'gout;12'.*--labels ILL=ILL"):
            check_terms(TermMatcher(terms), gold, sample)
        check_terms(TermMatcher(terms), gold, sample, chosen=["ILL=ILL"])
