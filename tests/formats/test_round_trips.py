"""Gaps, ids and scores, to each tool and back."""

import json
import re
from dataclasses import replace

import pytest

from spacy_pnrnet import InputError, Mention
from spacy_pnrnet.data.formats.tools.doccano import write_doccano
from spacy_pnrnet.data.records.output import Output
from spacy_pnrnet.data.records.record import Record

from .records import changes, found, load, load_files, write

TOOLS = ["label-studio", "doccano", "prodigy", "inception", "brat"]
TEXT = "🚀 left upper or lower limb, bad pain"
GAPPED = [
    Mention(((2, 12), (22, 26), (32, 36)), "Ache", kb_id="HP:1|D 2"),
    Mention(((2, 6), (16, 26), (32, 36)), "Ache"),
    Mention(((7, 12), (22, 26)), "Site"),
    Mention.at(32, 36, "Ache", kb_id="D3"),
]
PREDICTED = [replace(mention, score=0.25) for mention in GAPPED]


@pytest.mark.parametrize("form", TOOLS)
def test_gaps_and_ids_come_back(form, tmp_path):
    path, lost = write(tmp_path, form, TEXT, GAPPED)
    (record,) = load(path)
    ids = {m.key: None if form == "doccano" else m.kb_id for m in GAPPED}
    assert {span.key: span.kb_id for span in record.annotations} == ids
    assert not record.coverage.partial and not record.fields.keys() - {"file"}
    assert not any(span.attributes for span in record.annotations)
    assert not [change for change in changes(record) if not change.startswith("moved")]
    losses = {"doccano": {"identifiers": 2}, "prodigy": {"mentions with gaps": 3}}
    assert lost == losses.get(form, {})


@pytest.mark.parametrize("form", ["doccano", "prodigy", "inception", "brat"])
def test_predictions_that_come_straight_back_are_not_gold(form, tmp_path):
    path, _ = write(tmp_path, form, TEXT, PREDICTED[3:], is_predicted=True)
    with pytest.raises(InputError, match="--predictions gold"):
        load(path)
    assert found(load(path, predictions="gold")[0]) == [("pain", "Ache")]


def test_a_gap_that_prodigy_could_not_show_leaves_its_text_partial(tmp_path):
    path, _ = write(tmp_path, "prodigy", TEXT, PREDICTED, is_predicted=True)
    assert not load(path, predictions="gold")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"answer": "accept"}))
    (record,) = load(path)
    assert found(record) == [("pain", "Ache")] and record.is_reviewed
    assert len(record.changes) == 4 and not record.annotations[0].kb_id
    assert record.coverage.partial and not record.coverage.can_score


def test_what_else_a_span_carries_in_prodigy_and_doccano_is_counted(tmp_path):
    span = {"label": "A", "ward": "B"}
    for task in (
        {"spans": [span | {"start": 0, "end": 4, "source": "a model"}], "answer": "accept"},
        {"entities": [span | {"start_offset": 0, "end_offset": 4, "id": 1}]},
    ):
        (record,) = load_files(tmp_path, {"a.jsonl": json.dumps(task | {"text": "knee"})})
        assert ['a span\'s "ward".' in change for change in changes(record)] == [True]


def test_prodigys_relations_join_parts(tmp_path):
    a, b = {"start": 2, "end": 6, "label": "A"}, {"start": 32, "end": 36, "label": "A"}
    links = [{"head_span": a, "child_span": b, "label": name} for name in ("same-mention", "of")]
    task = {"text": TEXT, "spans": [a, b], "relations": links, "answer": "accept"}
    (record,) = load_files(tmp_path, {"a.jsonl": json.dumps(task)})
    assert found(record) == [("left pain", "A")] and changes(record) == ["left out: a relation"]


def test_doccano_gets_its_labels_and_relations_only_for_gaps(tmp_path):
    shapes = (GAPPED[3:], "label", "Ache"), (GAPPED, "entities", "Ache Site +part")
    for spans, key, labels in shapes:
        path, _ = write(tmp_path, "doccano", TEXT, spans)
        assert json.loads(path.read_bytes()).keys() & {"label", "entities"} == {key}
        assert path.read_bytes().isascii()
        listed = json.loads((tmp_path / "out.doccano-labels.json").read_bytes())
        assert [label["text"] for label in listed] == labels.split()
    assert [len(record.annotations) for record in load(tmp_path)] == [4]


def test_each_of_doccanos_rows_has_a_value_for_every_field(tmp_path):
    fields = [{"bed": 1, "age": 2.5}, {"bed": None, "age": float("nan")}, {}]
    records = (Record(path=tmp_path, text="a", fields=each) for each in fields)
    write_doccano(records, Output(path := tmp_path / "a.jsonl"))
    rows = map(json.loads, path.read_text().splitlines())
    assert [(row["bed"], row["age"]) for row in rows] == [(1, 2.5), ("", "NaN"), ("", "")]


def test_brat_gets_ascii_names_and_gives_back_the_real_ones(tmp_path):
    labels = ["Síntoma", "症状", "部位", "a b", "a_b", "_x0041_", "_x0041é", "𝒳"]
    spans = [Mention.at(2, 6, label, attributes={"Négation": "sí, no"}) for label in labels]
    path, lost = write(tmp_path, "brat", TEXT, spans)
    names = re.findall(r"^T\d+\t(\S+)", (path / "000001.ann").read_text("utf-8"), re.MULTILINE)
    assert all(re.fullmatch("[A-Za-z0-9_-]+", name) for name in names) and not lost
    assert (path / "annotation.conf").read_bytes().isascii()
    assert f"{names[0]} | Síntoma\n" in (path / "visual.conf").read_text("utf-8")
    again = load(path)[0].annotations
    assert [(s.label, s.attributes) for s in again] == [(s.label, s.attributes) for s in spans]


def test_brats_ids_are_its_normalizations_or_the_notes_that_are_named(tmp_path):
    lines = [
        "T1\tA 0 4\tknee",
        "T2\tA 5 9\tache",
        "N1\tReference T1 UBERON:1465\tknee joint",
        "N2\tReference E1 GO:1\tan event",
        "#1\tAnnotatorNotes T1\tC01; Knee; Body Part | C02; Entire knee; Body Part",
        "#2\tAnnotatorNotes T2\task the ward",
    ]
    files = {"a.txt": "knee ache", "a.ann": "\n".join(lines)}
    for field, link, notes in (
        (None, ("UBERON:1465", "knee joint"), 2),
        ("AnnotatorNotes", ("C01|C02", "Knee|Entire knee"), 1),
    ):
        (record,) = load_files(tmp_path, files, id_field=field)
        assert [(span.kb_id, span.kb_name) for span in record.annotations] == [link, (None, None)]
        assert changes(record).count("left out: a note") == notes and len(record.changes) == 3
