"""What a run decides, with no training."""

import shutil

import pytest
from transformers import BertConfig, BertModel

import spacy_pnrnet as pnr
from spacy_pnrnet.training.options import TrainOptions
from spacy_pnrnet.training.recipe import (
    Facts,
    Recipe,
    choose_epochs,
    count_rounds,
    follows_abbreviations,
)

from ..helpers import MARKED, make_example, parse, write_export

PLENTY = Facts(words=100_000, dev_mentions=900)
DEFINED = "He has [ILL acute pain] ([ILL AP]) and low mood (LM), so [ILL AP] eased."


@pytest.mark.parametrize(
    ("facts", "epochs"),
    [
        (Facts(words=5_000), 10),
        (Facts(words=100_000), 7),
        (Facts(words=900_000), 3),
        (Facts(words=900_000, epoch_factor=3), 9),
        (Facts(words=5_000, usual_epochs=2, epoch_factor=3), 6),
        (Facts(words=5_000, is_weak=True), 3),
    ],
)
def test_less_gold_is_read_more_often_unless_it_is_partial(facts, epochs):
    assert choose_epochs(facts) == epochs


@pytest.mark.parametrize(
    ("characters", "is_taught", "rounds"),
    [(0, False, 0), (500, False, 3), (480_000, False, 4), (480_000, True, 6)],
)
def test_rounds_go_by_the_amount_of_text(characters, is_taught, rounds):
    assert count_rounds(Facts(open_characters=characters), is_taught) == rounds


def test_partial_gold_is_fitted_briefly_and_more_epochs_go_to_rounds():
    facts = Facts(words=1_500, is_weak=True, open_characters=9_000)
    usual, long = (Recipe.of(facts, TrainOptions(epochs=epochs)) for epochs in (None, 50))
    assert (usual.epochs, usual.fewest_steps, usual.rounds) == (3, 50, 3)
    assert (long.epochs, long.rounds) == (10, 40)


def test_the_clock_changes_nothing_but_when_rounds_stop():
    facts = PLENTY._replace(open_characters=10**6)
    short, long = (vars(Recipe.of(facts, TrainOptions(minutes=minutes))) for minutes in (1, 100))
    assert {name for name in short if short[name] != long[name]} == {"minutes"}


def test_dev_chooses_what_a_rule_would_without_it():
    with_dev, without = (Recipe.of(f, TrainOptions()) for f in (PLENTY, Facts(words=100_000)))
    assert (with_dev.threshold, with_dev.masking) == (None, 0) and with_dev.min_proposal_scores
    assert (without.threshold, without.masking, without.min_proposal_scores) == (0.3, 0.15, ())


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"terms": "a.csv"}, []),
        ({"terms": "a.csv", "keep_terms": True}, ["terms"]),
        ({"terms": "a.csv", "link": True}, ["terms", "gold"]),
        ({"kb": "a.csv"}, ["linked"]),
    ],
)
def test_no_string_is_kept_unless_it_is_asked_for(options, kept):
    assert Recipe.of(PLENTY._replace(has_ids=True), TrainOptions(**options)).lexicon == kept


@pytest.mark.parametrize(
    ("change", "overrides", "thresholds"),
    [
        ({}, {}, (0.3, 0.7)),
        ({"words": 0, "is_weak": True}, {}, (0.3, 0.7)),
        ({"is_weak": True}, {}, (0.3, 0)),
        ({"dev_mentions": 50}, {}, (None, 0)),
        ({"base_threshold": 0.2}, {}, (0.2, 0)),
        ({}, {"recipe.threshold": 0.4}, (0.4, 0)),
    ],
)
def test_rounds_with_a_list_raise_a_threshold_that_nobody_chose(change, overrides, thresholds):
    facts = Facts(words=5_000, open_characters=10**6)._replace(**change)
    recipe = Recipe.of(facts, TrainOptions(terms="a.csv", overrides=overrides))
    assert (recipe.threshold, recipe.round_threshold) == thresholds


@pytest.mark.parametrize(
    ("change", "overrides", "expected"),
    [
        ({}, {}, (0.3, (), 0, 0.05)),
        ({"dev_mentions": 50}, {}, (0.3, (), 0, 0.05)),
        ({}, {"recipe.threshold": 0.4}, (0.3, (), 0, 0)),
        ({"base_threshold": 0.01}, {}, (0.3, (), 0, 0.01)),
        ({"words": 50_000}, {}, (0.3, (), 0, 0)),
        ({"open_characters": 9_000}, {}, (0.3, (), 0, 0)),
        ({"is_weak": True}, {}, (0.3, (), 0.15, 0)),
        ({"dev_mentions": 900, "base_min_recall": 0.9}, {}, (0.3, (), 0, 0)),
        ({"has_new_labels": False}, {}, (0, (0.75,), 0.15, 0)),
        ({"base_threshold": None}, {}, (0, (), 0.15, 0)),
    ],
)
def test_a_base_that_gains_labels_is_pulled_back_instead_of_mixed(change, overrides, expected):
    facts = Facts(words=600, base_threshold=0.6)._replace(**change)
    made = Recipe.of(facts, TrainOptions(overrides=overrides))
    assert (made.base_pull, made.base_shares, made.masking, made.new_label_threshold) == expected


def test_a_teacher_in_the_place_of_gold_keeps_its_threshold_beside_a_list():
    facts = Facts(is_weak=True, open_characters=10**6)
    assert Recipe.of(facts, TrainOptions(terms="a.csv", teacher="a_model")).round_threshold == 0


@pytest.mark.parametrize(
    ("words", "epochs", "batch_size", "consistency"),
    [(3_000, 10, 512, 0), (100_000, 15, 2500, 2), (1_000_000, 3, 3072, 2)],
)
def test_the_gpu_config_s_schedule_follows_the_amount_of_gold(
    words, epochs, batch_size, consistency
):
    facts = Facts(words=words, training_words=2_000_000, batch_size=3072, consistency_weight=2)
    recipe = Recipe.of(facts, TrainOptions())
    assert (recipe.epochs, recipe.batch_size) == (epochs, batch_size)
    assert recipe.consistency_weight == consistency


def test_a_large_encoder_gets_a_lower_rate_and_the_network_keeps_its_own(tiny_bert, tmp_path):
    wide = BertConfig.from_pretrained(tiny_bert, hidden_size=1024, num_hidden_layers=1)
    BertModel(wide).save_pretrained(folder := shutil.copytree(tiny_bert, tmp_path / "wide"))
    data = write_export(tmp_path / "all.jsonl", range(12), MARKED[1:2])
    config = pnr.train(data, config="gpu", encoder=folder, epochs=25).config
    rate = config["training"]["optimizer"]["learn_rate"]["initial_rate"]
    scale = config["components"]["pnrnet"]["model"]["learn_rate_scale"]
    assert (rate, rate * scale) == pytest.approx((3e-5, 1e-3))
    chosen = TrainOptions(overrides={"training.optimizer.learn_rate.initial_rate": 1e-4})
    assert (
        Recipe.of(PLENTY._replace(learn_rate=1e-4, has_large_encoder=True), chosen).learn_rate
        == 1e-4
    )


def test_any_part_can_be_overridden(monkeypatch):
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", "--recipe.rounds 2 --training.dropout 0.2")
    choices = TrainOptions(overrides={"recipe.masking": 0.4})
    recipe = Recipe.of(PLENTY, choices)
    assert (recipe.masking, recipe.rounds) == (0.4, 2) and "masking 0.4" in str(recipe)
    assert choices.settings() == {"training.dropout": 0.2}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"maskng": 0}, "the recipe has epochs"),
        ({"masking": "some"}, "must be a number"),
        ({"masking": 2}, "at most 1"),
        ({"checkpoints": 0}, "greater than 0"),
        ({"rounds": 1.5}, "whole number"),
        ({"lexicon": "terms"}, "must be a list"),
    ],
)
def test_an_override_that_cannot_work_is_refused(change, message):
    with pytest.raises(pnr.InputError, match=message):
        Recipe.of(PLENTY, TrainOptions()).overridden(change)


def test_abbreviations_are_followed_where_texts_define_them_and_the_gold_agrees(english):
    def gold(marked, count):
        return [make_example(english, marked).reference] * count

    assert follows_abbreviations(gold(DEFINED, 20), [], "sc")
    assert not follows_abbreviations(gold(DEFINED, 2), [], "sc")
    assert follows_abbreviations(gold(DEFINED, 2), [parse(DEFINED)[0]], "sc")
    assert not follows_abbreviations(gold(DEFINED.replace("[ILL AP]", "AP"), 20), [], "sc")


@pytest.mark.parametrize(
    ("base", "given", "redacts"),
    [
        (0, {"min_recall": 0.9}, True),
        (0, {"recipe": "min_recall=0.9"}, True),
        (0.9, {}, True),
        (0.9, {"recipe": "min_recall=0"}, False),
    ],
)
def test_redaction_has_no_smoothing_or_abbreviations_however_it_was_chosen(base, given, redacts):
    facts = PLENTY._replace(base_min_recall=base, boundary_smoothing=0.2, has_abbreviations=True)
    recipe = Recipe.of(facts, TrainOptions.split_from(given)[0])
    assert (recipe.boundary_smoothing, recipe.abbreviations) == (
        (0, False) if redacts else (0.2, True)
    )
