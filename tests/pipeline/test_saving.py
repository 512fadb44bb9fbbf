import pickle

import pytest
import safetensors.torch
import spacy
import srsly

from spacy_pnrnet.errors import InputError

from ..helpers import TEXTS, add_pnrnet, initialized, piecewise, scored, transformer


def results(nlp):
    return [scored(doc) for doc in nlp.pipe(TEXTS)]


@pytest.fixture(params=["cnn", "bert", "no tok2vec"])
def nlp(request, trained, tiny_bert):
    if request.param == "cnn":
        return trained
    if request.param == "no tok2vec":
        return initialized({"tok2vec": None, "char_width": 4}, threshold=0.0)
    return initialized({"tok2vec": piecewise(transformer(tiny_bert))}, threshold=0.0)


def test_disk(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    assert results(spacy.load(tmp_path)) == results(nlp)


def test_bytes(nlp):
    copy = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert results(copy) == results(nlp)


def test_pickle(nlp):
    assert results(pickle.loads(pickle.dumps(nlp))) == results(nlp)


def test_an_untrained_component_saves_and_is_still_untrained(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("pnrnet").add_label("PER")
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert nlp.get_pipe("pnrnet").labels == ("PER",)
    with pytest.raises(InputError, match="untrained"):
        nlp("Ana")


def test_overrides_beat_saved_settings(trained_path):
    overrides = {
        "components.pnrnet.spans_key": "nested",
        "components.pnrnet.model.max_mention_length": 5,
        "components.pnrnet.model.tok2vec.piece_words": 7,
    }
    nlp = spacy.load(trained_path, config=overrides)
    assert [span.text for span in nlp(TEXTS[2]).spans["nested"]] == ["Peru"]
    assert nlp.get_pipe("pnrnet").model.get_ref("tok2vec").attrs["settings"].piece_words == 7


def test_weights_are_safetensors_with_a_format_version(trained):
    shim = trained.get_pipe("pnrnet").model.shims[0]
    message = srsly.msgpack_loads(shim.to_bytes())
    assert message["format_version"] == 1
    assert safetensors.torch.load(message["safetensors"]).keys() == shim.network.state_dict().keys()


def test_a_newer_format_is_refused():
    shim = add_pnrnet(spacy.blank("en")).model.shims[0]
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        shim.from_bytes(srsly.msgpack_dumps({"format_version": 2}))


def test_weights_that_do_not_fit_the_settings_are_refused(trained_path):
    with pytest.raises(InputError, match="do not fit"):
        spacy.load(trained_path, config={"components.pnrnet.model.decoder_depth": 1})
