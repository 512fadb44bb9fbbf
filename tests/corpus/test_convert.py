import json
from pathlib import Path

import pytest
import spacy
import srsly
from hypothesis import given
from hypothesis import strategies as st

import spacy_pnrnet as pnr
from spacy_pnrnet.data.corpus.docs import make_doc
from spacy_pnrnet.data.corpus.repair.annotations import repair
from spacy_pnrnet.data.records.options import Misaligned, Options
from spacy_pnrnet.data.records.record import Annotation, Record

from ..helpers import gold, write_export

NLP = spacy.blank("en")


def line(text, *spans):
    spans = [dict(zip(("start", "end", "label"), span, strict=True)) for span in spans]
    return json.dumps({"text": text, "spans": spans}, ensure_ascii=False)


GOOD = line("Bank of Perú", (0, 12, "ORG"), (8, 12, "GPE"))


@pytest.mark.parametrize("content", [GOOD, f"\ufeff{GOOD}\r\n\r\n", f"\n{GOOD}\t\n \n"])
def test_jsonl_as_people_save_it(convert, content):
    printed, (example,) = convert(content)
    assert gold(example) == [("Bank of Perú", "ORG"), ("Perú", "GPE")]
    assert "1 documents, 2 entities" in printed


def test_spaces_around_a_label_make_no_new_label(convert):
    printed, (example,) = convert(line("Lima", (0, 4, " GPE ")))
    assert gold(example) == [("Lima", "GPE")] and "1 trimmed" in printed


def test_a_line_separator_inside_a_text_is_text(convert):
    _, (example,) = convert(line("a\u2028b\x85Lima", (4, 8, "GPE")))
    assert gold(example) == [("Lima", "GPE")]


def test_no_spans_key_is_unannotated_and_an_empty_list_is_not(convert):
    printed, examples = convert("\n".join([GOOD, line("Nothing"), '{"text": "Unread"}']))
    assert ["sc" in example.reference.spans for example in examples] == [True, True, False]
    assert "1 documents are unannotated" in printed


def test_each_repair_is_counted_and_listed(convert, tmp_path):
    spans = [(3, 9, "GPE"), (3, 6, "GPE"), (2, 3, "GPE")]
    printed, examples = convert(GOOD + "\n" + line("In Paris now", *spans))
    assert gold(examples[1]) == [("Paris", "GPE")]
    changes = srsly.read_json(tmp_path / "out/gold.report.json")["changes"]
    assert [(c["record"], c["start"], c["end"], c["change"]) for c in changes] == [
        ("line 2", 3, 9, "trimmed: whitespace at an edge"),
        ("line 2", 2, 3, "dropped: empty or all whitespace"),
        ("line 2", 3, 6, "dropped: an edge inside a token, scored as missed"),
    ]
    assert all(f"1 {change['change']}" in printed for change in changes)


@pytest.mark.parametrize(
    ("policy", "expected"), [("widen", ["In", "Paris"]), ("split", ["In", "Par"]), ("drop", ["In"])]
)
def test_an_edge_inside_a_token(convert, policy, expected):
    _, (example,) = convert(line("In Paris", (0, 2, "X"), (3, 6, "X")), "--misaligned", policy)
    assert [text for text, _ in gold(example)] == expected
    assert [token.text for token in example.predicted] == ["In", "Paris"]


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        ("{broken", "not JSON"),
        ('{"body": "a"}', 'a string under "text"'),
        ('{"text": "a", "spans": 3}', "must be a list"),
        ('{"text": "a", "spans": [{"start": 0}]}', "a span needs"),
        ('{"text": "\\ud800", "spans": []}', "surrogates"),
        (line("abc", (2, 1, "X")), "ends before it starts"),
        (line("abc", (0, 4, "X")), "outside the text"),
        (line("abc", (0, 3, "")), "no label"),
        (line("abc", (0, 2, "X")), "inside a token"),
        (line("a " * 500_001), "over 1,000,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_record_is_named_and_nothing_is_written(convert, second_line, cause):
    printed, _ = convert(f"{GOOD}\n{second_line}", "--misaligned", "fail", fails=True)
    assert "input.jsonl, line 2: " in printed and cause in printed


def test_bad_files_and_options_are_named(convert):
    def failure(*arguments, **options):
        return convert(*arguments, **options, fails=True)[0]

    assert "line 2: not UTF-8" in failure(f"\n{GOOD}".encode("cp1252"))
    assert "no usable spans in 1 records" in failure(line("Nothing"))
    assert "unknown format" in failure("Some notes.", name="input.dat")
    assert "only GENIA" in failure(GOOD, "--part", "dev")
    assert "language 'zz'" in failure(GOOD, "--lang", "zz")


@given(st.text(st.characters(codec="utf-8") | st.sampled_from(" \n.-a"), max_size=40), st.data())
def test_split_keeps_any_text_and_any_span_exactly(text, data):
    edges = st.integers(0, len(text))
    extents = data.draw(st.lists(st.tuples(edges, edges).map(sorted), max_size=6))
    annotations = [Annotation.at(start, end, f"L{i}") for i, (start, end) in enumerate(extents)]
    record = Record(path=Path("a"), name="b", text=text, annotations=annotations)
    doc, _ = make_doc(repair(record), NLP, Options(misaligned=Misaligned.SPLIT))
    expected = {span.label: span.text_in(text).strip() for span in annotations}
    assert doc.text == text
    assert {s.label_: s.text for s in doc.spans["sc"]} == {k: v for k, v in expected.items() if v}


def test_the_tokenizer_that_expresses_the_most_gold_is_chosen(convert, tmp_path):
    def chosen():
        return srsly.read_json(tmp_path / "out/gold.report.json")["tokenizer"]

    printed, (example,) = convert(line("Use warfarin,5mg(IL-2)-dependent", (17, 21, "PRO")))
    assert gold(example) == [("IL-2", "PRO")] and chosen() == "fine" and "edge" not in printed
    convert(GOOD)
    assert chosen() == "standard"


@pytest.mark.parametrize("options", [(), ("--misaligned", "widen")])
def test_widening_is_bounded(convert, options):
    odd = line("antidisestablishment Parisian", (0, 4, "X"), (21, 26, "GPE"))
    _, examples = convert("\n".join([GOOD] * 4 + [odd]), *options)
    assert gold(examples[-1]) == [("anti", "X"), ("Parisian", "GPE")]
    assert [mention.text for mention in pnr.mentions(examples[-1].reference)] == ["anti", "Paris"]


def test_gold_that_fits_no_tokenizer_is_refused_with_its_cause(convert):
    chinese = line("他昨天离开了成都。", (6, 8, "GPE"))
    assert "--lang zh" in convert(chinese, fails=True)[0]
    assert gold(convert(chinese, "--lang", "zh")[1][0]) == [("成都", "GPE")]
    shifted = "\n".join(line(f"In Paris {n}", (4, 8, "GPE")) for n in range(3))
    assert "3 of 3 mentions have an edge inside a token" in convert(shifted, fails=True)[0]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("GPE", ["GPE"]),
        ("GPE=LOC", ["ORG", "LOC"]),
        ("X,GPE=X", ["X"]),
        ("ORG=NAME, GPE=NAME", ["NAME", "NAME"]),
    ],
)
def test_labels_are_kept_renamed_and_merged(convert, labels, expected):
    printed, (example,) = convert(GOOD, "--labels", labels)
    assert [label for _, label in gold(example)] == expected
    assert ("1 left out: a label not in --labels" in printed) == (len(expected) == 1)


def test_all_bad_records_are_named_at_once_and_can_be_skipped(convert):
    files = {
        "a.jsonl": "\n".join([GOOD, "{broken", line("abc", (0, 9, "X"))]),
        "b.txt": "Lima and Oslo",
        "b.ann": "T1\tGPE 0 4\tLima\nT2\tGPE 9 13\tBern\nT3 GPE",
    }
    places = ["a.jsonl, line 2", "a.jsonl, line 3", "b.ann, line 3"]
    printed, _ = convert(files, fails=True)
    assert all(f"{place}: " in printed for place in places) and "--skip-bad" in printed
    printed, (example,) = convert(files, "--skip-bad")
    assert all(f"{place}: " in printed for place in places) and "3 skipped: a bad" in printed
    assert example.text == "Bank of Perú"


def test_a_folder_for_an_output_gets_a_split_whose_docs_keep_their_fields(spacy_cli, tmp_path):
    spacy_cli("pnrnet", "convert", write_export(tmp_path / "a.jsonl", range(30)), tmp_path / "out")
    parts = [pnr.read(tmp_path / f"out/{part}.spacy") for part in ("train", "dev", "test")]
    assert sorted(doc.user_data["id"] for docs in parts for doc in docs) == list(range(30))
