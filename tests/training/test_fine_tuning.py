import shutil

import pytest
import spacy
import srsly

import spacy_pnrnet as pnr
from spacy_pnrnet.model.thinc_model import get_shim
from spacy_pnrnet.training.stages.fine_tuning import anchor, copy_weights

from ..helpers import GOLD, MARKED, SMALL, SMALL_MODEL, TEXTS, found, parse, write_export

TECHNICAL = "She has [DIS hepatitis B]."
OLD = [*MARKED[:4], TECHNICAL]
# The same people and places, and only the new label marked.
NEW = ["Ana met the mayor of Lima [DAY today].", "The Bank of England governor spoke [DAY today]."]

# Only one of the base's kinds of sentence, so nothing in the data keeps the others.
WITH_DAY = ["[PER Ana] met [PER the mayor of [GPE Lima]] [DAY today]."]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    pnr.train(write_export(folder / "old.jsonl", range(40), OLD), folder / "model", **SMALL)
    return folder / "model"


def test_labels_that_the_new_data_never_uses_are_kept(base, tmp_path):
    data = write_export(tmp_path / "new.jsonl", range(100, 120), NEW)
    nlp = pnr.train(data, tmp_path / "tuned", base=base, epochs=30, hold_out=True)
    assert found(nlp(f"{TEXTS[1]} 99")) == GOLD[1] | {(26, 31, "DAY")}
    assert nlp.config["components"]["pnrnet"]["model"]["width"] == SMALL_MODEL["width"]
    assert [token.text for token in nlp.make_doc(parse(TECHNICAL)[0])][-2:] == ["B", "."]
    scores = srsly.read_json(tmp_path / "tuned-training/scores.json")
    assert scores["overall"]["f"] == 1 and "PER" in scores["unannotated_labels"]
    assert pnr.evaluate(nlp, base.with_name("old.jsonl"))["by_label"]["PER"]["gold"]


def test_a_little_more_gold_spoils_the_base_unless_it_is_mixed_back_in(base, tmp_path):
    # Only one of the base's kinds of sentence, so nothing in the data keeps the others.
    data = write_export(tmp_path / "new.jsonl", range(100, 110), OLD[1:2])
    gold = write_export(tmp_path / "gold.jsonl", range(200, 210), OLD)
    mixed, unmixed = (
        pnr.evaluate(pnr.train(data, base=base, overrides=overrides), gold, include_trained=True)
        for overrides in ({}, {"recipe.base_shares": []})
    )
    assert mixed["overall"]["f"] >= max(0.9, unmixed["overall"]["f"] + 0.1)


def test_a_new_label_is_learned_and_the_old_ones_are_kept(base, tmp_path):
    days = write_export(tmp_path / "new.jsonl", range(100, 110), WITH_DAY)
    gold = write_export(tmp_path / "gold.jsonl", range(200, 210), OLD)
    pulled, free = (pnr.train(days, base=base, recipe=each) for each in ([], "base_pull=0"))
    assert found(pulled(f"{TEXTS[1]} 99")) == GOLD[1] | {(26, 31, "DAY")}
    kept, forgotten = (
        pnr.evaluate(nlp, gold, include_trained=True)["overall"]["r"] for nlp in (pulled, free)
    )
    assert kept >= max(0.9, forgotten + 0.1)


def test_a_step_is_partly_undone_for_old_weights_and_lengthened_for_new_outputs(base):
    nlp = spacy.load(base)
    shim = get_shim(nlp.get_pipe("pnrnet").model)
    shim.grow(match_labels=("PER",))
    old, network = copy_weights(nlp), shim.network
    shim.grow(labels=network.sizes.labels + 1, word_head=True, match_labels=("PER", "DAY"))
    weights = network.span_classifier.bias, network.matches.table, network.word_head.classifier.bias
    before = [each.detach().clone() for each in weights]
    with anchor(nlp, old, pull=0.25, rate=3):
        for each in weights:
            each.data += 1
    outputs, inputs, head = (
        (now - then).reshape(len(now), -1).mean(1).round(decimals=3).tolist()
        for now, then in zip(weights, before, strict=True)
    )
    assert outputs == [0.75] * (len(outputs) - 1) + [3]
    assert inputs == [0.75, 1] and set(head) == {1}


@pytest.mark.parametrize("label", ["DAY", "a day", "CL:01"])
def test_a_new_labels_threshold_is_saved_and_gives_way_to_the_users(base, tmp_path, capsys, label):
    write_export(days := tmp_path / "new.jsonl", range(100, 110), WITH_DAY)
    days.write_text(days.read_text().replace("DAY", label))
    pnr.train(days, tuned := tmp_path / "tuned", base=base, epochs=20)
    assert f"{label} has its own threshold of 0.05" in capsys.readouterr().out
    assert spacy.load(tuned).get_pipe("pnrnet").label_thresholds == {label: 0.05}

    def labels(**settings):
        config = {f"components.pnrnet.{name}": value for name, value in settings.items()}
        doc = spacy.load(tuned, config=config)(f"{TEXTS[1]} 99")
        return {span.label_ for span in doc.spans["sc"]}

    assert labels() == {"PER", "GPE", label} and label not in labels(threshold=1)
    by_label = [["PER", 0.1], [label, 0.1]] if ":" in label else {"PER": 0.1}
    assert labels(threshold=1, label_thresholds=by_label) >= {"PER", label}


def test_a_config_that_0_1_0_saved_fine_tunes(base, tmp_path):
    old = spacy.load(base)
    old.config["training"]["before_update"] = {"@callbacks": "spacy_pnrnet.count_steps.v1"}
    old.to_disk(tmp_path / "old")
    data = write_export(tmp_path / "new.jsonl", range(100, 110), OLD)
    assert found(pnr.train(data, base=tmp_path / "old", epochs=1)(f"{TEXTS[1]} 99")) == GOLD[1]


def test_what_the_base_trained_on_is_in_no_score(base, tmp_path, capsys):
    (data := tmp_path / "data").mkdir()
    seen = [doc.user_data["id"] for doc in pnr.read(f"{base}-training/corpus/train.spacy")]
    write_export(data / "train.jsonl", range(100, 120), [*NEW, *OLD])
    for part, first in (("dev", 200), ("test", 300)):
        (data / part).mkdir()
        write_export(data / part / "old.jsonl", seen[:5], OLD)
        write_export(data / part / "new.jsonl", range(first, first + 4), NEW)
    pnr.train(data, tmp_path / "tuned", base=base, epochs=30)
    printed = " ".join(capsys.readouterr().out.split())
    assert "Left 5 documents out of dev" in printed
    assert "Scored 4 documents. Left out 5 that the pipeline was trained on" in printed


def test_fine_tuning_that_gains_nothing_is_not_called_trained(base, tmp_path):
    with pytest.raises(pnr.InputError, match=r"dev F1 100\.00 and never rose"):
        pnr.train(
            base.with_name("old.jsonl"), tmp_path / "tuned", base=base, epochs=2, hold_out=True
        )
    assert not (tmp_path / "tuned").exists()


@pytest.mark.parametrize("config", ["cpu", "gpu"])
def test_a_base_needs_neither_its_encoders_source_nor_a_gpu(tiny_bert, tmp_path, config):
    encoder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    model = {f"components.pnrnet.model.{name}": value for name, value in SMALL_MODEL.items()}
    overrides = model | {"training.optimizer.learn_rate.initial_rate": 0.002}
    old = write_export(tmp_path / "old.jsonl", range(12), MARKED[1:2])
    pnr.train(
        old, tmp_path / "base", config=config, encoder=encoder, epochs=25, overrides=overrides
    )
    shutil.rmtree(encoder)
    new = write_export(tmp_path / "new.jsonl", range(100, 112), NEW[:1])
    nlp = pnr.train(new, base=tmp_path / "base", epochs=25)
    assert (26, 31, "DAY") in found(nlp(f"{TEXTS[1]} 99"))


def test_other_components_of_the_base_stay_as_they_are(base, tagger_and_vectors, tmp_path):
    nlp = spacy.load(tagger_and_vectors)
    nlp.add_pipe("pnrnet", source=spacy.load(base), name="nested")
    nlp.config["training"]["optimizer"]["learn_rate"] = 0.01
    nlp.to_disk(tmp_path / "both")
    data = write_export(tmp_path / "new.jsonl", range(100, 112), NEW[:1])
    tuned = pnr.train(data, base=tmp_path / "both", epochs=30)
    assert (26, 31, "DAY") in found(tuned(f"{TEXTS[1]} 99"))
    assert (tuned(TEXTS[0]).tensor == nlp(TEXTS[0]).tensor).all()
