"""Tiny folders of the shapes that published encoders have."""

import io
import json
import logging
import shutil
import string

import pytest
import sentencepiece
import spacy
import torch
import transformers
from safetensors.torch import load_file, save_file
from spacy.training import Example

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.model.encoders.layers import make_wordpiece_count
from spacy_pnrnet.util.digests import files_digest

from ..helpers import (
    TEXTS,
    encoder_of,
    fit,
    initialized,
    piecewise,
    scored,
    transformer,
    word_vectors,
)

SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "max_position_embeddings": 40,
    "vocab_size": 100,
}


def pipeline(name, **settings):
    return initialized({"tok2vec": piecewise(transformer(name) | settings)}, threshold=0.0)


def node_of(nlp):
    return encoder_of(nlp).pretrained


def save_weights(folder, kind, **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES, **settings)
    model = transformers.AutoModel.from_config(config)
    model.save_pretrained(folder)
    return model


def drop_model_type(folder):
    config = json.loads((folder / "config.json").read_text())
    del config["model_type"], config["architectures"]
    (folder / "config.json").write_text(json.dumps(config))


def early_bert(folder, words):
    """As BioBERT: vocab.txt alone, and a config that names no type."""
    model = save_weights(folder, "bert")
    drop_model_type(folder)
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    pieces = ["[PAD]", "[unused0]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    return model


def reloaded(nlp, path):
    """After a round trip, which must change no score."""
    nlp.to_disk(path)
    loaded = spacy.load(path)
    assert scored(loaded(TEXTS[0])) == pytest.approx(scored(nlp(TEXTS[0])))
    return loaded


@pytest.mark.parametrize("word", ["England", "england"])
def test_an_early_bert_loads_with_the_case_of_its_vocabulary(tmp_path, word):
    source = early_bert(tmp_path / "bert", [word, *(word[:n] for n in range(2, 7))])
    nlp = reloaded(pipeline(tmp_path / "bert"), tmp_path / "saved")
    assert node_of(nlp).tokenizer.tokenize("England") == [word]
    torch.testing.assert_close(node_of(nlp).transformer.state_dict(), source.state_dict())
    count = make_wordpiece_count(f"{tmp_path / 'bert'}:1")
    assert count(Example.from_dict(nlp.make_doc("England"), {})) == 3
    # More wordpieces than it has positions.
    assert node_of(nlp).tokenizer.model_max_length == 40 and scored(nlp("abcdefgh " * 20))


def test_a_few_capitals_do_not_make_a_vocabulary_cased(tmp_path):
    """As in uncased SciBERT's."""
    early_bert(tmp_path, ["##TM", "P"])
    assert node_of(pipeline(tmp_path)).tokenizer.tokenize("HeLa") == ["h", "##e", "##l", "##a"]


def test_a_tokenizer_that_gives_no_offsets_is_aligned_by_its_strings(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert", ignore=shutil.ignore_patterns("tok*"))
    pieces = transformers.AutoTokenizer.from_pretrained(tiny_bert).get_vocab()
    (folder / "vocab.txt").write_text("\n".join(sorted(pieces, key=pieces.get)))
    transformers.BertJapaneseTokenizer(folder / "vocab.txt", do_lower_case=True).save_pretrained(
        folder
    )
    nlp, text = reloaded(pipeline(folder), tmp_path / "saved"), "Ana met xyz in Peru."
    assert not hasattr(node_of(nlp).tokenizer, "backend_tokenizer")
    torch.testing.assert_close(word_vectors(nlp, [text]), word_vectors(pipeline(tiny_bert), [text]))


def test_weights_in_half_precision_are_loaded_in_float32(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    transformers.AutoModel.from_pretrained(folder).bfloat16().save_pretrained(folder)
    nlp = reloaded(fit(pipeline(folder), steps=1), tmp_path / "saved")
    assert node_of(nlp).transformer.dtype == torch.float32


def test_a_case_that_is_stated_is_kept(tmp_path):
    early_bert(tmp_path, ["England", "Eng", "Peru", "Lima"])
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    assert node_of(pipeline(tmp_path)).tokenizer.tokenize("En") == ["e", "##n"]


def test_longformer_keeps_its_lowest_layers(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "longformer")
    (folder / "model.safetensors").unlink()
    config = {**SIZES, "vocab_size": 200, "attention_window": [4, 8], "pad_token_id": 0}
    transformers.LongformerModel(transformers.LongformerConfig(**config)).save_pretrained(folder)
    nlp = reloaded(pipeline(f"{folder}:1"), tmp_path / "saved")
    assert node_of(nlp).transformer.config.attention_window == [4]


def write_sentencepiece(path):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_writer=model,
        vocab_size=50,
        user_defined_symbols=["▁England"],
        minloglevel=2,
        num_threads=1,
    )
    path.write_bytes(model.getvalue())


@pytest.mark.parametrize(
    ("kind", "file", "converted"),
    [
        ("deberta-v2", "spm.model", False),
        ("camembert", "sentencepiece.bpe.model", False),
        ("camembert", "sentencepiece.bpe.model", True),
    ],
)
def test_sentencepiece_encoders_load_and_learn(tmp_path, kind, file, converted):
    folder = tmp_path / "encoder"
    save_weights(folder, kind, position_biased_input=False)
    write_sentencepiece(folder / file)
    if converted:
        transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
        (folder / file).unlink()
    nlp = reloaded(fit(pipeline(folder), steps=1), tmp_path / "saved")
    assert node_of(reloaded(nlp, tmp_path / "again")).tokenizer.tokenize("England") == ["▁England"]


@pytest.mark.parametrize(
    ("file", "cause"),
    [("vocab.txt", "no vocabulary"), ("model.safetensors", "no file named"), ("config.json", "")],
)
def test_a_folder_that_lacks_a_file_is_refused(tmp_path, file, cause):
    early_bert(tmp_path, [])
    (tmp_path / file).unlink()
    with pytest.raises(InputError, match=f"Cannot load the encoder .*{tmp_path.name}.*{cause}"):
        pipeline(tmp_path)


def test_other_weights_are_not_taken_for_berts(tmp_path):
    early_bert(tmp_path, [])
    config = (tmp_path / "config.json").read_text()
    save_weights(tmp_path, "gpt2")
    (tmp_path / "config.json").write_text(config)
    with pytest.raises(InputError, match="Set `model_type`"):
        pipeline(tmp_path)


def test_a_folders_digest_is_recorded_and_not_its_path(tiny_bert, tmp_path):
    nlp = reloaded(pipeline(f"{tiny_bert}:1"), tmp_path)
    expected = {"name": f"{tiny_bert.name}:1", "revision": files_digest([tiny_bert])}
    assert nlp.meta["encoder"] == encoder_of(nlp).origin == expected


def test_a_hub_encoders_commit_is_recorded(tiny_bert, tmp_path):
    repository, commit = tmp_path / "models--lab--bert", "12ab" * 10
    shutil.copytree(tiny_bert, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    cached = {"cache_dir": str(tmp_path), "local_files_only": True}
    nlp = pipeline("lab/bert", transformer_config=cached)
    assert nlp.meta["encoder"] == {"name": "lab/bert", "revision": commit}


@pytest.mark.parametrize(("part", "is_reported"), [("pooler.", False), ("encoder.layer.0.o", True)])
def test_missing_weights_are_reported_unless_nothing_reads_them(
    part, is_reported, tiny_bert, tmp_path, capsys, caplog, monkeypatch
):
    weights = shutil.copytree(tiny_bert, tmp_path / "bert") / "model.safetensors"
    save_file({k: v for k, v in load_file(weights).items() if not k.startswith(part)}, weights)
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    pipeline(weights.parent)
    assert (part in capsys.readouterr().out) == is_reported
    assert "MISSING" not in caplog.text
