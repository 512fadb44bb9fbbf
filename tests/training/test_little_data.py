"""Training from a few documents, a term list, plain text, a teacher, and gold with gaps."""

import pytest
import spacy
import srsly

import spacy_pnrnet as pnr
from spacy_pnrnet.annotations.span_groups import get_coverage
from spacy_pnrnet.model.thinc_model import get_shim
from spacy_pnrnet.training.self_training import SelfTraining

from ..helpers import SMALL, found, parse, write_export, write_files

DRUGS = ["aspirin", "heparin", "codeine", "insulin", "lithium"]
ILLS = ["fever", "gout", "acute pain", "asthma"]
MARKED = [f"Then [DRUG {drug}] eased the [ILL {ill}] again." for drug in DRUGS for ill in ILLS]
TEXTS, GOLD = zip(*map(parse, MARKED), strict=True)
FEW = SMALL | {"hold_out": False, "epochs": 15}
TERMS = "term,label\n" + "".join(
    f"{term},{label}\n" for label, terms in (("DRUG", DRUGS), ("ILL", ILLS)) for term in terms
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {f"notes/{n}.txt": f"{text} {n + 500}" for n, text in enumerate(TEXTS)})
    write_export(tmp_path / "few.jsonl", range(20), MARKED)
    return write_files(tmp_path, {"terms.csv": TERMS})


def tags_everything(nlp):
    return tuple(found(doc) for doc in nlp.pipe(TEXTS)) == GOLD


def only(label, numbers):
    rows = srsly.read_jsonl(write_export("all.tmp", numbers, MARKED))
    return [row | {"label": [span for span in row["label"] if span[2] == label]} for row in rows]


def saved_bytes(model):
    return b"".join(path.read_bytes() for path in model.rglob("*") if path.is_file())


def test_a_few_documents_all_train_and_get_no_score(folder, capsys):
    nlp = pnr.train("few.jsonl", "model", **FEW)
    assert tags_everything(nlp) and "No trustworthy score exists" in capsys.readouterr().out
    assert len(pnr.read("model-training/corpus/train.spacy")) == 20
    assert not (folder / "model-training/scores.json").exists()
    assert not nlp.meta.get("performance")


def test_a_list_alone_teaches_and_is_not_saved(folder, capsys):
    write_files(folder, {"terms.csv": TERMS + "zolpidextra,DRUG\n"})
    nlp = pnr.train("notes", "model", terms="terms.csv", **FEW)
    assert tags_everything(nlp) and nlp.pipe_names == ["pnrnet"]
    assert b"zolpidextra" not in saved_bytes(folder / "model")
    assert b"heparin" not in saved_bytes(folder / "model")
    assert "No trustworthy score exists" in capsys.readouterr().out
    matched = srsly.read_json("model-training/terms.json")["matched"]
    assert {row["term"]: row["matches"] for row in matched} == {
        **dict.fromkeys(DRUGS, 4),
        **dict.fromkeys(ILLS, 5),
    }


def test_a_kept_list_adds_its_matches_after_loading(folder):
    write_files(folder, {"terms.csv": TERMS + "Never Seen,PLACE\n"})
    pnr.train("few.jsonl", "model", terms="terms.csv", keep_terms=True, **FEW)
    (folder / "terms.csv").unlink()
    nlp = spacy.load("model")
    assert tags_everything(nlp)
    with nlp.select_pipes(disable="pnrnet"):
        assert found(nlp("In never seen.")) == {(3, 13, "PLACE")}


def test_the_gold_overrules_the_list_and_the_list_adds_a_label(folder, capsys):
    srsly.write_jsonl("drugs.jsonl", only("DRUG", range(20)))
    write_files(folder, {"terms.csv": TERMS + "eased,DRUG\n"})
    # In fewer steps, it depends on the seed whether "acute" is tagged too.
    longer = FEW | {"epochs": 30}
    nlp = pnr.train("drugs.jsonl", "model", terms="terms.csv", unlabelled="notes", **longer)
    assert tags_everything(nlp) and "'eased' as DRUG 20 times" in capsys.readouterr().out
    assert nlp.meta["training"]["taught_labels"] == ["ILL"]


def test_machine_labels_never_count_in_a_score():
    srsly.write_jsonl("drugs.jsonl", only("DRUG", range(40)))
    pnr.train("drugs.jsonl", "model", terms="terms.csv", **FEW | {"hold_out": True})
    scores = srsly.read_json("model-training/scores.json")
    assert scores["overall"]["gold"] == scores["overall"]["predicted"] == scores["documents"]


def test_sources_with_different_labels_teach_them_all(folder):
    (folder / "data").mkdir()
    srsly.write_jsonl("data/drugs.jsonl", only("DRUG", range(20)))
    srsly.write_jsonl("data/ills.jsonl", only("ILL", range(20, 40)))
    assert [get_coverage(doc).labels for doc in pnr.read("data", coverage="own")] == [
        {"DRUG"}
    ] * 20 + [{"ILL"}] * 20
    assert tags_everything(pnr.train("data", coverage="own", **FEW))


def test_partial_gold_teaches_what_it_leaves_out(capsys):
    rows = list(srsly.read_jsonl(write_export("all.jsonl", range(60), MARKED)))
    gappy = [row | {"label": row["label"] if row["id"] < 20 else []} for row in rows]
    srsly.write_jsonl("gappy.jsonl", gappy)
    assert tags_everything(pnr.train("gappy.jsonl", partial=True, empty="gold", **FEW))
    assert "No trustworthy score exists" in capsys.readouterr().out


def test_prodigy_s_answers_are_right_wrong_or_unknown():
    def answer(text, start, end, said):
        spans = [{"start": start, "end": end, "label": "DRUG"}]
        return {"text": text, "spans": spans, "answer": said, "_view_id": "ner"}

    rows = [answer(TEXTS[0], 5, 12, "accept"), answer(TEXTS[0], 13, 18, "reject")]
    srsly.write_jsonl("answers.jsonl", rows)
    (doc,) = pnr.read("answers.jsonl")
    coverage = get_coverage(doc)
    assert found(doc) == {(5, 12, "DRUG")} and coverage.partial
    assert coverage.rejected == (pnr.Mention.at(13, 18, "DRUG"),)


def test_any_pipeline_that_writes_entities_teaches():
    teacher = spacy.blank("en")
    patterns = [{"label": "Medicine", "pattern": drug} for drug in DRUGS]
    patterns += [{"label": "ILL", "pattern": ill} for ill in ILLS]
    teacher.add_pipe("entity_ruler").add_patterns(patterns)
    assert tags_everything(pnr.train("notes", teacher=teacher, labels={"Medicine": "DRUG"}, **FEW))


def test_a_teacher_that_finds_nothing_is_an_error(folder):
    silent = spacy.blank("en")
    silent.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": "xyz"}])
    with pytest.raises(pnr.InputError, match="finds nothing"):
        pnr.train("notes", "model", teacher=silent, **FEW)
    assert not (folder / "model").exists()


def test_plain_text_may_be_a_generator_and_the_budget_ends_it(capsys):
    texts = (f"{text} {n + 500}" for n, text in enumerate(TEXTS))
    nlp = pnr.train("few.jsonl", unlabelled=texts, minutes=1e-4, **FEW)
    assert nlp.meta["training"]["self_training"]["rounds"] == 1
    assert "Stopped at the budget" in capsys.readouterr().out


@pytest.mark.parametrize("hold_out", [True, False])
def test_rounds_that_do_harm_are_not_kept(hold_out, monkeypatch):
    def spoil(self, *arguments):
        for weight in get_shim(self.pipe.model).network.parameters():
            weight.data.zero_()

    monkeypatch.setattr(SelfTraining, "_update", spoil)
    nlp = pnr.train("few.jsonl", unlabelled="notes", **FEW | {"hold_out": hold_out})
    facts = nlp.meta["training"]["self_training"]
    assert facts["rounds"] and not facts["kept_round"] and tags_everything(nlp)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("notes", {}, "--terms"),
        ("few.jsonl", {"keep_terms": True}, "--terms"),
        ("few.jsonl", {"unlabelled": "notes", "minutes": 0}, "minutes"),
        ("few.jsonl", {"unlabelled": "missing"}, "missing"),
        ("few.jsonl", {"terms": "missing.csv"}, "missing"),
    ],
)
def test_options_that_cannot_work_are_refused(data, options, message):
    with pytest.raises(pnr.InputError, match=message):
        pnr.train(data, **FEW | options)
