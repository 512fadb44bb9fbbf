"""Labellers, pseudo-labels and augmentation, without training."""

from random import Random

import pytest

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.coverage import Coverage
from spacy_pnrnet.data.annotations.span_groups import get_coverage, set_mentions
from spacy_pnrnet.lexicon.matching import Term, TermMatcher
from spacy_pnrnet.training.weak import pseudo_labels
from spacy_pnrnet.training.weak.augmentation import Augmentation
from spacy_pnrnet.training.weak.labellers import TermLabeller, leave_open
from spacy_pnrnet.training.weak.unlabelled import cut_long_texts

from ..helpers import make_example

at = pnr.Mention.at
TEXT = "Then aspirin eased the acute pain."
DRUG, ILL = at(5, 12, "DRUG"), at(23, 33, "ILL")


def marked(nlp, found, **coverage):
    set_mentions(doc := nlp.make_doc(TEXT), found, coverage=Coverage(**coverage))
    return doc


def keys(doc):
    return [mention.key for mention in pnr.mentions(doc)]


def test_a_labeller_fills_only_what_is_open_and_leaves_the_gold_untouched(english):
    gold = marked(english, [DRUG])
    terms = [Term("ILL", "acute pain"), Term("DRUG", "eased")]
    before = gold.to_bytes()
    (opened,) = leave_open([gold], [gold], "sc")
    (labelled,) = TermLabeller(TermMatcher(terms), [], "sc").label([opened], "sc")
    assert keys(labelled) == [DRUG.key, ILL.key] and get_coverage(labelled).listed == {"ILL"}
    assert gold.to_bytes() == before and keys(opened) == [DRUG.key]


def test_what_people_rejected_or_would_be_crossed_is_not_added(english):
    doc = marked(english, [at(19, 28, "ILL")], partial=True, rejected=(DRUG,))
    inside = at(23, 28, "DRUG")
    labelled = pseudo_labels.add_pseudo_labels(doc, "sc", [DRUG, ILL, inside], {"DRUG", "ILL"})
    assert keys(labelled) == [at(19, 28, "ILL").key, inside.key]


def test_a_teacher_s_answer_replaces_a_list_s_matches(english):
    listed = pseudo_labels.add_pseudo_labels(
        english.make_doc(TEXT), "sc", [DRUG], {"DRUG"}, listed=True
    )
    taught = pseudo_labels.add_pseudo_labels(listed, "sc", [], {"DRUG"})
    assert keys(listed) == [DRUG.key] and not keys(taught)
    assert (get_coverage(taught).taught, get_coverage(taught).listed) == ({"DRUG"}, set())


def test_repeats_of_a_string_share_their_scores():
    found = [at(0, 3, "A", score=0.9), at(4, 7, "A", score=0.1), at(8, 11, "A", score=0.2)]
    scores = [mention.score for mention in pseudo_labels.pool("Foo foo bar", found)]
    assert scores == pytest.approx([0.7, 0.3, 0.2])


def test_a_match_inside_a_confident_longer_mention_is_dropped():
    match, sure, unsure = (
        at(29, 33, "ILL"),
        at(23, 33, "ILL", score=0.8),
        at(23, 33, "ILL", score=0.3),
    )
    assert pseudo_labels.add_matches([sure], [match]) == [sure]
    assert pseudo_labels.add_matches([unsure], [match]) == [match]


def test_scores_are_sharpened_around_the_expected_count():
    found = [at(n, n + 1, "A", score=score) for n, score in enumerate([0.6, 0.4, 0.3, 0.05])]
    even = pseudo_labels.find_even_score(found, expected=2)
    sharpened = [mention.score for mention in pseudo_labels.sharpen(found, {"A": even})]
    assert even == 0.3 and sharpened == pytest.approx([0.925, 0.708, 0.5], abs=0.001)


def test_a_swap_moves_the_gold_with_the_words(english):
    example = make_example(english, "Then [DRUG aspirin] eased the [ILL acute pain].")
    swapping = Augmentation(0, 1, {"DRUG": ["folic acid"], "ILL": ["gout"]})
    swapped = swapping.swap(english, example, "sc", Random(0)).reference
    assert [span.text for span in swapped.spans["sc"]] == ["folic acid", "gout"]
    assert swapped.text == "Then folic acid eased the gout." and example.reference.text == TEXT


def test_a_long_text_is_cut_at_lines_and_loses_nothing():
    text = "A line of text.\n" * 3000
    parts = list(cut_long_texts([text]))
    assert "".join(parts) == text and len(parts) == 3 and all(p.endswith("\n") for p in parts)
