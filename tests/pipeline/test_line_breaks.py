import textwrap
from random import Random

import numpy
import pytest
import spacy
from spacy.training import Example

import spacy_pnrnet as pnr
from spacy_pnrnet.evaluation.threshold import lowered_threshold
from spacy_pnrnet.model.inputs.line_breaks import find_line_edges, is_hard_wrapped
from spacy_pnrnet.model.inputs.whole_doc import carry_to_variant
from spacy_pnrnet.model.windows import Words
from spacy_pnrnet.pipeline.reader import cut_for_training

from ..helpers import fit_notes, mention_in

WORDS = ["renal", "pain", "acute", "fever", "chest", "heart"]
PROSE = "acute chest pain with fever and renal pain in the heart after acute renal fever " * 3


def lists(joint):
    """Items of one to three words, of which only the joint shows the ends."""
    rng, notes = Random(0), {}
    for _ in range(14):
        items = [" ".join(rng.sample(WORDS, rng.randint(1, 3))) for _ in range(5)]
        text = joint.join(items)
        starts = [len(joint.join([*items[:place], ""])) for place in range(5)]
        pairs = zip(starts, items, strict=True)
        notes[text] = [pnr.Mention.at(start, start + len(item), "A") for start, item in pairs]
    return notes


def uses_breaks(notes):
    return "line_breaks" in fit_notes(notes, steps=0).get_pipe("pnrnet").cfg


@pytest.fixture(scope="module")
def by_lines(tmp_path_factory):
    fit_notes(lists("\n"), steps=60).to_disk(folder := tmp_path_factory.mktemp("lines"))
    return spacy.load(folder)


@pytest.mark.parametrize("joint", ["\n", "\r\n", " \n\n"])
def test_the_same_words_are_tagged_by_their_lines(by_lines, joint):
    for items in (["acute renal", "pain", "chest fever"], ["acute", "renal pain chest", "fever"]):
        assert [m.text for m in pnr.mentions(by_lines(joint.join(items)))] == items


def test_hard_wrapped_prose_is_tagged_as_if_it_had_no_breaks(by_lines):
    with lowered_threshold(by_lines.get_pipe("pnrnet"), 0):
        wrapped, plain = (
            pnr.mentions(by_lines(text)) for text in (textwrap.fill(PROSE, 40), PROSE)
        )
    assert wrapped and wrapped == plain


def test_breaks_that_tell_nothing_are_not_used():
    assert uses_breaks(lists("\n"))
    # Sentences end there anyway.
    assert not uses_breaks({f"{text}.": gold for text, gold in lists(" and so on.\n").items()})
    # Mentions run across them.
    rng, broken = Random(0), {}
    for text, gold in lists(" ").items():
        broken["".join(rng.choice(" \n") if c == " " else c for c in text)] = gold
    assert not uses_breaks(broken)
    wrapped = (textwrap.fill(PROSE, width) for width in range(30, 60))
    assert not uses_breaks({text: [mention_in(text, "acute chest pain", "A")] for text in wrapped})


def test_wrapping_is_told_from_a_list():
    assert all(is_hard_wrapped(textwrap.fill(PROSE, width)) for width in range(40, 120))
    assert not is_hard_wrapped("No renal failure in the last six months\nConsent")
    assert not is_hard_wrapped(
        "Age over 18\nNo renal failure in the last six months\nConsent\nMale"
    )


def edges(docs):
    return numpy.concatenate([find_line_edges(doc, Words(doc).indices) for doc in docs]).tolist()


def pieces_of(doc, words):
    return [
        piece.predicted
        for piece in cut_for_training(spacy.blank("en"), [Example(doc, doc.copy())], words)
    ]


# Lines of one length look wrapped, until a much longer one shows that they are not.
EVEN_LIST = "\n".join(["no renal failure in the last six months"] * 5)


@pytest.mark.parametrize(
    ("text", "breaks"),
    [
        (f"{PROSE}.\n{EVEN_LIST}.\nThat is all we know.", 6),
        (f"{textwrap.fill(PROSE, 60)}. It is said\nto be so.", 0),
    ],
    ids=["list", "wrapped"],
)
def test_pieces_have_the_breaks_of_their_whole_doc(english, text, breaks):
    doc = english.make_doc(text)
    pieces = pieces_of(doc, 45)
    assert sum(after for _, after in edges([doc])) == breaks
    assert edges(pieces) == edges([doc]) and not doc.user_data
    assert edges(part for piece in pieces for part in pieces_of(piece, 4)) == edges([doc])

    variants = [english.make_doc(piece.text.replace("renal", "acute")) for piece in pieces]
    assert edges(variants) != edges([doc])
    for piece, variant in zip(pieces, variants, strict=True):
        carry_to_variant(piece, variant)
    assert edges(variants) == edges([doc])
