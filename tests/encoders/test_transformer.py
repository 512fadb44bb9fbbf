"""An encoder's name that ends in a number of layers."""

import shutil

import pytest
import spacy
import torch
from transformers import AutoConfig, AutoModel, ModernBertConfig

from spacy_pnrnet.errors import InputError

from ..helpers import (
    ROOT,
    TEXTS,
    encoder_of,
    initialized,
    piecewise,
    scored,
    transformer,
    write_corpus,
)


@pytest.fixture
def deep_bert(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "deep bert")
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(folder, num_hidden_layers=3)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


def pipeline(name):
    return initialized({"tok2vec": piecewise(transformer(name))}, threshold=0.0)


def bert_of(nlp):
    return encoder_of(nlp).transformer.eval()


@pytest.mark.parametrize(("ending", "layers"), [("", 3), (":3", 3), (":2", 2), (":1", 1)])
def test_the_output_is_the_whole_models_at_that_layer(deep_bert, ending, layers):
    ids = torch.tensor([[2, 9, 30, 3]])
    whole = AutoModel.from_pretrained(deep_bert)(ids, output_hidden_states=True)
    kept = bert_of(pipeline(f"{deep_bert}{ending}"))(ids)
    torch.testing.assert_close(kept.last_hidden_state, whole.hidden_states[layers])


@pytest.mark.parametrize("layers", [0, 4])
def test_layers_that_the_encoder_lacks_are_refused(deep_bert, layers):
    with pytest.raises(InputError, match=f"deep bert:{layers} must keep from 1 to 3 layers"):
        pipeline(f"{deep_bert}:{layers}")


def test_a_folder_whose_own_name_ends_so_is_read_whole(deep_bert):
    folder = deep_bert.rename(f"{deep_bert}:1")
    assert len(bert_of(pipeline(folder)).encoder.layer) == 3


def test_a_saved_pipeline_loads_and_resumes_without_the_source(deep_bert, tmp_path):
    nlp = pipeline(f"{deep_bert}:2")
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(deep_bert)
    loaded = spacy.load(tmp_path / "saved")
    encoder_of(loaded).initialize()
    assert len(bert_of(loaded).encoder.layer) == 2
    assert scored(loaded(TEXTS[0])) == pytest.approx(scored(nlp(TEXTS[0])))


def test_an_encoder_whose_layers_differ_in_kind_loads_again(deep_bert, tmp_path):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = ModernBertConfig(
        **sizes, num_hidden_layers=3, local_attention=4, vocab_size=200, pad_token_id=0
    )
    AutoModel.from_config(config).save_pretrained(deep_bert)
    nlp = pipeline(f"{deep_bert}:2")
    nlp.to_disk(tmp_path / "saved")
    loaded = spacy.load(tmp_path / "saved")
    assert bert_of(loaded).config.layer_types == ["full_attention", "sliding_attention"]
    assert scored(loaded(TEXTS[0])) == pytest.approx(scored(nlp(TEXTS[0])))


def test_the_cpu_config_takes_such_a_name(spacy_cli, deep_bert, tmp_path):
    corpus = write_corpus(tmp_path / "gold.spacy")
    spacy_cli(
        *("train", ROOT / "configs/cpu.cfg", "-o", tmp_path, "--vars.encoder", f"{deep_bert}:2"),
        *("--paths.train", corpus, "--paths.dev", corpus, "--training.max_steps", 1),
    )
    assert len(bert_of(spacy.load(tmp_path / "model-last")).encoder.layer) == 2
