"""Beside other components, and on encoders that others own."""

import json

import pytest
import spacy
from spacy.training import Example

from spacy_pnrnet.errors import InputError

from ..helpers import (
    GOLD,
    ROOT,
    SMALL_CNN,
    SMALL_MODEL,
    TEXTS,
    add_pnrnet,
    fit,
    found,
    make_example,
    make_examples,
    run_python,
    scored,
    write_corpus,
)

LISTENERS = {
    "tok2vec": {"@architectures": "spacy.Tok2VecListener.v1", "width": 32},
    "transformer": {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "pooling": {"@layers": "reduce_mean.v1"},
    },
}


def tagged_examples(nlp):
    examples = make_examples(nlp)
    for example in examples:
        for token in example.reference:
            token.tag_ = "UP" if token.is_title else "LOW"
    return examples


@pytest.fixture(scope="module", params=LISTENERS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def shared(kind, tiny_bert, tmp_path_factory):
    """The folder of an encoder with a tagger and a pnrnet that listen to it."""
    nlp = spacy.blank("en")
    model = SMALL_CNN if kind == "tok2vec" else {"name": str(tiny_bert)}
    nlp.add_pipe(kind, config={"model": model})
    nlp.add_pipe("tagger", config={"model": {"tok2vec": LISTENERS[kind]}})
    add_pnrnet(nlp, {"tok2vec": LISTENERS[kind]})
    nlp.initialize(lambda: tagged_examples(nlp))
    path = tmp_path_factory.mktemp("shared")
    fit(nlp, tagged_examples(nlp), steps=100).to_disk(path)
    return path


def test_a_tagger_and_pnrnet_learn_on_one_encoder(shared):
    doc = spacy.load(shared)(TEXTS[0])
    assert found(doc) == GOLD[0]
    assert [token.tag_ == "UP" for token in doc] == [token.is_title for token in doc]


def test_the_encoder_learns_from_the_tagger_where_pnrnet_has_no_gold(shared, kind):
    nlp = spacy.load(shared)
    listener = nlp.get_pipe("tagger").model.get_ref("tok2vec")
    before = listener.predict([nlp(TEXTS[0])])[0]
    tags = Example.from_dict(nlp.make_doc("Ana met"), {"tags": ["LOW", "UP"]})
    fit(nlp, [tags, make_example(nlp, ""), tags.copy()], steps=3)
    assert abs(listener.predict([nlp(TEXTS[0])])[0] - before).max() > 1e-2


def test_a_disabled_encoder_is_an_error(shared, kind):
    with pytest.raises(InputError, match="encoder that has not run"):
        spacy.load(shared, disable=[kind, "tagger"])(TEXTS[0])


@pytest.mark.parametrize("annotating", [True, False])
def test_a_frozen_sourced_encoder_trains_or_names_the_setting(
    shared, kind, annotating, spacy_cli, tmp_path
):
    corpus = str(write_corpus(tmp_path / "gold.spacy"))
    config = spacy.util.load_config(ROOT / "configs/cnn.cfg")
    config["paths"].update(train=corpus, dev=corpus)
    config["nlp"]["pipeline"] = [kind, "pnrnet"]
    config["components"][kind] = {"source": str(shared)}
    config["components"]["pnrnet"]["model"].update(SMALL_MODEL, tok2vec=LISTENERS[kind])
    config["training"].update(max_steps=80, eval_frequency=80, frozen_components=[kind])
    config["training"]["annotating_components"] = [kind] * annotating
    config["training"]["optimizer"]["learn_rate"] = 0.01
    config.to_disk(tmp_path / "frozen.cfg")
    command = ("train", tmp_path / "frozen.cfg", "-o", tmp_path)
    if not annotating:
        with pytest.raises(ValueError, match=r"annotating.components"):
            spacy_cli(*command)
        return
    spacy_cli(*command)
    before, after = (spacy.load(path)(TEXTS[0]) for path in (shared, tmp_path / "model-best"))
    assert found(after) == GOLD[0]
    encoded = [d.tensor if kind == "tok2vec" else d._.trf_data.tensors[0] for d in (before, after)]
    assert encoded[0].any() and (encoded[0] == encoded[1]).all()


def test_sourced_under_a_new_name_with_its_listener_replaced(shared, kind, tmp_path):
    source = spacy.load(shared)
    source.replace_listeners(kind, "pnrnet", ["model.tok2vec"])
    nlp = spacy.blank("en")
    nlp.add_pipe("pnrnet", name="nested", source=source)
    nlp.to_disk(tmp_path)
    code = (
        "import sys, spacy; doc = spacy.load(sys.argv[1])(sys.argv[2]); spans = doc.spans['sc']\n"
        "print(__import__('json').dumps([(s.start_char, s.end_char, s.label_) for s in spans]))"
    )
    spans = json.loads(run_python("-c", code, tmp_path, TEXTS[0]).stdout)
    assert set(map(tuple, spans)) == GOLD[0]


def test_an_embedded_encoder_and_another_pipelines_leave_each_other_alone(
    shared, trained, trained_path
):
    nlp = spacy.load(shared, config={"components.pnrnet.spans_key": "theirs"})
    before = nlp(TEXTS[1])
    nlp.add_pipe("pnrnet", name="ours", source=spacy.load(trained_path), before="tagger")
    after = nlp(TEXTS[1])
    assert scored(after) == pytest.approx(scored(trained(TEXTS[1])))
    assert found(after, "theirs") == found(before, "theirs") == GOLD[1]
    assert [token.tag for token in after] == [token.tag for token in before]


def test_rulers_ner_and_spancat_keep_their_output(trained_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("ner").add_label("X")
    nlp.add_pipe("spancat", config={"spans_key": "theirs", "threshold": 0.0}).add_label("X")
    nlp.initialize()
    patterns = [{"label": "RULE", "pattern": "mayor of"}]
    nlp.add_pipe("entity_ruler", first=True).add_patterns(patterns)
    nlp.add_pipe("span_ruler").add_patterns(patterns)

    def others(doc):
        ents = [(ent.start, ent.end, ent.label_) for ent in doc.ents]
        return ents, found(doc, "theirs"), found(doc, "ruler")

    expected = others(nlp(TEXTS[1]))
    pipe = nlp.add_pipe("pnrnet", source=spacy.load(trained_path))
    doc = pipe(nlp(TEXTS[1]))
    assert all(expected) and others(doc) == expected
    assert len(doc.spans["sc"]) == 3 and found(doc) == GOLD[1]
    pipe.set_ents = True
    assert set(expected[0]) <= set(others(pipe(nlp(TEXTS[1])))[0])


def test_two_pnrnets_learn_and_score_their_own_keys(caplog):
    nlp = spacy.blank("en")
    for key in ("sc", "verbs"):
        model = {**SMALL_MODEL, "tok2vec": SMALL_CNN}
        nlp.add_pipe("pnrnet", name=key, config={"spans_key": key, "model": model})
    example = make_example(nlp, "[PER Ana] met [PER the mayor]")
    example.reference.spans["verbs"] = [example.reference.char_span(4, 7, "VERB")]
    nlp.initialize(lambda: [example])
    assert "spans_verbs_f = 1.0" in caplog.text
    scores = fit(nlp, [example], steps=40).evaluate([example])
    assert scores["spans_sc_f"] == scores["spans_verbs_f"] == 1
    assert nlp.pipe_labels == {"sc": ["PER"], "verbs": ["VERB"]}


def test_doc_cleaner_frees_a_listened_transformers_tensors(shared, kind):
    nlp = spacy.load(shared)
    nlp.add_pipe("doc_cleaner")
    doc = nlp(TEXTS[0])
    assert found(doc) == GOLD[0] and doc.tensor is None
    assert kind == "tok2vec" or doc._.trf_data is None
