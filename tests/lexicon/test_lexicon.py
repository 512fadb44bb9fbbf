"""A list and the gold's strings together."""

import pickle

import pytest

from spacy_pnrnet.data.annotations.mentions import Mention
from spacy_pnrnet.data.annotations.span_groups import set_mentions
from spacy_pnrnet.lexicon.folding import Folding
from spacy_pnrnet.lexicon.lexicon import Lexicon, Match
from spacy_pnrnet.lexicon.matching import Term, TermMatcher

from ..helpers import make_example

TEXT = "rods in optic nerves"


def gold(nlp, *marked):
    return [make_example(nlp, each).reference for each in marked]


def looked_up(lexicon, doc, **options):
    return [(m.text_in(doc.text), m.label, m.kb_id) for m in lexicon.look_up(doc, **options)]


@pytest.fixture
def lexicon(nlp):
    terms = [Term("PART", "optic nerve", "P:1"), Term("PART", "nerve"), Term("PART", "rod", "P:2")]
    lexicon = Lexicon(TermMatcher(terms), "en")
    lexicon.add_gold(gold(nlp, "a [CELL rod] or [CELL rods]", "one [TOOL rod] , [TOOL pin]"))
    return lexicon


def test_find_gives_every_match_with_its_source(lexicon, nlp):
    assert lexicon.find(nlp(TEXT)) == [
        Match(0, 4, "CELL", is_gold=True, is_inner=False),
        Match(0, 4, "PART", is_gold=False, is_inner=False),
        Match(0, 4, "TOOL", is_gold=True, is_inner=False),
        Match(8, 20, "PART", is_gold=False, is_inner=False),
        Match(14, 20, "PART", is_gold=False, is_inner=True),
    ]


def test_look_up_takes_the_longest_match_and_the_commonest_label(lexicon, nlp):
    assert looked_up(lexicon, nlp(TEXT)) == [
        ("rods", "CELL", None),
        ("optic nerves", "PART", "P:1"),
    ]


def test_look_up_takes_the_commonest_id_of_the_gold_over_the_list(nlp):
    doc, lexicon = nlp("rod rod rod"), Lexicon(TermMatcher([Term("X", "rod", "listed")]))
    set_mentions(
        doc, [Mention.at(i, i + 3, "X", kb_id=k) for i, k in [(0, "a"), (4, "b"), (8, "b")]]
    )
    lexicon.add_gold([doc])
    assert looked_up(lexicon, nlp("rod")) == [("rod", "X", "b")]


def test_a_document_can_be_read_without_what_it_alone_gave(lexicon, nlp):
    own = nlp("one rod , pin")
    assert looked_up(lexicon, own) == [("rod", "CELL", None), ("pin", "TOOL", None)]
    assert looked_up(lexicon, own, leave_out_own=True) == [("rod", "CELL", None)]
    assert {match.label for match in lexicon.find(own, leave_out_own=True)} == {"CELL", "PART"}


@pytest.mark.parametrize(("outer", "count"), [("[PER [PER her] aunt]", 2), ("[PER her aunt]", 1)])
def test_look_up_nests_a_label_in_itself_if_the_gold_does(nlp, outer, count):
    lexicon = Lexicon()
    lexicon.add_gold(gold(nlp, "see [PER her]", outer))
    assert len(pickle.loads(pickle.dumps(lexicon)).look_up(nlp("her aunt"))) == count


def test_loading_folds_nothing_unless_the_stemmer_has_changed(lexicon, nlp, monkeypatch):
    saved, expected, folded = lexicon.to_bytes(), lexicon.find(nlp(TEXT)), []
    key = Folding.key
    monkeypatch.setattr(Folding, "key", lambda self, text: folded.append(text) or key(self, text))
    assert Lexicon().from_bytes(saved).find(nlp(TEXT)) == expected and not folded
    monkeypatch.setattr(Folding, "version", "another")
    assert Lexicon().from_bytes(saved).find(nlp(TEXT)) == expected and folded


def test_terms_can_be_added_to_a_saved_one(lexicon, nlp):
    for each in pickle.loads(pickle.dumps(lexicon)), Lexicon():
        each.add_terms([Term("DRUG", "opiate", "D:1")])
        assert looked_up(each, nlp("opiates")) == [("opiates", "DRUG", "D:1")]
        assert "DRUG" in each.labels
