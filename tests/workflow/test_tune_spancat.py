import spacy
import srsly

from benchmarks.tune_spancat import tune
from scripts.workflow.configure import Choices


def test_tuning_tries_suggesters_at_the_best_rate_and_tests_only_the_best(
    step, project, tiny_bert, capsys
):
    # The first rate learns nothing, and single words are few of the sample's mentions.
    tune("sample", [1e-9, 2e-3], ["1", "6"], Choices(encoder=str(tiny_bert), epochs=60))

    trials = {}
    for model in project.glob("training/sample-spancat/*/model-best"):
        nlp = spacy.load(model)
        rate = nlp.config["training"]["optimizer"]["learn_rate"]["initial_rate"]
        longest = nlp.config["components"]["spancat"]["suggester"]["max_size"]
        trials[rate, longest] = nlp.meta["performance"]["spans_sc_f"]
    assert trials.keys() == {(1e-9, 1), (2e-3, 1), (2e-3, 6)}
    assert f"| 6 | 0.002 | {100 * trials[2e-3, 6]:.2f} |" in capsys.readouterr().out
    assert len(list(project.glob("metrics/sample-spancat/*.json"))) == 1
    # The project's dev and test sets are the same.
    tested = srsly.read_json(project / "metrics/sample-spancat-tuned.json")["overall"]["f"]
    assert tested == max(trials.values()) > 0
