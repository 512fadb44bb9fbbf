"""`--link` and `--kb`, from gold and lists to a table with identifiers."""

import csv

import pytest
import spacy
import srsly

import spacy_pnrnet as pnr

from ..helpers import SMALL, TEXTS, note_rows, write_files

IDS = {"Lima": "P:1", "Peru": "P:2", "England": "P:3"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = note_rows(range(40))
    for row in rows:
        row["spans"] = [
            {"start": a, "end": b, "label": label, "kb_id": IDS.get(row["text"][a:b])}
            for a, b, label in row.pop("label")
        ]
    srsly.write_jsonl("gold.jsonl", rows)
    return write_files(tmp_path, {"kb.csv": "id,name\nN:7,Ana\nN:8,Zzyzx\n", "in/a.txt": TEXTS[1]})


def saved_bytes(model):
    return b"".join(path.read_bytes() for path in model.rglob("*") if path.is_file())


def test_without_it_no_string_or_id_is_kept_and_one_line_offers_it(folder, capsys):
    pnr.train("gold.jsonl", "model", **SMALL)
    assert capsys.readouterr().out.count("--link") == 1
    assert not any(word in saved_bytes(folder / "model") for word in (b"England", b"P:3"))


def test_ids_go_from_the_gold_and_a_kb_to_the_scores_and_the_table(folder, capsys, spacy_cli):
    pnr.train("gold.jsonl", "model", kb="kb.csv", **SMALL)
    notice = "It holds strings of your gold's mentions, and the terminology's names"
    assert notice in capsys.readouterr().out
    saved = saved_bytes(folder / "model")
    assert b"England" in saved and not any(word in saved for word in (b"governor", b"mayor"))
    assert srsly.read_json("model-training/scores.json")["ids"]
    spacy_cli("pnrnet", "predict", "model", "in", "table.csv")
    with (folder / "table.csv").open(encoding="utf-8-sig") as table:
        ids = [row["kb_id"] for row in csv.DictReader(table)]
    assert ids == ["N:7", "", "P:1"]
    spacy_cli("package", "model", ".", "--build", "none")
    (packaged,) = folder.glob("en_pipeline-*/en_pipeline/en_pipeline-*")
    spacy_cli("pnrnet", "predict", packaged, "in", "shards", "--shard-size", 1)
    (row,) = srsly.read_jsonl(*folder.glob("shards/*.jsonl"))
    assert [span.get("kb_id", "") for span in row["spans"]] == ids
    # A kb's names are not taught.
    assert not spacy.load("model").get_pipe("pnrnet").lexicon.matcher


def test_a_list_s_matches_are_not_saved_as_gold(folder):
    write_files(folder, {"terms.csv": "term,label,id\ntoday,DAY,D:1\n"})
    options = {"terms": "terms.csv", "labels": ["DAY=DAY"], "link": True}
    nlp = pnr.train("gold.jsonl", **options, **SMALL)
    assert {name.kb_id for name in nlp.get_pipe("pnrnet_linker").kb.gold} == set(IDS.values())
    assert "today" not in {string.text for string in nlp.get_pipe("pnrnet").lexicon.gold}


def test_a_kb_with_no_ids_is_refused_before_training(folder, capsys):
    write_files(folder, {"names.txt": "Ana\nLima\n"})
    with pytest.raises(pnr.InputError, match=r"names\.txt: it has no ids"):
        pnr.train("gold.jsonl", "model", kb="names.txt", **SMALL)
    assert "Training for" not in capsys.readouterr().out
