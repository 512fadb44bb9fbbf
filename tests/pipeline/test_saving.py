import pickle
import shutil

import pytest
import safetensors.torch
import spacy
import srsly

from spacy_pnrnet.errors import InputError

from ..helpers import TEXTS, add_pnrnet, initialized, piecewise, run_python, scored, transformer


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
    doc = nlp(TEXTS[2])
    assert [span.text for span in doc.spans["nested"]] == ["Peru"]
    assert nlp.get_pipe("pnrnet").model.get_ref("tok2vec").attrs["settings"].piece_words == 7


def test_weights_are_safetensors_with_a_format_version(trained):
    shim = trained.get_pipe("pnrnet").model.shims[0]
    message = srsly.msgpack_loads(shim.to_bytes())
    assert message["format_version"] == 4
    assert safetensors.torch.load(message["safetensors"]).keys() == shim.network.state_dict().keys()


def test_a_newer_format_is_refused():
    shim = add_pnrnet(spacy.blank("en")).model.shims[0]
    with pytest.raises(InputError, match=r"format version 5.*Upgrade"):
        shim.from_bytes(srsly.msgpack_dumps({"format_version": 5}))


def test_weights_that_do_not_fit_the_settings_are_refused(trained_path):
    with pytest.raises(InputError, match="do not fit"):
        spacy.load(trained_path, config={"components.pnrnet.model.decoder_depth": 1})


@pytest.mark.parametrize("name", ["model", "cfg"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_truncated_file_is_named(trained_path, tmp_path, name, share):
    file = shutil.copytree(trained_path, tmp_path / "copy") / "pnrnet" / name
    file.write_bytes(file.read_bytes()[: int(share * (file.stat().st_size - 1))])
    with pytest.raises(InputError, match=r"pnrnet: the saved component .*cut short"):
        spacy.load(tmp_path / "copy")


def test_a_pickle_in_place_of_the_weights_is_not_run(trained, tmp_path):
    class Planted:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    message = srsly.msgpack_loads(trained.get_pipe("pnrnet").model.shims[0].to_bytes())
    message["safetensors"] = pickle.dumps(Planted())
    with pytest.raises(InputError, match="damaged"):
        add_pnrnet(spacy.blank("en")).model.shims[0].from_bytes(srsly.msgpack_dumps(message))
    assert not (tmp_path / "ran").exists()


def test_a_cnn_pipeline_loads_without_spacy_transformers(trained_path):
    code = (
        "import sys, catalogue\n"
        "sys.modules.update(spacy_transformers=None, transformers=None)\n"
        "points = catalogue.Registry._get_entry_points\n"
        "catalogue.Registry._get_entry_points = lambda registry: [\n"
        "    point for point in points(registry) if 'spacy_transformers' not in point.value]\n"
        "import spacy; print(len(spacy.load(sys.argv[1])(sys.argv[2]).spans['sc']))"
    )
    assert run_python("-c", code, trained_path, TEXTS[0]).stdout.strip() == "3"
