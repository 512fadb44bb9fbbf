"""What we write, read again: identifiers, unannotated texts, and predictions that are not gold."""

import csv
import json
from dataclasses import replace

import pyarrow.parquet
import pytest

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.span_groups import set_mentions
from spacy_pnrnet.data.corpus.loading import load_first, load_gold_or_texts
from spacy_pnrnet.data.formats.general.docbin import doc_record
from spacy_pnrnet.data.formats.writing import WRITERS, writing
from spacy_pnrnet.data.records.options import Format, Options

from ..helpers import write_files

TEXT = "Omar takes insulin."
LINK = {"kb_id": "0042", "kb_name": "Insulin", "kb_score": 0.75}
INSULIN = pnr.Mention.at(11, 18, "DRUG", score=0.5, **LINK)


@pytest.fixture
def tagged(english):
    docs = [english(TEXT), english("Nothing here.")]
    set_mentions(docs[0], [INSULIN])
    set_mentions(docs[1], [])
    return docs


def save(docs, folder, form):
    path = folder / f"out.{form}"
    if form == "parquet":
        pyarrow.parquet.write_table(pyarrow.table({"text": [""]}), like := folder / "in.parquet")
        records = (replace(doc_record(path, 1, d, "sc"), fields={"text": d.text}) for d in docs)
        with writing(path, like) as output:
            WRITERS[Format.PARQUET].write(records, output)
    elif form != "docs":
        pnr.write(docs, path)
    return docs if form == "docs" else path


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet", "spacy", "docs"])
def test_predictions_are_gold_only_if_the_user_says_so(load, tagged, tmp_path, form):
    data = save(tagged, tmp_path, form)
    with pytest.raises(pnr.InputError, match=r"in 1 of 2 texts.*--predictions gold"):
        load(data)
    assert [record.annotations for record in load(data, predictions="unannotated")] == [None, None]
    (span,), nothing = (record.annotations for record in load(data, predictions="gold"))
    assert (span.key, span.score, nothing) == (INSULIN.key, None, [])
    assert (span.kb_id, span.kb_name) == ("0042", "Insulin")


def test_accepted_predictions_are_not_asked_about_again(load, tagged, tmp_path):
    accepted = pnr.read(save(tagged, tmp_path, "jsonl"), predictions="gold")
    for form in ("docs", "spacy", "csv"):
        assert [span.kb_id for span in load(save(accepted, tmp_path, form)).spans] == ["0042"]


def test_gold_beside_predictions_stays_gold(load, tagged):
    own = {"text": "Take zinc.", "spans": [{"start": 5, "end": 9, "label": "DRUG", "score": 0.9}]}
    assert load([own]).gold == [("zinc", "DRUG")]
    assert load([own, pnr.to_json(tagged[0])], predictions="unannotated").gold == [("zinc", "DRUG")]


def test_spancats_scores_are_not_ours(load, english):
    doc = english(TEXT)
    doc.spans["sc"] = [doc.char_span(11, 18, "DRUG")]
    doc.spans["sc"].attrs["scores"] = [0.5]
    assert load([doc]).gold == [("insulin", "DRUG")]


def test_where_texts_are_enough_predictions_are_texts(tagged, tmp_path):
    records = load_first(save(tagged, tmp_path, "jsonl"), Options(), 1000)
    assert [(r.text, r.annotations) for r in records] == [(doc.text, None) for doc in tagged]


def test_links_are_written_only_where_there_are_any(tagged, tmp_path):
    span = {
        "start": 11,
        "end": 18,
        "label": "DRUG",
        "text": "insulin",
        "score": 0.5,
        "parent": None,
    }
    assert pnr.to_json(tagged[0]) == {"text": TEXT, "spans": [span | LINK]}
    lines = save(tagged, tmp_path, "jsonl").read_text().splitlines()
    assert [*map(json.loads, lines)] == [*map(pnr.to_json, tagged)]
    row, _ = csv.DictReader(save(tagged, tmp_path, "csv").read_text("utf-8-sig").splitlines())
    assert [row[name] for name in LINK] == ["'0042", "Insulin", "0.75"]
    set_mentions(tagged[0], [replace(INSULIN, **dict.fromkeys(LINK))])
    pnr.write(tagged, tmp_path / "plain.csv")
    assert pnr.to_json(tagged[0])["spans"] == [span]
    assert "kb_" not in (tmp_path / "plain.csv").read_text("utf-8")


def test_unannotated_texts_stay_so_or_are_counted(load, english, tmp_path):
    docs = [english(TEXT), english("Nothing here.")]
    docs[1].spans["sc"] = []
    assert [record.annotations for record in load(save(docs, tmp_path, "csv"))] == [None, []]
    for form, name in (("brat", "folder"), ("doccano", "a.jsonl")):
        ((lost, count),) = pnr.write(docs, tmp_path / name, form).items()
        assert "unannotated" in lost and count == 1


def test_plain_text_for_a_list_or_a_teacher(load, tmp_path):
    def texts(data, **options):
        records = load_gold_or_texts(data, Options(**options))
        assert all(record.annotations is None for record in records)
        return [record.text for record in records if not record.skipped]

    assert texts(iter([TEXT])) == [TEXT]
    with pytest.raises(pnr.InputError, match="item 1 is of type str"):
        load([TEXT])
    folder = write_files(tmp_path / "plain", {"a.txt": TEXT, "b.txt": b"caf\xe9"})
    with pytest.raises(pnr.InputError, match=r"b\.txt"):
        texts(folder)
    assert texts(folder, skip_bad=True) == [TEXT]
    export = json.dumps([{"data": {"text": TEXT}, "annotations": [{"result": []}]}] * 4)
    assert texts(write_files(tmp_path / "tool", {"a.json": export}))[0] == TEXT
    untouched = {
        f"{n}.{end}": TEXT * n * (end == "txt") for n in range(1, 5) for end in ("txt", "ann")
    }
    assert len(texts(write_files(tmp_path / "brat", untouched))) == 4
