"""A pipeline that was trained with `min_recall`, through each of its interfaces."""

import json
from pathlib import Path

import pyarrow.parquet
import pytest
import spacy
import srsly
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import spacy_pnrnet as pnr
from spacy_pnrnet.deploy.optimize import optimize
from spacy_pnrnet.model import thinc_model
from spacy_pnrnet.training.stages import sequence

from ..helpers import SMALL, TEXTS, fit, found, make_example, write_export, write_files
from .conftest import DOUBT, SURE, TRAINING

PROMISE = "at least 95% of the words of PER, GPE together, with 95% confidence"


@pytest.fixture
def redact(spacy_cli, redactor_path, redactor, monkeypatch):
    monkeypatch.setattr("spacy_pnrnet.deploy.tagger.load_pipeline", lambda *_: redactor)
    return lambda *given, **more: spacy_cli("pnrnet", "redact", redactor_path, *given, **more)


@pytest.mark.filterwarnings("error:This redaction")
def test_a_doubtful_word_is_hidden_and_other_labels_are_learned_but_kept(redactor, redactor_path):
    assert pnr.redact(redactor(DOUBT)) == "[PER] saw [GPE]. Yes"
    assert (7, 11, "GPE") in {(m.start, m.end, m.label) for m in pnr.mentions(redactor(DOUBT))}
    mill = redactor(f"{TEXTS[2]} 7")
    assert "FAC" in {span.label_ for span in mill.spans["sc"]} and "old mill" in pnr.redact(mill)
    assert [pnr.redact(doc) for doc in redactor.pipe(["", " \n", DOUBT])][:2] == ["", " \n"]
    (plain := spacy.load(redactor_path)).get_pipe("pnrnet").redaction = None
    assert found(plain(DOUBT)) == {(0, 2, "PER")}


def test_only_a_higher_threshold_or_new_weights_end_the_promise(redactor_path):
    low, high = (
        spacy.load(redactor_path, config={"components.pnrnet.threshold": t}) for t in (0.5, 1.0)
    )
    assert PROMISE in low(DOUBT).spans["sc"].attrs["promise"]
    for nlp, expected in ((high, DOUBT), (fit(low, steps=1, rate=1e-9), "[PER] saw [GPE]. Yes")):
        with pytest.warns(UserWarning, match="no certified recall"):
            assert pnr.redact(nlp(DOUBT)) == expected


def test_the_summary_scores_report_and_card_judge_it_as_redaction(redactor_path, capsys):
    data, dev = (redactor_path.with_name(name) for name in ("all.jsonl", "dev.jsonl"))
    pnr.train(data, redactor_path, dev=dev, **TRAINING)
    printed, card = capsys.readouterr().out, (redactor_path / "README.md").read_text("utf-8")
    report = (redactor_path.with_name("model-training") / "report.html").read_text("utf-8")
    for text in (printed, card, report):
        assert PROMISE in text and "leaves no leak in 84 of the 84 documents" in text
        assert "Dictionary: hidden" in text and "The dictionary baseline leaves" in text
    assert "DOES NOT HOLD" not in printed and "F1" not in printed and "Oslo" not in card


def test_a_promise_that_fails_on_the_scored_documents_is_pointed_out(redactor_path, spacy_cli):
    write_export("new.jsonl", range(400, 403), ["Nothing [PER much happened]."])
    assert "DOES NOT HOLD" in spacy_cli("pnrnet", "evaluate", redactor_path, "new.jsonl")


def test_evaluate_counts_leaks_by_word_and_lists_them_first(trained, spacy_cli, trained_path):
    marked = ["[PER Ana met] the mayor of [GPE Lima] today.", "[GPE Washington] replied."]
    docs = [make_example(trained, each).reference for each in [*marked, TEXTS[4]]]
    assert pnr.evaluate(trained, docs)["redaction"] is None
    scores = pnr.evaluate(trained, docs, redact="PER,GPE", html="a.html", look_up=lambda _: [])
    ours, theirs = (scores["redaction"][side]["overall"] for side in ("pipeline", "look_up"))
    assert ours == {
        **{"words": 4, "hidden_words": 3, "mentions": 3, "hidden_mentions": 2},
        **{"documents": 2, "clean_documents": 1, "all_words": 15, "all_hidden": 6},
    }
    assert (theirs["words"], theirs["hidden_words"]) == (4, 0)
    page = Path("a.html").read_text("utf-8")
    assert page.index('<span class="leaked">met </span>') < page.index('id="documents"')
    pnr.write(docs, "gold.jsonl")
    printed = spacy_cli("pnrnet", "evaluate", trained_path, "gold.jsonl", "--redact", "PER,GPE")
    assert printed.index("no certified recall") < printed.index("75.0%") < printed.index("F1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_recall": 0.999}, r"too small .* needs at least [\d,]+ mentions in [\d,]+"),
        ({"min_recall": 0.5, "redact": ["PERSON"]}, "'PERSON'.*FAC, GPE, ORG, PER"),
        ({"redact": "PER"}, "--min-recall"),
        ({"min_recall": 1}, "less than 1"),
    ],
)
def test_what_cannot_be_certified_is_refused_before_training(options, message, monkeypatch):
    monkeypatch.setattr(sequence, "fit", lambda *_: pytest.fail("It trained."))
    with pytest.raises(pnr.InputError, match=message):
        pnr.train(write_export("all.jsonl", range(40)), **SMALL, **options)


def test_copies_of_the_training_texts_certify_nothing():
    data = write_export("all.jsonl", range(60))
    with pytest.raises(pnr.InputError, match="It has 0 mentions"):
        pnr.train(data, dev=data, min_recall=0.8, **SMALL)


def test_fine_tuning_certifies_again_or_is_told_not_to(redactor_path):
    data = write_export("new.jsonl", range(300, 318), SURE)
    with pytest.raises(pnr.InputError, match="The base had it"):
        pnr.train(data, base=redactor_path)
    options = {"base": redactor_path, "dev": redactor_path.with_name("dev.jsonl"), "epochs": 8}
    tuned = pnr.train(data, **options)
    with_new_label = write_export("days.jsonl", range(300, 320), [*SURE, "[DAY Today] came."])
    plain = pnr.train(with_new_label, **options, recipe="min_recall=0")
    assert PROMISE in tuned.meta["redaction"] and tuned.get_pipe("pnrnet").redaction
    assert "redaction" not in plain.meta and not plain.get_pipe("pnrnet").redaction


def test_an_optimized_copy_is_certified_again_if_it_gets_dev(redactor_path, spacy_cli, monkeypatch):
    dev = redactor_path.with_name("dev.jsonl")
    command = ["pnrnet", "optimize", redactor_path, "--min-speedup", 0]
    assert PROMISE in spacy_cli(*command, "fast", "--data", dev)
    monkeypatch.setattr(optimize, "export_networks", lambda nlp: nlp)  # It is slow.
    assert "NO certified recall" in spacy_cli(*command, "unsure")
    assert PROMISE not in Path("unsure/README.md").read_text("utf-8")
    slow, fast, unsure = map(spacy.load, (redactor_path, "fast", "unsure"))
    text = " ".join([DOUBT, *TEXTS])
    (expected,) = slow.get_pipe("pnrnet").score_words([slow.make_doc(text)])
    monkeypatch.setattr(thinc_model, "batch_windows", lambda *_: pytest.fail("PyTorch ran it."))
    (ours,) = fast.get_pipe("pnrnet").score_words([fast.make_doc(text)])
    for label, scores in expected.word_scores.items():
        assert ours.word_scores[label] == pytest.approx(scores, rel=1e-2, abs=1e-7)
    assert pnr.redact(fast(DOUBT)) == "[PER] saw [GPE]. Yes"
    assert fast.get_pipe("pnrnet").redaction.promise
    assert unsure.get_pipe("pnrnet").redaction.promise is None


def test_copies_of_one_dev_text_cannot_certify_an_optimized_copy(
    redactor_path, spacy_cli, monkeypatch
):
    monkeypatch.setattr(optimize, "export_networks", lambda nlp: nlp)
    line = next(srsly.read_jsonl(redactor_path.with_name("dev.jsonl")))
    srsly.write_jsonl("copies.jsonl", [line] * 100)
    options = ["--data", "copies.jsonl", "--min-speedup", 0]
    printed = spacy_cli("pnrnet", "optimize", redactor_path, "fast", *options)
    assert "99 dev documents are near-copies" in printed and "NO certified recall" in printed


def test_the_command_writes_only_the_text_and_the_named_fields(redact):
    srsly.write_jsonl("in.jsonl", [{"id": 1, "body": DOUBT, "who": "Bo", "spans": [[0, 2, "PER"]]}])
    assert PROMISE in redact("in.jsonl", "a.jsonl", "--style", "numbered", "--keep-fields", "id")
    assert list(srsly.read_jsonl("a.jsonl")) == [{"id": 1, "text": "[PER_1] saw [GPE_1]. Yes"}]
    assert "no certified recall" in redact("in.jsonl", "a.csv", "--redact", "PER")
    assert Path("a.csv").read_text("utf-8-sig").splitlines() == ["text", "[PER] saw Oslo. Yes"]
    for options, message in [
        (["b.jsonl", "--keep-fields", "body", "--skip-bad"], "would copy its text"),
        (["b.jsonl", "--keep-fields", "ID"], "line 1: it has no field 'ID'"),
        (["b.jsonl", "--redact", "PERSON"], "FAC, GPE, ORG, PER"),
        (["b.spacy"], "jsonl, csv, parquet"),
    ]:
        assert message in redact("in.jsonl", *options, fails=True)
    write_files(Path(), {"letters/a.txt": DOUBT.encode("utf-16")})
    assert "UTF-16" in redact("letters", "b.jsonl", "--encoding", "cp1252", fails=True)
    assert not list(Path().glob("b.*"))


def test_the_command_takes_a_certified_label_that_only_dev_had(spacy_cli):
    data = write_export("all.jsonl", range(18), SURE)
    dev = write_export("dev.jsonl", range(100, 130), [*SURE, "[DAY Today] came."])
    nlp = pnr.train(data, "model", dev=dev, min_recall=0.5, **SMALL)
    assert "DAY" not in nlp.get_pipe("pnrnet").labels
    options = ["--redact", "DAY,FAC,GPE,ORG,PER"]
    assert "at least 50%" in spacy_cli("pnrnet", "redact", "model", dev, "a.jsonl", *options)


def test_shards_of_another_style_or_of_predict_are_not_taken_for_finished(
    redact, spacy_cli, redactor_path
):
    srsly.write_jsonl("in.jsonl", [{"text": DOUBT}])
    spacy_cli("pnrnet", "predict", redactor_path, "in.jsonl", "tagged")
    redact("in.jsonl", "out")
    assert "1 finished shards" in redact("in.jsonl", "out")
    for options in (["tagged"], ["out", "--style", "mask"]):
        assert "another redaction" in redact("in.jsonl", *options, fails=True)


@pytest.mark.usefixtures("without_transformers")
@pytest.mark.parametrize("workers", [["--n-process", 2], ["--ray", "local"]])
def test_workers_and_ray(redact, workers):
    srsly.write_jsonl("in.jsonl", [{"text": DOUBT, "id": n} for n in range(4)])
    assert PROMISE in redact("in.jsonl", "out", "--shard-size", 2, "--keep-fields", "id", *workers)
    rows = [row for part in sorted(Path("out").glob("part-*")) for row in srsly.read_jsonl(part)]
    assert rows == [{"id": n, "text": "[PER] saw [GPE]. Yes"} for n in range(4)]


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from([DOUBT, *TEXTS]), min_size=1, max_size=3),
    st.sampled_from(["label", "mask", "numbered"]),
    st.sampled_from(["jsonl", "spacy", "parquet", "folder"]),
    st.sampled_from(["a.jsonl", "a.csv", "shards"]),
)
def test_no_hidden_word_reaches_any_output(
    redact, redactor, tmp_path_factory, sentences, style, kind, name
):
    doc, folder = redactor(text := "\n".join(sentences)), tmp_path_factory.mktemp("case")
    covered = {t.i for span in doc.spans["sc"] if span.label_ in ("PER", "GPE") for t in span}
    hidden = {doc[i].text for i in covered} - {t.text for t in doc if t.i not in covered}
    hidden = {word for word in hidden if word.istitle()} - {"The"}  # as in "They"
    source, row = folder / f"in.{kind}", pnr.to_json(doc) | {"copy": text}
    if kind == "folder":
        write_files(source, {f"{' '.join(sorted(hidden))} 1.txt": text})
    elif kind == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), source)
    else:
        doc.user_data["copy"] = text
        pnr.write([doc], source)
    printed = redact(source, folder / "out" / name, "--style", style)
    written = []
    for file in filter(Path.is_file, (folder / "out").rglob("*")):
        if file.suffix == ".parquet":
            assert pyarrow.parquet.read_table(file).to_pylist() == [
                {"text": pnr.redact(doc, style)}
            ]
        written += [file.name, file.read_bytes().decode(errors="replace")]
    everything = json.dumps([printed, *written])
    assert written and not [word for word in hidden - {"Bo"} if word in everything]
    assert "Bo " not in everything
