"""The network reads a lexicon's matches."""

import pickle
from random import Random
from string import ascii_lowercase

import pytest
import spacy
import torch
from spacy.training import Example

import spacy_pnrnet as pnr
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.lexicon.lexicon import Lexicon
from spacy_pnrnet.lexicon.matching import Term, TermMatcher
from spacy_pnrnet.model.inputs.layout import Layout
from spacy_pnrnet.model.inputs.match_marks import drop_matches, mark_matches, place_matches
from spacy_pnrnet.model.inputs.whole_doc import carry_to_variant, find_matches
from spacy_pnrnet.network.matches import FIRST, GOLD, INNER, INSIDE, LAST, LISTED, OUTER
from spacy_pnrnet.pipeline.reader import cut_for_training
from spacy_pnrnet.pipeline.recognizer.explanation import explain

from ..helpers import TEXTS, add_pnrnet, fit, make_example, make_examples, scored

# With no encoder, words of one shape differ only in what the lexicon says of them.
BLIND = {"tok2vec": None, "decoder_depth": 1}
NOTE = "qqqqq wwwww eeeee rrrrr ttttt yyyyy"


def lexicon_of(*terms):
    return Lexicon(TermMatcher([Term(*term.split(" ", 1)) for term in terms]))


def tagged(nlp, text=NOTE):
    return [(mention.text, mention.label) for mention in pnr.mentions(nlp(text))]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rng, texts, terms = Random(0), [], []
    for _ in range(12):
        parts = []
        for label in rng.choices(["", "", "", "", "DRUG", "GENE"], k=5):
            words = ("".join(rng.sample(ascii_lowercase, 5)) for _ in range(rng.randint(1, 2)))
            terms += [f"{label} {(phrase := ' '.join(words))}"] * bool(label)
            parts.append(f"[{terms[-1]}]" if label else phrase)
        texts.append(" ".join(parts))
    nlp = spacy.blank("en")
    nlp.tokenizer.rules = {}
    add_pnrnet(nlp, BLIND).lexicon = lexicon_of(*terms, "UNTAUGHT zzzzz")
    examples = [make_example(nlp, text) for text in texts]
    nlp.initialize(lambda: examples)
    fit(nlp, examples, steps=30).to_disk(folder := tmp_path_factory.mktemp("lexicon"))
    return folder


def test_added_terms_are_found_without_retraining_and_are_saved(saved, tmp_path):
    nlp = spacy.load(saved)
    pipe = nlp.get_pipe("pnrnet")
    assert tagged(nlp) == []
    pipe.add_terms(["wwwww eeeee"], "DRUG")
    pipe.add_terms([Term("GENE", "qqqqq")])
    (tmp_path / "more.csv").write_text("term,label\nyyyyy,GENE\n")
    pipe.add_terms(tmp_path / "more.csv")
    expected = [("qqqqq", "GENE"), ("wwwww eeeee", "DRUG"), ("yyyyy", "GENE")]
    assert tagged(nlp) == expected
    assert list(nlp(NOTE).user_data) == [("._.", "pnrnet_sc", 0, None)]
    (window,) = explain(pipe, nlp.make_doc(NOTE))
    assert [(m.text_in(NOTE), m.label) for m in window.mentions] == expected

    nlp.to_disk(tmp_path / "more")
    from_bytes = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    (host := spacy.blank("en")).add_pipe("pnrnet", source=spacy.load(tmp_path / "more"))
    for copy in (host, from_bytes, pickle.loads(pickle.dumps(nlp))):
        assert tagged(copy) == expected


def test_terms_that_could_not_be_found_are_refused(saved, trained):
    with pytest.raises(InputError, match=r"no term list.*--keep-terms"):
        trained.get_pipe("pnrnet").add_terms(["Oslo"], "GPE")
    nlp = spacy.load(saved)
    for arguments, cause in [
        ([[Term("DRUG", "qqqqq"), Term("CELL", "wwwww")]], "DRUG, GENE, and not of 'CELL'"),
        ([["qqqqq"], "UNTAUGHT"], "not of 'UNTAUGHT'"),
        ([["qqqqq"]], "has no label"),
        ([["qqqqq", " "], "DRUG"], "not blank"),
        (["qqqqq", "DRUG"], r"no such file.*\['qqqqq'\]"),
    ]:
        with pytest.raises(InputError, match=cause):
            nlp.get_pipe("pnrnet").add_terms(*arguments)
    assert tagged(nlp) == []


def test_a_lexicon_changes_nothing_in_a_base_until_it_learns(trained_path):
    nlp = spacy.load(trained_path, config={"components.pnrnet.threshold": 0.0})
    pipe, examples = nlp.get_pipe("pnrnet"), make_examples(nlp)
    network = pipe.model.shims[0].network
    for terms in (["PER Ana", "GPE Lima"], ["FAC mill", "PER Ana"]):
        before = scored(nlp(TEXTS[1].replace("Lima", "a mill")))
        pipe.lexicon = lexicon_of(*terms)
        pipe.add_labels_from(lambda: examples)
        nlp.update(examples, sgd=False)
        assert scored(nlp(TEXTS[1].replace("Lima", "a mill"))) == pytest.approx(before, abs=1e-6)
        fit(nlp, examples, steps=2)
    assert network.sizes.match_labels == ("GPE", "PER", "FAC")
    for table in (network.matches.table, network.encoder.matches.table):
        assert table.flatten(1).any(1).all()


@pytest.fixture(scope="module")
def reading():
    """An untrained pipeline with a list, and with the strings of two documents' gold."""
    nlp = spacy.blank("en")
    marked = [
        "The [A red cell] is here. So is St. Mary of the big old red barn.\n"
        "A cafe\u0301 has a [B stem] and a red cell.",
        "A [B barn] stands.",
    ]
    examples = [make_example(nlp, text) for text in marked]
    pipe = add_pnrnet(nlp, BLIND)
    pipe.lexicon = lexicon_of("A cell", "A here. So", "B the big old red barn", "A café")
    pipe.lexicon.add_gold(example.reference for example in examples)
    nlp.initialize(lambda: examples)
    return nlp, examples[0]


def marks(nlp, docs, is_train):
    shim = nlp.get_pipe("pnrnet").model.shims[0]
    layout = Layout(docs, shim.settings)
    words, spans = mark_matches(place_matches(layout, shim, is_train), layout.word_count, 2, 4)
    return torch.from_numpy(words).unflatten(2, (3, 4)), torch.from_numpy(spans)


def test_marks_say_where_what_and_whence(reading):
    nlp, _ = reading
    words, spans = marks(
        nlp, [nlp.make_doc(t) for t in (" A\n red cell", "the big old red barn")], 0
    )
    assert {tuple(place) for place in spans.nonzero().tolist()} == {
        *((1, 1, 0, mark) for mark in (OUTER, GOLD)),
        *((2, 0, 0, mark) for mark in (INNER, LISTED)),
        # Five words, in a pyramid of four levels.
        *((3, 3, 1, mark) for mark in (OUTER, LISTED)),
        *((7, 0, 1, mark) for mark in (INNER, GOLD)),
    }
    found = [words[:, 1, place, LISTED].nonzero().flatten().tolist() for place in (FIRST, LAST)]
    assert found == [[3], [7]] and words[:, 1, INSIDE, LISTED].tolist() == [0] * 3 + [1] * 5


def test_pieces_have_the_matches_of_their_whole_doc_without_its_own_gold(reading):
    nlp, example = reading
    pieces = [piece.predicted for piece in cut_for_training(nlp, [example], 4)]
    assert pieces[0].text == "The red cell is here. "
    (words, spans), (whole_words, whole_spans) = (
        marks(nlp, docs, True) for docs in (pieces, [example.predicted])
    )
    assert torch.equal(words, whole_words) and not example.predicted.user_data
    # Only the span that crosses a cut is no piece's.
    assert (spans != whole_spans).nonzero().tolist() == [[4, 2, 0, OUTER], [4, 2, 0, LISTED]]

    lexicon = nlp.get_pipe("pnrnet").lexicon

    def gold_strings(doc, is_train):
        found = find_matches(doc, lexicon, "sc", is_train)
        return {doc.text[match.start_char : match.end_char] for match in found if match.is_gold}

    assert gold_strings(example.predicted, True) == {"barn"}
    assert gold_strings(example.predicted, False) == {"barn", "red cell", "stem"}
    variant = nlp.make_doc("The red cell barn is here.")
    assert gold_strings(variant, True) == {"barn", "red cell"}
    carry_to_variant(pieces[0], variant)
    assert gold_strings(variant, True) == {"barn"}


def test_some_matches_are_dropped_in_training_only(reading):
    nlp, _ = reading
    shim = nlp.get_pipe("pnrnet").model.shims[0]
    doc = nlp.make_doc("cell and " * 400)
    placed = place_matches(Layout([doc], shim.settings), shim, True)
    torch.manual_seed(0)
    kept = drop_matches(placed.repeat(2, axis=0), 0.25)
    assert 540 < len(kept) < 660 and (kept[::2] == kept[1::2]).all()

    seen = []
    short = doc[:80].as_doc()
    with shim.network.matches.register_forward_pre_hook(lambda _, x: seen.append(x[0].sum() / 2)):
        nlp.update([Example(short, short.copy())], sgd=False)
        nlp(short)
    assert 0 < seen[0] < seen[1] == 40
