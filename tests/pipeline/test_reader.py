import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin, Span
from spacy.training import Example

from spacy_pnrnet import InputError
from spacy_pnrnet.pipeline.reader import create_piece_corpus, cut_for_training

from ..helpers import MARKED, TEXTS, add_pnrnet, found, make_example, piecewise, transformer

NLP = spacy.blank("en")


def cut_example(example, piece_words):
    return list(cut_for_training(NLP, [example], piece_words))


def test_pieces_keep_their_spans_and_their_key():
    pieces = cut_example(make_example(NLP, "\n".join(MARKED[:3] + MARKED[4:])), 8)
    assert [piece.predicted.text.strip() for piece in pieces] == TEXTS[:3] + TEXTS[4:]
    assert [len(piece.reference.spans["sc"]) for piece in pieces] == [3, 3, 2, 0]


@pytest.mark.parametrize(("form", "sizes"), [("anchored", [8]), ("paper", [3, 3, 2])])
def test_the_papers_form_is_batched_by_sentence(tmp_path, form, sizes):
    nlp = spacy.blank("en")
    add_pnrnet(nlp, {"form": form})
    doc = make_example(nlp, " ".join(MARKED[:3])).reference
    DocBin(docs=[doc]).to_disk(tmp_path / "train.spacy")
    pieces = create_piece_corpus(tmp_path / "train.spacy")(nlp)
    assert [len(piece.reference.spans["sc"]) for piece in pieces] == sizes


def test_filled_pieces_are_cut_where_the_encoder_cuts(tiny_bert):
    nlp = spacy.blank("en")
    add_pnrnet(nlp, {"tok2vec": piecewise(transformer(tiny_bert), piece_words=0)})
    example = make_example(nlp, " ".join([MARKED[1]] * 8))
    assert [len(piece) for piece in cut_for_training(nlp, [example], 0)] == [32, 32]
    with pytest.raises(InputError, match="needs a transformer"):
        cut_example(example, 0)


def test_an_unannotated_doc_stays_unannotated():
    text = " ".join(TEXTS)
    pieces = cut_example(Example(NLP.make_doc(text), NLP.make_doc(text)), 8)
    assert len(pieces) > 1 and not any(piece.reference.spans for piece in pieces)


@given(st.lists(st.sampled_from(["a ", "bc ", ". ", "\n", "d-e "]), max_size=80), st.data())
def test_no_text_or_gold_is_lost(parts, data):
    reference = NLP.make_doc("".join(parts))
    edges = st.integers(0, len(reference))
    extents = data.draw(st.lists(st.tuples(edges, edges).map(sorted), max_size=3))
    reference.spans["sc"] = [Span(reference, a, b, "X") for a, b in extents if a < b]
    text, spans = "", set()
    for piece in cut_example(Example(NLP.make_doc(reference.text), reference), 6):
        assert piece.predicted.text == piece.reference.text
        spans |= {(len(text) + a, len(text) + b, label) for a, b, label in found(piece.reference)}
        text += piece.reference.text
    assert (text, spans) == (reference.text, found(reference))
