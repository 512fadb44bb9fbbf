import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.model.inputs.layout import Layout
from spacy_pnrnet.model.outputs.gold import GoldReport, align_gold

from ..helpers import add_pnrnet, initialized, make_example


def align(predicted, gold_words, spans, **model):
    nlp = spacy.blank("en")
    settings = add_pnrnet(nlp, model).model.shims[0].settings
    reference = Doc(nlp.vocab, words=gold_words)
    reference.spans["sc"] = [Span(reference, *span) for span in spans]
    example = Example(Doc(nlp.vocab, words=predicted), reference)
    report = GoldReport()
    targets = align_gold(
        example, Layout([example.predicted], settings).windows[0], "sc", settings, report
    )
    targets = {window: [each[:3] for each in gold.marked] for window, gold in targets.items()}
    return list(targets.values()), dict(report.unusable)


def test_a_gold_token_that_the_tokenizer_splits():
    targets, unusable = align(
        ["The", "IL", "-", "2", "gene"], ["The", "IL-2", "gene"], [(1, 2, "P")]
    )
    assert (targets, unusable) == ([[("P", 1, 3)]], {})


def test_gold_tokens_that_the_tokenizer_joins():
    spans = [(0, 1, "P"), (0, 4, "DNA")]
    targets, unusable = align(["IL-2", "gene"], ["IL", "-", "2", "gene"], spans)
    assert targets == [[("DNA", 0, 1)]]
    assert unusable == {"with an edge inside one of the tokenizer's tokens": 1}


def test_whitespace_is_neither_counted_nor_an_edge():
    words = ["\n", "in", "\t", "New", "\n", "York", "\n\n"]
    assert align(words, words, [(2, 7, "GPE")]) == ([[("GPE", 1, 2)]], {})


def test_a_mention_belongs_to_the_window_it_starts_in():
    words = ["a", "b", "c", "d", ".", "e", "f", "g", "h"]
    assert align(words, words, [(3, 7, "X"), (5, 6, "Y")])[0] == [[("X", 3, 6)], [("Y", 0, 0)]]


def test_every_span_is_used_or_counted():
    words = ["a", " ", "b", "c", "d", "e", "f"]
    spans = [
        (0, 1, "X"),
        (0, 1, "X"),
        (1, 2, "X"),
        (2, 3, ""),
        (0, 7, "X"),
        (2, 4, "X"),
        (3, 4, "X"),
    ]
    targets, unusable = align(
        words, words, spans, max_mention_length=5, base_queries=2, queries_per_token=0.0
    )
    assert targets == [[("X", 0, 0), ("X", 1, 2)]]
    assert unusable == {
        "repeating another span": 1,
        "empty or all whitespace": 1,
        "with no label": 1,
        "longer than `max_mention_length` (5)": 1,
        "beyond their window's queries (see `base_queries`)": 1,
    }


def test_different_texts_are_an_error():
    with pytest.raises(InputError, match="differs"):
        align(["one", "text"], ["another", "text"], [(0, 1, "X")])


def test_initialize_reports_unusable_gold(caplog):
    initialized({"max_mention_length": 5})
    assert "1 of 10 gold spans cannot be used" in caplog.text and "'the old mill" in caplog.text


def test_update_reports_a_new_reason_once(caplog):
    nlp = initialized({"max_mention_length": 13})
    for _ in range(2):
        nlp.update([make_example(nlp, f"[PER {'very ' * 20}long]")])
    assert caplog.text.count("longer than `max_mention_length`") == 1
