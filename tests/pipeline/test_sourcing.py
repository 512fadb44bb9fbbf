"""The fine tokenizer's cuts go with the component into another pipeline."""

import random

import numpy
import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import load_model_from_config

from spacy_pnrnet.data.tokenizer import blank, is_fine
from spacy_pnrnet.pipeline.recognizer.splitting import find_cuts, split_tokens

from ..helpers import add_pnrnet, fit, found, make_example, parse, scored

MARKED = "The ([GENE IL-2])-dependent [GENE factor](s) bind [GENE NF-kappa B]."
TEXT, GOLD = parse(MARKED)


@pytest.fixture(scope="module")
def fine():
    nlp = blank("en", fine=True)
    add_pnrnet(nlp)
    examples = [make_example(nlp, MARKED)]
    nlp.initialize(lambda: examples)
    return fit(nlp, examples, steps=50)


@pytest.fixture(scope="module")
def path(fine, tmp_path_factory):
    """With the rules in the pipeline's tokenizer alone, as the first release saved them."""
    path = tmp_path_factory.mktemp("fine")
    fine.to_disk(path)
    (path / "pnrnet/tokenizer").unlink()
    return path


def by_call(path):
    host = spacy.blank("en")
    host.add_pipe("pnrnet", source=spacy.load(path))
    return host


def by_config(path):
    config = spacy.blank("en").config
    config["nlp"]["pipeline"] = ["pnrnet"]
    config["components"] = {"pnrnet": {"source": str(path)}}
    return load_model_from_config(config, auto_fill=True)


@pytest.mark.parametrize("source", [by_call, by_config])
def test_it_finds_the_same_spans_in_a_host(fine, path, source, tmp_path):
    host = source(path)
    host.to_disk(tmp_path)
    from_bytes = load_model_from_config(host.config).from_bytes(host.to_bytes())
    for nlp in (host, spacy.load(tmp_path), from_bytes, by_call(tmp_path)):
        assert not is_fine(nlp)
        for doc in (nlp(TEXT), *nlp.pipe([TEXT])):
            assert found(doc) == GOLD and scored(doc) == scored(fine(TEXT))


def test_it_learns_from_the_same_gold_in_a_host(fine, path):
    host, own = by_call(path), make_example(fine, MARKED)
    example = Example(host.make_doc(TEXT), own.reference)
    pipe = host.get_pipe("pnrnet")
    pipe.add_labels_from(lambda: [example])
    assert (pipe.gold_report.total, pipe.gold_report.unusable) == (3, {})
    assert pipe.update([example]) == spacy.load(path).get_pipe("pnrnet").update([own])
    assert len(example.predicted) == len(host.make_doc(TEXT))


def test_a_doc_of_words_keeps_them(fine):
    assert len(fine(Doc(fine.vocab, words=["factor(s)", "B."]))) == 2


def test_words_that_were_merged_stay_merged(fine):
    assert len(fine(Doc(fine.vocab, words=["St. Louis"], spaces=[False]))) == 1


def test_splitting_gives_the_fine_tokens(fine):
    standard, rng = spacy.blank("en"), random.Random(0)
    parts = ["B", "IL", "c", "Jun", "2", ".", ",", "-", "/", "(", ")", "[", "]", " ", "\n"]
    for _ in range(500):
        text = "".join(rng.choices(parts, k=12))
        doc = standard(text)
        expected = {t.idx for t in doc} | {t.idx for t in fine.make_doc(text)}
        assert {t.idx for t in split_tokens(doc, find_cuts(doc, fine.tokenizer))} == expected, text


@pytest.mark.parametrize("parsed", [False, True])
def test_other_components_work_stays_on_its_characters(fine, parsed):
    words = ["f(s)", "bind", "g(s)", "X(y)", "ends"]
    tree = {"heads": [1, 1, 1, 3, 3], "deps": ["nsubj", "ROOT", "obj", "ROOT", "obj"]}
    sentences = tree if parsed else {"sent_starts": [True, False, False, True, False]}
    doc = Doc(fine.vocab, words, [True] * 5, ents=["B-A", "I-A", "B-B", "O", "B-C"], **sentences)
    doc.spans["other"] = [Span(doc, 2, 5, "X", kb_id="Q1", span_id="a")]
    doc.spans["other"].attrs["scores"] = [0.5]
    doc.tensor = numpy.arange(5, dtype="float32")[:, None]
    fine(doc)
    assert doc.tensor[:, 0].tolist() == [0] * 4 + [1] + [2] * 4 + [3] * 4 + [4]
    assert [(e.text, e.label_) for e in doc.ents] == [
        ("f(s) bind", "A"),
        ("g(s)", "B"),
        ("ends", "C"),
    ]
    assert [sentence.text for sentence in doc.sents] == ["f(s) bind g(s)", "X(y) ends"]
    (span,) = doc.spans["other"]
    assert (span.text, span.label_, span.kb_id_, span.id_) == ("g(s) X(y) ends", "X", "Q1", "a")
    assert doc.spans["other"].attrs == {"scores": [0.5]}
    assert not parsed or [doc[i].head.i for i in (0, 1, 5, 9, 13)] == [4, 0, 4, 9, 9]


def test_a_shared_transformers_rows_follow_the_tokens(fine, tiny_bert):
    host = spacy.blank("en")
    host.add_pipe("transformer", config={"model": {"name": str(tiny_bert)}})
    host.initialize()
    doc = host("a f(s) b")
    before = [doc._.trf_data.align[i].dataXd.tolist() for i in (0, 1, 1, 1, 2, 3)]
    fine.get_pipe("pnrnet")(doc)
    assert [doc._.trf_data.align[i].dataXd.tolist() for i in range(len(doc))] == before
