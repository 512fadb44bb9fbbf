"""From mentions to redacted text."""

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

import spacy_pnrnet as pnr
from spacy_pnrnet.deploy.redaction import hide
from spacy_pnrnet.deploy.styles import Style

from ..helpers import NOTES, TEXTS, gold_doc, make_example

at = pnr.Mention.at
MARKED = "[PER Ana] [PER Bo] met [PER the mayor of [GPE Lima]], and [ORG Ana] left [GPE Peru]."


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("label", "[PER] [PER] met [PER], and [ORG] left [GPE]."),
        ("mask", "*** ** met *****************, and *** left ****."),
        ("numbered", "[PER_1] [PER_2] met [PER_3], and [PER_1] left [GPE_1]."),
    ],
)
@pytest.mark.filterwarnings("error")
def test_styles(english, style, expected):
    assert pnr.redact(make_example(english, MARKED).reference, style) == expected


def test_crossing_mentions_merge_and_touching_ones_stay_apart():
    found = [at(0, 4, "A", score=0.9), at(3, 9, "B", score=0.1), at(9, 11, "C")]
    assert hide("abcdefghijkl", found, Style.LABEL) == "[A][C]l"


def test_a_gap_stays_visible(english):
    text, (first, _) = next(iter(NOTES.items()))
    assert pnr.redact(gold_doc(english, text, [first])) == "No [Condition] or lower [Condition]."


@given(
    st.lists(st.lists(st.integers(0, 40), min_size=2, max_size=6, unique=True), max_size=8),
    st.sampled_from(Style),
)
def test_exactly_the_characters_outside_the_mentions_remain(edges, style):
    text = "".join(chr(0x4E00 + place) for place in range(40))
    pairs = (sorted(own) for own in edges)
    found = [pnr.Mention(tuple(zip(own[::2], own[1::2], strict=False)), "X") for own in pairs]
    hidden = {c for mention in found for a, b in mention.fragments for c in text[a:b]}
    redacted = hide(text, found, style)
    assert [c for c in redacted if c in text] == [c for c in text if c not in hidden]
    assert style is not Style.MASK or len(redacted) == len(text)


def test_any_pipeline_works_and_says_that_it_promises_nothing(trained):
    ruled = spacy.blank("en")
    ruled.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "Lima"}])
    for nlp, expected in ((trained, "[PER] met [PER]"), (ruled, "Ana met the mayor of [GPE]")):
        with pytest.warns(UserWarning, match="no certified recall"):
            assert pnr.redact(nlp(TEXTS[1])) == f"{expected} today."


def test_a_doc_that_would_come_back_unredacted_is_refused(trained):
    with pytest.raises(pnr.InputError, match="Tag the text first"):
        pnr.redact(trained.make_doc(TEXTS[1]))
    with pytest.raises(pnr.InputError, match="takes a tagged Doc"):
        pnr.redact(TEXTS[1])
    (doc := trained(TEXTS[1])).set_ents([])
    with pytest.raises(pnr.InputError, match=r"'other'.*has: sc"):
        pnr.redact(doc, spans_key="other")
    with pytest.raises(pnr.InputError, match="label, mask, numbered"):
        pnr.redact(doc, "stars")
