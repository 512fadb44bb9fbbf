import pytest
import spacy
import srsly
from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet.data.annotations.mentions import Mention
from spacy_pnrnet.data.annotations.nesting import find_roles
from spacy_pnrnet.evaluation.breakdown import Breakdown

from ..helpers import parse, write_corpus

NLP = spacy.blank("xx")


def breakdown(gold, predicted):
    text = parse(gold)[0]
    scores = Breakdown()
    mentions = ([Mention.at(*span) for span in parse(marked)[1]] for marked in (gold, predicted))
    scores.add(NLP(text), *mentions)
    return scores.to_dict()


def test_localisation_ignores_labels_and_classification_ignores_boundaries():
    scores = breakdown("[A a] [B b c] [A d] e", "[C a] [B b] c [A d] e")
    assert scores["overall"]["f"] == pytest.approx(1 / 3)
    assert scores["localisation"]["f"] == pytest.approx(2 / 3)
    assert scores["classification"]["f"] == pytest.approx(2 / 3)


def test_classification_does_not_pair_labels_across_sentences():
    assert breakdown("[A a] b c d . e f g h", "a b c d . [A e] f g h")["classification"]["f"] == 0


def test_lengths_count_words_only():
    marked = " ".join(f"[A {' '.join('w' * n)}]" for n in (1, 5, 6, 8, 9, 16, 17)) + " [A w\n\nw]"
    gold = {name: row["gold"] for name, row in breakdown(marked, marked)["by_length"].items()}
    assert gold == {"1": 1, "2": 1, "3": 0, "4": 0, "5": 1, "6-8": 2, "9-16": 2, "17+": 1}


def test_a_right_prediction_takes_its_role_from_the_gold():
    scores = breakdown("[A a [B b]] [A c] d e", "a [B b] [A c] [A d [B e]]")["by_nesting"]
    assert {role: (row["p"], row["r"]) for role, row in scores.items()} == {
        "outermost": (0, 0),
        "inner": (0.5, 1),
        "flat": (1, 1),
    }


@given(st.sets(st.tuples(st.integers(0, 12), st.integers(1, 6), st.sampled_from("AB"))))
def test_nesting_roles_follow_their_definition(triples):
    mentions = [Mention.at(start, start + length, label) for start, length, label in triples]

    def contains(outer, inner):
        within = outer.start <= inner.start and inner.end <= outer.end
        return within and outer.fragments != inner.fragments

    for mention, role in zip(mentions, find_roles(mentions), strict=True):
        inner = any(contains(other, mention) for other in mentions)
        outer = any(contains(mention, other) for other in mentions)
        assert role == ("inner" if inner else "outermost" if outer else "flat")


def test_the_command_sets_proposals_beside_final_predictions(spacy_cli, trained_path, tmp_path):
    data, output = write_corpus(tmp_path / "gold.spacy"), tmp_path / "new/scores.json"
    printed = spacy_cli("pnrnet", "evaluate", trained_path, data, "--output", output)
    scores = srsly.read_json(output)
    assert scores["overall"] == {"p": 1, "r": 1, "f": 1, "gold": 10, "predicted": 10}
    assert scores["by_length"]["9-16"]["f"] == 1
    assert scores["proposals"]["by_length"]["9-16"]["f"] == 0
    assert ["9-16", "1", "100.00", "100.00", "100.00", "0.00"] in map(
        str.split, printed.split("\n")
    )


def test_the_command_scores_other_components_too(spacy_cli, tmp_path):
    nlp = spacy.blank("en")
    ruler = nlp.add_pipe("span_ruler", config={"spans_key": "sc"})
    ruler.add_patterns([{"label": "GPE", "pattern": "Lima"}])
    nlp.to_disk(tmp_path / "rules")
    data, output = write_corpus(tmp_path / "gold.spacy"), tmp_path / "scores.json"
    spacy_cli("pnrnet", "evaluate", tmp_path / "rules", data, "--output", output)
    scores = srsly.read_json(output)
    assert (scores["overall"]["p"], scores["overall"]["r"], scores["proposals"]) == (1, 0.1, None)


def test_the_command_names_what_is_wrong(spacy_cli, trained_path, tmp_path):
    def failure(model, data):
        return spacy_cli("pnrnet", "evaluate", model, data, fails=True)

    other = write_corpus(tmp_path / "other.spacy", key="gold")
    (tmp_path / "broken.spacy").write_text("not a DocBin")
    (tmp_path / "none.jsonl").write_text('{"text": "Lima", "spans": null}')
    assert "it has no gold" in failure(trained_path, tmp_path / "none.jsonl")
    assert "missing.spacy: there is no such file" in failure(trained_path, "missing.spacy")
    assert "broken.spacy: cannot be read" in failure(trained_path, tmp_path / "broken.spacy")
    assert "no_such_model" in failure("no_such_model", other)
