"""`--fields`, `--offsets inclusive`, and Hugging Face's names for tags."""

import json
import re
from types import SimpleNamespace

import pytest

import spacy_pnrnet as pnr
from spacy_pnrnet.errors import InputError

TEXT = "Ana left Lima."
GOLD = [("Ana", "PER"), ("Lima", "GPE")]
EDGES = [(0, 3, "PER"), (9, 13, "GPE")]
SPANS = [{"start": a, "end": b, "label": label} for a, b, label in EDGES]
LAYOUTS = {
    "presidio": {
        "full_text": TEXT,
        "spans": [{"start_position": a, "end_position": b, "entity_type": c} for a, b, c in EDGES],
    },
    "tab": {"text": TEXT, "annotations": {"ada": {"entity_mentions": SPANS}}},
    "langextract": {
        "text": TEXT,
        "extractions": [
            {"extraction_class": c, "char_interval": {"start_pos": a, "end_pos": b}}
            for a, b, c in EDGES
        ],
    },
    "nested text": {"doc": {"raw": TEXT, "kind": "note"}, "marks": SPANS},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_refusal_suggests_a_mapping_that_reads_the_file(load, layout):
    with pytest.raises(InputError, match=r"line 1: .* It has the keys") as refusal:
        load([LAYOUTS[layout]])
    fields = re.search('--fields "(.*)"', str(refusal.value))[1]
    assert load([LAYOUTS[layout]], fields=fields).gold == GOLD


def test_an_annotator_who_marked_nothing_has_a_vote(load):
    row = {"text": TEXT, "by": {"ada": SPANS, "ben": [], "cy": SPANS[:1]}}
    fields = {"spans": "by.*", "annotator": "*"}
    with pytest.raises(InputError, match="majority, ada, ben, cy"):
        load([row], fields=fields)
    assert load([row], fields=fields, annotators="majority").gold == GOLD[:1]


def test_ids_and_annotators_in_spans(load):
    spans = [SPANS[0] | {"who": "ada"}, SPANS[1] | {"who": "ben", "link": {"to": "Q1"}}]
    read = load(
        [{"text": TEXT, "spans": spans}], fields="id=link.to,annotator=who", annotators="ben"
    )
    assert [span.kb_id for span in read.spans] == ["Q1"]


def test_empty_unannotated_and_unplaced(load):
    rows = [
        {"text": TEXT, "m": [{"at": None, "label": "X"}]},
        {"text": "a", "m": []},
        {"text": "b"},
    ]
    read = load(rows, fields="spans=m,start=at.a,end=at.b")
    assert [record.annotations for record in read] == [[], [], None]
    assert read.changes == {"left out: a span with no location": 1}


def test_prodigys_answers_are_not_ignored(load):
    rows = [{"raw": TEXT, "spans": SPANS, "answer": answer} for answer in ("ignore", "accept")]
    assert load(rows, fields="text=raw")[0].skipped
    with pytest.raises(InputError, match="Prodigy's answers"):
        load(rows, fields="text=raw,label=label")


def test_a_table(load):
    table = f"Story,From,To,Kind\n{TEXT},0,3,PER\n{TEXT},9,13,GPE\n"
    assert load(table, "a.csv", fields="text=Story,start=From,end=To,label=Kind").gold == GOLD


@pytest.mark.parametrize(
    ("fields", "cause"),
    [("spans=marks", 'no record has "marks"'), ("label=kind", 'no "kind"'), ("tag=x", "NAME=KEY")],
)
def test_a_wrong_mapping_is_refused(load, fields, cause):
    with pytest.raises(InputError, match=cause):
        load([{"text": TEXT, "spans": SPANS}], fields=fields)


@pytest.mark.parametrize(
    ("span", "fields", "cause"),
    [
        ({"a": "x", "b": 3, "kind": "PER"}, "text=raw,start=a,end=b,label=kind", "{'a': 'x', "),
        ({"a": 0, "b": 3, "kind": "PER"}, "text=raw,label=kind", "{'a': 0, "),
        ({"a": 0, "b": 3, "kind": "PER"}, "text=doc.raw,start=a,end=b,label=kind", '"doc.raw"'),
    ],
)
def test_a_refusal_names_the_files_own_keys(load, span, fields, cause):
    with pytest.raises(InputError, match=r"It has the keys raw, marks\. ") as refusal:
        load([{"raw": TEXT, "marks": [span]}], fields=f"spans=marks,{fields}")
    assert cause in str(refusal.value) and "entities" not in str(refusal.value)


@pytest.mark.parametrize(
    "content",
    [
        [{"text": TEXT, "spans": [SPANS[0] | {"text": "Ana"}]}],
        [{"text": TEXT, "spans": [SPANS[1] | {"value": "Lima"}]}],
        [
            {
                "tokens": TEXT.split(),
                "entities": [{"start": 0, "end": 1, "type": "X", "text": "Ana"}],
            }
        ],
        f"1|t|{TEXT}\n1\t9\t13\tLima\tGPE",
    ],
)
def test_exclusive_ends_are_not_read_as_inclusive(load, content):
    assert load(content, "a.txt").gold
    with pytest.raises(InputError, match="Drop --offsets inclusive"):
        load(content, "a.txt", offsets="inclusive")


def test_inclusive_ends(load):
    row = {"text": TEXT, "spans": [{"start": 9, "end": 12, "label": "GPE", "text": "Lima"}]}
    with pytest.raises(InputError, match="--offsets inclusive"):
        load([row])
    assert load([row], offsets="inclusive").gold == GOLD[1:]
    row = {"tokens": ["Ana", "left"], "entities": [{"start": 0, "end": 0, "type": "PER"}]}
    assert load([row], offsets="inclusive").gold == GOLD[:1]


ROWS = [{"tokens": ["Ana", "left", "Lima"], "ner_tags": [1, 0, 2]}]
CLASSES = {"names": ["O", "B-PER", "B-GPE"], "_type": "ClassLabel"}


@pytest.mark.parametrize("feature", [{"feature": CLASSES, "_type": "Sequence"}, [CLASSES]])
def test_tag_names_from_parquet(load, tmp_path, feature):
    arrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    metadata = {"huggingface": json.dumps({"info": {"features": {"ner_tags": feature}}})}
    parquet.write_table(arrow.Table.from_pylist(ROWS, metadata=metadata), tmp_path / "a.parquet")
    assert load(tmp_path / "a.parquet").gold == GOLD
    assert load(tmp_path / "a.parquet", tag_names="O,B-A,O").gold == [("Ana", "A")]


def test_a_dataset():
    class Dataset(list):
        features = SimpleNamespace(
            to_dict=lambda: {"ner_tags": {"feature": CLASSES, "_type": "List"}}
        )

    (doc,) = pnr.read(Dataset(ROWS))
    assert [(m.text, m.label) for m in pnr.mentions(doc)] == GOLD
    with pytest.raises(InputError, match="the parts train, test"):
        pnr.read({"train": Dataset(ROWS), "test": Dataset(ROWS)})
