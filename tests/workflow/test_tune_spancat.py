import pytest
import spacy
import srsly

import spacy_pnrnet as pnr
from benchmarks.tune_spancat import main


def test_tuning_tries_suggesters_at_the_best_rate_and_tests_only_the_best(
    step, project, tiny_bert, capsys, monkeypatch
):
    # The first rate learns nothing, and single words are few of the sample's mentions.
    options = "sample --rates 1e-9 2e-3 --suggesters 1 6 --epochs 60 --encoder"
    monkeypatch.setattr("sys.argv", ["tune_spancat", *options.split(), str(tiny_bert)])
    main()

    trials = {}
    for model in project.glob("training/sample-spancat/*/model-best"):
        nlp = spacy.load(model)
        rate = nlp.config["training"]["optimizer"]["learn_rate"]["initial_rate"]
        longest = nlp.config["components"]["spancat"]["suggester"]["max_size"]
        trials[rate, longest] = nlp.meta["performance"]["spans_sc_f"]
    assert trials.keys() == {(2e-3, 1), (2e-3, 6)}
    printed = capsys.readouterr().out
    assert (
        f"| 6 | 0.002 | {100 * trials[2e-3, 6]:.2f} |" in printed and "| 1e-09 | 0.00 |" in printed
    )
    (best,) = project.glob("training/sample-spancat/ngrams-6-*/model-best")
    tested = srsly.read_json(project / "metrics/sample-spancat-tuned.json")
    assert not list(project.glob("metrics/sample-spancat/*.json"))
    expected = pnr.evaluate(best, project / "corpus/sample/test.spacy")
    assert tested["overall"] == pytest.approx(expected["overall"])
    assert tested["overall"]["f"] > 0
