"""Files that could be read as something that they do not say."""

import json

import pytest

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.mentions import Mention
from spacy_pnrnet.data.records.record import read_kb_id
from spacy_pnrnet.errors import InputError

from ..helpers import write_files
from .records import write

TEXT = "Ana left Lima for Oslo."


def read(folder, spans, **options):
    write_files(folder, {"a.jsonl": json.dumps({"text": TEXT, "spans": spans})})
    return pnr.read(folder / "a.jsonl", **options)


@pytest.mark.parametrize(
    ("spans", "doubt"),
    [
        ([[0, 3, "1"], [4, 8, "2"], [9, 13, "3"]], "word numbers"),
        ([[0, 3, "B-PER"], [9, 13, "B-GPE"]], "BIO prefix"),
        ([[0, 3, "PER+B-NAME"], [9, 13, "GPE"], [18, 22, "GPE"]], "BIO prefix"),
        ([[0, 3, "Ana"], [9, 13, "Lima"]], "own words"),
    ],
)
def test_implausible_labels_ask(tmp_path, spans, doubt):
    with pytest.raises(InputError, match=f"a.jsonl, line 1: .*{doubt}.*--labels"):
        read(tmp_path, spans)
    (doc,) = read(tmp_path, spans, labels={spans[0][2]: spans[0][2]})
    assert len(doc.spans["sc"]) == len(spans)


def test_odd_but_plausible_labels_do_not(tmp_path):
    assert read(tmp_path, [[0, 3, "B-cell"], [9, 13, "1"], [18, 22, "2"]])


def test_ends_one_short_ask(tmp_path):
    spans = [[0, 2, "PER"], [9, 12, "GPE"], [18, 21, "GPE"]]
    with pytest.raises(InputError, match=r"one character short.*inclusive.*codepoints"):
        read(tmp_path, spans, misaligned="widen")
    assert read(tmp_path, spans, misaligned="widen", offsets="codepoints")


def test_labels_that_a_sample_lacks(tmp_path, capsys):
    spans = [[0, 3, "PER"], [9, 13, "GPE"]]
    assert len(read(tmp_path, spans, labels="PER,ORG")[0].spans["sc"]) == 1
    assert "--labels names ORG, which the data lacks" in capsys.readouterr().out
    with pytest.raises(InputError, match="no 'gpe'"):
        read(tmp_path, spans, labels="PER,gpe")


def test_placeholders_are_not_ids():
    assert not any(map(read_kb_id, ["N/A", "null", "#N/A", "#REF!", "UMLS:NULL", "-1", ["-", ""]]))
    assert [*map(read_kb_id, ["NA", "D1|-1", ["D1", "NULL"], 0])] == ["NA", "D1|-1", "D1", "0"]


def test_columns(load):
    brackets = "d 0 0 Ana (PER* -\nd 0 1 Paz *) -\nd 0 2 left * -\nd 0 3 Lima (GPE) -\n"
    with pytest.raises(InputError, match=r"brackets in column 5.*--layer"):
        load(brackets, "a.conll")
    assert load(brackets, "a.conll", layer=5).gold == [("Ana Paz", "PER"), ("Lima", "GPE")]
    stacked = "-DOCSTART FILE a\nAna\tB-per#B-first\nPaz\tI-per\n\n-DOCSTART FILE b\nC\tB-C#\n"
    assert load(stacked, "a.iob").gold == [("Ana Paz", "per"), ("Ana", "first"), ("C", "C#")]


def test_spans_that_are_not_entities_and_links(load):
    spans = [{"text": w, "label": "X", "is_entity": w == "Ana"} for w in ("Ana", "left")]
    assert load([{"text": TEXT, "spans": spans}]).gold == [("Ana", "X")]
    links = {"(9, 13)": {"Q1": 0.0, "Q2": 1.0}, "(0, 3)": {"Q3": 1.0}}
    linked = load([{"text": TEXT, "entities": [[9, 13, "GPE"]], "links": links}])
    assert linked.spans[0].kb_id == "Q2" and linked.changes.total() == 1


def test_tables(load):
    for table in ("text,spans,type\nLima,9-13,GPE", "text,start,end,type\nLima,9,13,GPE"):
        with pytest.raises(InputError, match="texts are missing"):
            load(table, "a.csv")
    table = f'START,END,LABEL,ATTRIBUTES,FRAGMENTS,TEXT\n0,13,X,"[""Odd""]","[[0,3],[9,13]]",{TEXT}'
    (span,) = load(table, "a.csv").spans
    assert span.gaps == [(3, 9)] and span.attributes == {"Odd": True}


def test_a_bioc_document_has_one_unit(load):
    def span(text, *places):
        locations = [{"offset": offset, "length": 3} for offset in places]
        return {"infons": {"type": "X"}, "text": text, "locations": locations}

    spans = [span("arm", 12), span("leg ... arm", 5, 12)]
    document = {"passages": [{"offset": 0, "text": "éé leg or arm pain", "annotations": spans}]}
    assert load([{"documents": [document]}]).gold == [("arm", "X"), ("leg arm", "X")]


def mae(*spans):
    tags = "".join(f'<X spans="{place}" text="{text}"/>' for place, text in spans)
    return f"<Task><TEXT>{TEXT}</TEXT><TAGS>{tags}</TAGS></Task>"


def knowtator(*spans):
    parts = (
        f'<annotation><mention id="{who}"/><annotator>{who}</annotator>'
        f'<span start="{a}" end="{b}"/></annotation>'
        f'<classMention id="{who}"><mentionClass id="X"/></classMention>'
        for who, a, b in spans
    )
    return f'<annotations textSource="n.txt">{"".join(parts)}</annotations>'


@pytest.mark.parametrize(
    "files",
    [
        {"ada_n.xml": mae(("0~3", "ana")), "ben_n.xml": mae(("9~13", "Lima"))},
        {"n.txt": TEXT, "n.txt.knowtator.xml": knowtator(("ada", 0, 3), ("ben", 9, 13))},
    ],
)
def test_two_people_in_one_folder(load, tmp_path, files):
    folder = write_files(tmp_path / "both", files)
    with pytest.raises(InputError, match="majority, ada, ben"):
        load(folder)
    assert load(folder, annotators="ada").gold == [("Ana", "X")]
    assert load(folder, annotators="both").gold == [("Ana", "X"), ("Lima", "X")]


def test_medcat(load):
    def export(*projects):
        documents = ([{"text": TEXT, "annotations": spans}] for spans in projects)
        return [{"projects": [{"documents": each} for each in documents]}]

    guess = {"name": "Status", "value": "Other", "validated": False}
    ana = {"start": 0, "end": 3, "cui": "C1", "user": "ada", "meta_anns": [guess]}
    lima = {"start": 9, "end": 13, "cui": "C2", "user": "ben"}
    (shared,) = load(export([ana, lima]))
    assert [span.attributes for span in shared.annotations] == [{}, {}]
    assert not shared.coverage.has_attribute("Status")
    with pytest.raises(InputError, match="majority, ada, ben"):
        load(export([ana], [lima]))


def test_prodigy_does_not_make_a_predicted_id_gold(load, tmp_path):
    spans = [Mention.at(0, 3, "X", kb_id="Q1", kb_score=0.9), Mention.at(9, 13, "X", kb_id="Q2")]
    path, _ = write(tmp_path, "prodigy", TEXT, spans)
    assert [span.kb_id for span in load(path).spans] == [None, "Q2"]
    assert load(path, id_field="kb_id").spans[0].kb_id == "Q1"


def test_own_tokens_need_no_tokenizer(tmp_path):
    write_files(tmp_path, {"a.conll": "đến O\nHuế B-LOC\n"})
    (doc,) = pnr.read(tmp_path / "a.conll", lang="vi")
    assert doc.lang_ == "vi" and doc.spans["sc"][0].text == "Huế"


def test_no_file_has_a_name_that_windows_refuses(tmp_path):
    path, _ = write(tmp_path, "brat", TEXT, [], fields={"id": "Con.1"})
    assert (path / "Con_.1.txt").exists()
