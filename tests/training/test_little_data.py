"""Training from a few documents, a term list, plain text, a teacher, and partial gold."""

from random import Random

import pytest
import spacy
import srsly

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.span_groups import get_coverage

from ..helpers import SMALL, found, parse, write_export, write_files

DRUGS = ["aspirin", "heparin", "codeine", "insulin", "lithium"]
NEW_DRUGS = ["morphine", "warfarin", "digoxin", "naproxen", "ramipril"]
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
    assert tags_everything(nlp) and "No score: " in capsys.readouterr().out
    assert len(pnr.read("model-training/corpus/train.spacy")) == 20
    assert not (folder / "model-training/scores.json").exists()
    assert not nlp.meta.get("performance")


@pytest.mark.parametrize(
    ("options", "is_offered"),
    [
        ({}, True),
        ({"config": "gpu"}, False),
        ({"lang": "de"}, False),
        ({"partial": True}, False),
        ({"terms": "terms.csv"}, False),
    ],
    ids=str,
)
def test_little_gold_is_offered_the_larger_model(options, is_offered, tiny_bert, capsys):
    quick = {"epochs": 3, "overrides": {"vars.encoder": str(tiny_bert)}}
    pnr.train("few.jsonl", "model", **{"config": "cpu", **quick, **options})
    assert ("--config gpu would train for about" in capsys.readouterr().out) == is_offered


def test_a_list_alone_teaches_and_is_not_saved(folder, capsys):
    write_files(folder, {"terms.csv": TERMS + "zolpidextra,DRUG\n"})
    nlp = pnr.train("notes", "model", terms="terms.csv", **FEW)
    assert tags_everything(nlp) and nlp.pipe_names == ["pnrnet"]
    assert nlp.get_pipe("pnrnet").threshold >= 0.7
    assert b"zolpidextra" not in saved_bytes(folder / "model")
    assert b"heparin" not in saved_bytes(folder / "model")
    assert "No score: " in capsys.readouterr().out
    matched = srsly.read_json("model-training/terms.json")["matched"]
    assert {row["term"]: row["matches"] for row in matched} == {
        **dict.fromkeys(DRUGS, 4),
        **dict.fromkeys(ILLS, 5),
    }


def test_a_kept_list_is_read_by_the_network_and_takes_new_terms(folder, capsys):
    # Nothing but the list says which of the two words is the drug.
    rng = Random(0)
    words = ["".join(rng.choices("abcdefgh", k=6)) for _ in range(200)]
    pairs = [rng.sample([f"[DRUG {a}]", b], 2) for a, b in zip(words, words[100:], strict=False)]
    write_export(folder / "pairs.jsonl", range(80), [f"Then {a} and {b} came." for a, b in pairs])
    write_files(folder, {"drugs.txt": "\n".join(words[:90])})
    # Hiding matches teaches it to trust a word's own vector too, which is random for new words.
    overrides = FEW["overrides"] | {"components.pnrnet.model.match_dropout": 0}
    options = FEW | {"overrides": overrides}
    pnr.train("pairs.jsonl", "model", terms="DRUG=drugs.txt", keep_terms=True, **options)
    assert "It holds the term list" in capsys.readouterr().out
    (folder / "drugs.txt").unlink()
    nlp = spacy.load("model")
    texts = [f"Then {a} and {b} came. 1" for a, b in zip(words[80:], words[180:], strict=False)]

    def seconds():
        return sum((16, 22, "DRUG") in found(doc) for doc in nlp.pipe(texts[10:]))

    assert all((5, 11, "DRUG") in found(doc) for doc in nlp.pipe(texts[:10]))
    before = seconds()
    nlp.get_pipe("pnrnet").add_terms(words[190:], "DRUG")
    assert seconds() == 10 > before


def test_a_list_that_would_gain_is_offered_and_not_kept(capsys):
    nlp = pnr.train("few.jsonl", terms="terms.csv", **FEW)
    assert nlp.get_pipe("pnrnet").lexicon is None and "--keep-terms" in capsys.readouterr().out


def test_the_gold_overrules_the_list_and_the_list_adds_a_label(folder, capsys):
    srsly.write_jsonl("drugs.jsonl", only("DRUG", range(20)))
    write_files(folder, {"terms.csv": TERMS + "eased,DRUG\n"})
    options = {"terms": "terms.csv", "unlabelled": "notes", **FEW}
    with pytest.raises(pnr.InputError, match="--labels ILL=ILL"):
        pnr.train("drugs.jsonl", "model", **options)
    nlp = pnr.train("drugs.jsonl", "model", labels=["ILL=ILL"], **options)
    assert tags_everything(nlp) and "'eased' as DRUG 20 times" in capsys.readouterr().out
    assert nlp.meta["training"]["taught_labels"] == ["ILL"]


def test_plain_text_gains_on_text_that_no_run_has_seen(folder):
    # The gold has each drug in one frame. Plain text has them in others, which then teach too.
    frames = ["Then {} eased it.", "We stopped giving {} on Monday.", "Her dose of {} was halved."]
    gold = [frames[0].format(f"[DRUG {drug}]") for drug in DRUGS] + ["Then it was over."]
    write_export(folder / "gold.jsonl", range(24), gold)
    plain = [f"{frame.format(drug)} {n}" for frame in frames for drug in DRUGS for n in range(12)]
    new = [frame.format(f"[DRUG {drug}]") for frame in frames[1:] for drug in NEW_DRUGS]
    test = write_export(folder / "new.jsonl", range(900, 900 + len(new)), new)
    alone, taught = (
        pnr.evaluate(pnr.train("gold.jsonl", unlabelled=texts, **FEW), test)["overall"]["f"]
        for texts in (None, plain)
    )
    assert taught > alone + 0.2


def test_machine_labels_never_count_in_a_score():
    srsly.write_jsonl("drugs.jsonl", only("DRUG", range(40)))
    options = {"terms": "terms.csv", "labels": ["ILL=ILL"], **FEW, "hold_out": True}
    assert tags_everything(pnr.train("drugs.jsonl", "model", **options))
    # It finds an illness in each test text, where nobody marked one.
    scores = srsly.read_json("model-training/scores.json")
    assert scores["overall"]["gold"] == scores["overall"]["predicted"] == scores["documents"]
    assert scores["unannotated_labels"] == ["ILL"] and "ILL" not in scores["by_label"]


def test_sources_with_different_labels_teach_them_all(folder):
    (folder / "data").mkdir()
    srsly.write_jsonl("data/drugs.jsonl", only("DRUG", range(20)))
    srsly.write_jsonl("data/ills.jsonl", only("ILL", range(20, 40)))
    assert [get_coverage(doc).labels for doc in pnr.read("data", coverage="own")] == [
        {"DRUG"}
    ] * 20 + [{"ILL"}] * 20
    assert tags_everything(pnr.train("data", coverage="own", **FEW))


def test_partial_gold_teaches_what_it_leaves_out(capsys):
    # Each sentence comes five times, and is marked once.
    rows = list(srsly.read_jsonl(write_export("all.jsonl", range(100, 200), MARKED)))
    chosen = {100 + n + 20 * (n % 5) for n in range(20)}
    some = [row | {"label": row["label"] if row["id"] in chosen else []} for row in rows]
    srsly.write_jsonl("some.jsonl", some)
    nlp = pnr.train("some.jsonl", partial=True, empty="gold", **FEW)
    assert tags_everything(nlp) and "No score: " in capsys.readouterr().out
    # Taken as complete, the same gold teaches that these are seldom mentions.
    with pytest.raises(pnr.InputError, match="learned nothing"):
        pnr.train("some.jsonl", empty="gold", **FEW)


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


def test_what_a_teacher_was_trained_on_is_in_no_score_of_its_student(folder):
    pnr.train("few.jsonl", "teacher", **FEW)
    seen = [doc.text for doc in pnr.read("few.jsonl")]
    student = pnr.train("notes", teacher="teacher", unlabelled=seen, **FEW)
    scores = pnr.evaluate(student, write_export(folder / "more.jsonl", range(25), MARKED))
    assert (scores["documents"], scores["trained_on_documents"]["found"]) == (5, 20)


def test_a_bad_record_of_plain_text_is_named_or_skipped(folder, capsys):
    write_files(folder, {"pile.jsonl": f'{{"text": "{TEXTS[0]} 900"}}\n{{"text": 5\n'})
    with pytest.raises(pnr.InputError, match=r"pile\.jsonl, line 2"):
        pnr.train("few.jsonl", unlabelled="pile.jsonl", **FEW)
    assert tags_everything(pnr.train("few.jsonl", unlabelled="pile.jsonl", skip_bad=True, **FEW))
    assert "line 2" in capsys.readouterr().out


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
    assert "which --minutes raises" in capsys.readouterr().out


@pytest.mark.parametrize("hold_out", [True, False])
def test_rounds_that_do_harm_are_not_kept(hold_out):
    # This rate wrecks the weights. The teacher's label first appears in those rounds.
    teacher = spacy.blank("en")
    teacher.add_pipe("entity_ruler").add_patterns([{"label": "DAY", "pattern": "Monday"}])
    options = FEW | {"hold_out": hold_out, "recipe": ["round_rate=50", "rounds=2"]}
    nlp = pnr.train("few.jsonl", teacher=teacher, unlabelled=["We met on Monday."] * 300, **options)
    facts = nlp.meta["training"]["self_training"]
    assert facts["rounds"] == 2 and not facts["kept_round"] and tags_everything(nlp)
    assert nlp.get_pipe("pnrnet").labels == ("DRUG", "ILL")
    assert hold_out or nlp.get_pipe("pnrnet").threshold == 0.3


def test_each_fold_reads_all_of_a_generator_of_unlabelled_text(capsys):
    texts = (f"{text} {n + 500}" for n, text in enumerate(TEXTS))
    pnr.train("few.jsonl", "model", unlabelled=texts, folds=2, recipe="rounds=1", **FEW)
    assert capsys.readouterr().out.count("Round 1 of 1, ") == 3


def test_a_kept_round_with_a_list_raises_the_threshold(capsys):
    nlp = pnr.train("few.jsonl", terms="terms.csv", unlabelled="notes", **FEW)
    assert nlp.get_pipe("pnrnet").threshold >= 0.7 and tags_everything(nlp)
    assert "round_threshold 0.7" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("notes", {}, "--terms"),
        (list(TEXTS), {}, "--terms|Docs"),
        ("few.jsonl", {"min_recall": 0.9}, "--dev"),
        ("few.jsonl", {"link": True}, "no identifier"),
        ("few.jsonl", {"keep_terms": True}, "--terms"),
        ("few.jsonl", {"unlabelled": "notes", "minutes": 0}, "minutes"),
        ("few.jsonl", {"vectors": "terms.csv"}, "no use for the option `vectors`"),
        ("few.jsonl", {"recipe": 'lexicon=["term"]'}, "'terms', 'gold' or 'linked'"),
        ("few.jsonl", {"recipe": 'lexicon=["terms"]'}, "--terms"),
        ("few.jsonl", {"recipe": "masking"}, "NAME=VALUE"),
        ("few.jsonl", {"terms": 3}, "`terms` must be a list"),
        ("few.jsonl", {"labels": 3}, "`labels` must be a list"),
        ("few.jsonl", {"recipe": "epochs=0"}, "`epochs` must be greater than 0"),
        ("few.jsonl", {"unlabelled": "missing"}, "missing"),
        ("few.jsonl", {"terms": "missing.csv"}, "missing"),
    ],
)
def test_options_that_cannot_work_are_refused(data, options, message):
    with pytest.raises(pnr.InputError, match=message):
        pnr.train(data, **FEW | options)
