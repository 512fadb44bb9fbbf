"""Long, odd and batched documents."""

import math
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin, Span
from spacy.training import Example

from ..helpers import (
    GOLD,
    TEXTS,
    fit,
    found,
    initialized,
    make_example,
    piecewise,
    run_python,
    scored,
    transformer,
    word_vectors,
)

ODD = ["", " ", "\n", "a", "\u200b", "x" * 5000 + " Ana met us.", "中文" * 200, "a,b;" * 150]


@pytest.fixture(scope="module", params=["cnn", "bert"])
def untuned(request, tiny_bert):
    """Random weights and no threshold, so that every query's answer shows."""
    model = {"tok2vec": piecewise(transformer(tiny_bert))} if request.param == "bert" else {}
    return initialized({**model, "batch_tokens": 256}, threshold=0.0)


def confident(doc):
    # The last queries of a window may swap on a rounding difference.
    return dict(sorted(scored(doc).items(), key=lambda item: -item[1])[:5])


def test_batching_and_order_change_nothing(trained):
    texts = [*TEXTS, " ".join(TEXTS * 4), "", " ", "Lima"]
    alone = [pytest.approx(scored(trained(text)), abs=1e-4) for text in texts]
    for size in (1, 2, 64):
        assert [scored(doc) for doc in trained.pipe(texts, batch_size=size)] == alone
    assert [scored(doc) for doc in trained.pipe(texts[::-1])] == alone[::-1]


def test_threads_agree(untuned):
    expected = [scored(untuned(text)) for text in TEXTS]
    with ThreadPoolExecutor(4) as pool:
        assert [scored(doc) for doc in pool.map(untuned, TEXTS * 4)] == expected * 4


def test_odd_docs_work_alone_and_together(untuned):
    for text, doc in zip(ODD, untuned.pipe(ODD), strict=True):
        assert bool(doc.spans["sc"]) == bool(text.strip())
        assert len(doc.spans["sc"].attrs["scores"]) == len(doc.spans["sc"])
        assert sorted(confident(doc).values()) == pytest.approx(
            sorted(confident(untuned(text)).values()), abs=1e-4
        )


def test_the_encoder_reads_every_word_past_its_wordpiece_limit(untuned):
    doc = untuned.make_doc("unknown spellings here " * 100 + "\n\n" + "x" * 5000 + " Ana met us")
    assert word_vectors(untuned, [doc]).any(axis=1).sum() == len(doc) - 1


@pytest.mark.parametrize("gap", ["  ", "\t", "\n", "\r\n", "\u00a0", " \n\n "])
def test_the_kind_of_whitespace_changes_nothing(untuned, gap):
    docs = [untuned(TEXTS[1].replace(" ", space)) for space in (" ", gap)]
    plain, spaced = (doc.spans["sc"] for doc in docs)
    assert [span.text.split(gap) for span in spaced] == [span.text.split() for span in plain]
    assert spaced.attrs["scores"].tolist() == plain.attrs["scores"].tolist()


def test_a_long_unpunctuated_text_is_tagged_whole():
    nlp = initialized({"max_window_length": 16})
    marked = ["we saw [ORG Bank of [GPE Peru]] and " + "so " * n for n in range(5)]
    fit(nlp, [make_example(nlp, "".join(marked * 4).strip())], steps=50)
    # A period of 40 words, against windows of 16, puts seams inside some of the mentions.
    gold = make_example(nlp, "".join(marked * 60).strip()).reference
    doc = nlp(gold.text)
    assert len(doc.spans["sc"]) == 600 and found(doc) == found(gold)


def test_a_mention_may_end_in_a_later_window():
    nlp = initialized()
    example = make_example(
        nlp, "We saw [ORG the show Help ! It Is Raining In [GPE Peru] Again] there."
    )
    assert found(fit(nlp, [example], steps=50)(example.text)) == found(example.reference)


def test_k_does_not_cap_a_list_of_names():
    nlp = initialized()
    example = make_example(nlp, " ".join(["[PER Ana]", "[GPE Lima]", "[PER Bo]"] * 100))
    assert len(fit(nlp, [example], steps=30)(example.text).spans["sc"]) == 300


@settings(max_examples=25)
@given(st.lists(st.text(max_size=8) | st.sampled_from([" ", ". ", "\n"]), max_size=30), st.data())
def test_any_text_and_gold_give_a_finite_loss_and_valid_spans(untuned, parts, data):
    text = "".join(parts)
    reference = untuned.make_doc(text)
    edges = st.integers(0, len(reference))
    extents = data.draw(st.lists(st.tuples(edges, edges).map(sorted), max_size=8))
    reference.spans["sc"] = [Span(reference, start, end, "PER") for start, end in extents]
    example = Example(untuned.make_doc(text), reference)
    assert math.isfinite(untuned.update([example], sgd=False)["pnrnet"])

    doc = untuned(text)
    assert len(scored(doc)) == len(doc.spans["sc"])
    assert all(0 <= score <= 1 for score in scored(doc).values())
    assert all(span.text and span.text == span.text.strip() for span in doc.spans["sc"])


def test_a_long_doc_with_long_gold_trains_and_gives_bounded_output():
    nlp = initialized({"max_mention_length": 200}, threshold=0.0)
    example = make_example(nlp, ("[ORG " + "and so " * 99 + "on Peru] went . ") * 25 + "Yes")
    assert len(example.reference) > 5000
    assert math.isfinite(nlp.update([example], sgd=False)["pnrnet"])
    assert not nlp.get_pipe("pnrnet").gold_report.unusable
    assert 0 < len(nlp(example.text).spans["sc"]) <= 2 * len(example.reference)


def test_spacy_refuses_a_text_beyond_its_limit(trained):
    with pytest.raises(ValueError, match="E088"):
        trained("a" * (trained.max_length + 1))


def test_a_transformer_leaves_no_tensors_on_the_doc(untuned):
    doc = untuned(TEXTS[0])
    assert doc.tensor.size == 0 and list(doc.user_data) == [("._.", "pnrnet_sc", 0, None)]


@pytest.mark.parametrize(
    "noise", ["http://" + "x" * 5000, "\r\n" * 1000, "中文" * 2000], ids=["url", "CRLF", "unspaced"]
)
def test_a_sentence_after_noise_is_tagged_as_usual(tuned_bert, noise):
    doc = tuned_bert(f"Nothing much happened {noise} . {TEXTS[0]}")
    start = len(doc.text) - len(TEXTS[0])
    assert {(a - start, b - start, label) for a, b, label in found(doc) if a >= start} == GOLD[0]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes_agree(tuned_bert, method, tmp_path):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    tuned_bert.to_disk(tmp_path)
    code = (
        "import multiprocessing, sys, spacy; multiprocessing.set_start_method(sys.argv[1])\n"
        "docs = spacy.load(sys.argv[2]).pipe(sys.argv[3:], n_process=2, batch_size=2)\n"
        "spacy.tokens.DocBin(docs=docs).to_disk(sys.argv[2] + '/tagged.spacy')"
    )
    run_python("-c", code, method, tmp_path, *TEXTS, timeout=300)
    docs = DocBin().from_disk(tmp_path / "tagged.spacy").get_docs(tuned_bert.vocab)
    expected = [pytest.approx(scored(tuned_bert(text)), abs=1e-4) for text in TEXTS]
    assert [scored(doc) for doc in docs] == expected


@pytest.mark.parametrize("key", ["sc", "nested"])
def test_displacy_draws_the_spans(trained_path, key):
    doc = spacy.load(trained_path, config={"components.pnrnet.spans_key": key})(TEXTS[0] + " <b>&")
    page = spacy.displacy.render(doc, style="span", options={"spans_key": key}, jupyter=False)
    assert all(label in page for label in ("PER", "ORG", "GPE")) and "<b>" not in page
