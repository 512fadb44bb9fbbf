"""A user's files, from annotations to a wheel."""

import zipfile
from contextlib import suppress

import numpy
import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from ..helpers import MARKED, SMALL_OVERRIDES, found, parse, write_export, write_files
from ..ldc_samples import ace_release

SECRET = "Zzyzxqua"
CHINESE = ["[ORG [GPE 中国]银行]在[GPE 上海]开会。", "[PER 李明]访问了[ORG [GPE 北京]大学]。"]


def write_notes(path, marked):
    """Each text in six notes, with a number to tell them apart."""
    notes = (parse(f"{text} {number}") for number in range(6) for text in marked)
    records = [{"text": text, "label": sorted(spans), "patient": text[-1]} for text, spans in notes]
    srsly.write_jsonl(path, records)
    return path


def texts_in(path):
    return [doc.text for doc in DocBin().from_disk(path).get_docs(spacy.blank("en").vocab)]


def custom(step, name, *options):
    return step(name, "--corpus", "custom", "--hold_out", "true", *options)


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", SMALL_OVERRIDES)


def test_offsets_alone_lead_to_predictions_in_chinese(step, small, project, tmp_path):
    data = write_notes(tmp_path / "a.jsonl", CHINESE)
    step("convert", "--corpus", "custom", "--data", data, "--lang", "zh")
    custom(step, "train", "--epochs", 40)
    nlp = spacy.load(project / "training/custom-cnn/model-best")
    text, gold = parse(CHINESE[0] + " 9")
    assert nlp.lang == "zh" and found(nlp(text)) == gold


def test_the_fine_tokenizer_goes_from_convert_to_the_trained_pipeline(
    step, small, project, tmp_path
):
    marked = ["She has [DIS hepatitis B].", "It binds [PRO c-Jun] and ([PRO AP-1])-like sites."]
    data = ("--data", write_notes(tmp_path / "a.jsonl", marked))
    custom(step, "convert", *data, "--misaligned", "split", "--tokenizer", "standard")
    assert "scored as missed" in custom(step, "check")
    assert "edge inside" not in custom(step, "convert", *data)
    assert "scored as missed" not in custom(step, "check")
    custom(step, "train", "--epochs", 40)
    nlp = spacy.load(project / "training/custom-cnn/model-best")
    for text, gold in (parse(f"{text} 7") for text in marked):
        assert found(nlp(text)) == gold


def test_an_epoch_is_counted_in_the_fine_tokenizers_words(step, small, tmp_path, capsys):
    # Four training notes of 4 standard words, or of 244 fine ones, in batches of 450 words.
    marked = ["[PRO IL2] binds " + "a(b)" * 60 + "c"]
    for part, numbers in {"train": range(4), "dev": [4], "test": [5]}.items():
        write_export(tmp_path / f"{part}.jsonl", numbers, marked)
    for tokenizer, steps in (("standard", 5), ("fine", 15)):
        custom(step, "convert", "--data", tmp_path, "--tokenizer", tokenizer)
        printed = ""
        with suppress(SystemExit):  # So few steps may learn nothing.
            printed = custom(step, "train", "--epochs", 5)
        assert f"Training for {steps} steps" in printed + capsys.readouterr().out


def test_the_fine_tokenizer_does_not_replace_a_configs_own_callback(step, tmp_path, monkeypatch):
    data = write_notes(tmp_path / "a.jsonl", MARKED)
    custom(step, "convert", "--data", data, "--tokenizer", "fine")
    own = """--initialize.before_init={"@callbacks":"spacy.copy_from_base_model.v1"}"""
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", f"'{own}'")
    with pytest.raises(SystemExit, match=r"sets initialize\.before_init"):
        custom(step, "train")


def test_a_group_stays_in_one_part(step, project, tmp_path):
    data = write_notes(tmp_path / "a.jsonl", MARKED[:2])
    custom(step, "convert", "--data", data, "--group", "patient")
    parts = [texts_in(path) for path in project.glob("corpus/custom/*.spacy")]
    patients = [len({text[-1] for text in texts}) for texts in parts]
    assert all(patients) and sum(patients) == 6
    assert "Warning: train: under 20 mentions each of GPE" in custom(step, "check")


@pytest.mark.parametrize("config", ["cnn", "cpu"])
def test_the_wheel_holds_no_word_of_the_data_and_no_unchosen_licence(
    step, project, tiny_bert, tmp_path, config
):
    data = write_notes(tmp_path / "a.jsonl", [f"[PER {SECRET}] left.", *MARKED])
    custom(step, "convert", "--data", data)
    encoder = ["--encoder", tiny_bert] if config == "cpu" else []
    custom(step, "train", "--config", config, "--epochs", 25, *encoder)
    custom(step, "package", "--config", config, "--name", f"notes_{config}")
    (path,) = project.glob(f"packages/en_notes_{config}-*.whl")
    with zipfile.ZipFile(path) as wheel:
        files = {name.rpartition("/")[2]: wheel.read(name) for name in wheel.namelist()}
        holders = [n for n in wheel.namelist() if SECRET.lower().encode() in wheel.read(n).lower()]
    assert not holders and b"PER" in files["strings.json"]
    meta = srsly.json_loads(files["meta.json"])
    assert not meta["license"] and b"MIT" not in files["METADATA"]
    assert meta["labels"] == {"pnrnet": ["FAC", "GPE", "ORG", "PER"]}


def test_fine_tuning_keeps_old_labels_and_learns_new_ones(step, project, trained_path, tmp_path):
    marked = ["[VEH A bus] left [GPE Lima].", MARKED[0]]
    custom(
        step, "convert", "--data", write_notes(tmp_path / "a.jsonl", marked), "--base", trained_path
    )
    custom(step, "train", "--base", trained_path, "--epochs", 80)
    nlp = spacy.load(project / "training/custom-cnn/model-best")
    assert nlp.get_pipe("pnrnet").labels == ("FAC", "GPE", "ORG", "PER", "VEH")
    for text, gold in (parse(f"{text} 7") for text in marked):
        assert found(nlp(text)) == gold


def test_little_gold_a_list_and_plain_text_go_through_every_step(step, small, project, tmp_path):
    write_files(tmp_path, {"terms.txt": "today\n", "notes/a.txt": "Not today."})
    little = ["--corpus", "custom", "--terms", f"DAY={tmp_path / 'terms.txt'}"]
    little += ["--unlabelled", tmp_path / "notes"]
    step("convert", *little, "--data", write_notes(tmp_path / "a.jsonl", MARKED))
    step("check", *little)
    step("train", *little, "--epochs", 30)
    assert "No score: " in step("evaluate", *little)
    nlp = spacy.load(project / "training/custom-cnn/model-best")
    text, gold = parse(MARKED[1].replace("today", "[DAY today]") + " 7")
    # Only the list teaches DAY, and a list is taken to miss some, so no other word is denied it.
    assert gold <= found(nlp(text)) and {span[2] for span in found(nlp(text)) - gold} <= {"DAY"}


def test_spacys_ner_is_scored_on_the_same_terms(step, project, tiny_bert, tmp_path):
    data = write_notes(tmp_path / "a.jsonl", ["[PER Ana] met us.", "They toured [GPE Peru]."])
    custom(step, "convert", "--data", data)
    config = ("--config", "benchmarks/ner.cfg")
    custom(step, "train", *config, "--encoder", tiny_bert, "--epochs", 40)
    custom(step, "evaluate", *config)
    assert srsly.read_json(project / "metrics/custom-ner.json")["overall"]["f"] == 1


@pytest.mark.parametrize("name", ["glove.txt", "word2vec.bin"])
def test_the_paper_config_on_ace_tags_raw_text(
    step, project, tiny_bert, tagger_and_vectors, tmp_path, monkeypatch, name
):
    vectors = {
        "glove.txt": "lima 1 2 3\nmayor 4 5 6\n",
        "word2vec.bin": b"1 3\nlima " + numpy.array([1, 2, 3], dtype="<f4").tobytes() + b"\n",
    }
    write_files(tmp_path, vectors)
    ace = ("--corpus", "ace05", "--config", "paper")
    step("convert", *ace, "--data", write_files(tmp_path / "LDC2006T06", ace_release()))
    assert "7,194" in step("check", *ace)
    inputs = ("--encoder", tiny_bert, "--tagger", tagger_and_vectors)
    with pytest.raises(SystemExit, match=r"GloVe vectors. Save them as .*glove.6B.100d.txt"):
        step("train", *ace, *inputs)

    monkeypatch.setenv(
        "SPACY_CONFIG_OVERRIDES",
        "--components.pnrnet.model.width 32 --training.optimizer.learn_rate.initial_rate 0.02 "
        "--components.pnrnet.model.decoder_depth 1 --components.pnrnet.model.dropout 0 "
        "--components.pnrnet.model.pyramid_depth 4 --training.dropout 0",
    )
    step("train", *ace, *inputs, "--vectors", tmp_path / name, "--epochs", 80)
    assert "Scored 1 documents" in step("evaluate", *ace)
    no_threshold = {"components.pnrnet.threshold": 0.0}
    nlp = spacy.load(project / "training/ace05-paper/model-best", config=no_threshold)
    doc = nlp("In lima")
    assert doc[1].tag_ and doc[1].vector.tolist() == [1, 2, 3] and doc.spans["sc"]
