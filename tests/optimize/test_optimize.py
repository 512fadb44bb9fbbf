import logging
import pickle
from dataclasses import replace

import numpy
import pytest
import spacy
import srsly
from filelock import FileLock, Timeout
from packaging.version import Version
from thinc.api import reduce_mean

from spacy_pnrnet.deploy.optimize import copies, onnx_export, optimize
from spacy_pnrnet.model.encoders.onnx import OnnxEncoder

from ..helpers import (
    GOLD,
    ROOT,
    TEXTS,
    encoder_of,
    found,
    make_examples,
    run_python,
    word_vectors,
    write_corpus,
)

# The tiny encoder's speed says nothing.
ANY_SPEED = ("--min-speedup", 0)


@pytest.fixture(scope="module")
def folder(tuned_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("optimize")
    tuned_bert.to_disk(folder / "plain")
    allowed = optimize.Tolerances(disagreement=0.05, f1_loss=0, speedup=0)
    optimize.optimize(
        str(folder / "plain"), folder / "fast", write_corpus(folder / "a.spacy"), allowed
    )
    return folder


@pytest.fixture(scope="module")
def fast(folder):
    return spacy.load(folder / "fast")


@pytest.fixture
def export(fast, monkeypatch):
    """Spares later runs the slow export."""

    def use(change=lambda export: export):
        made = encoder_of(fast).export
        monkeypatch.setattr(copies, "export_encoder", lambda *arguments: change(made))
        monkeypatch.setattr(optimize, "export_networks", lambda nlp: nlp)

    return use


def test_it_finds_the_same_spans_also_after_pickling(fast):
    for nlp in (fast, pickle.loads(pickle.dumps(fast))):
        assert [found(doc) for doc in nlp.pipe(TEXTS)] == GOLD


@pytest.mark.parametrize(
    "text", ["Ana's  mill,\n(Peru)! 😀 \u200b 北京 café", "xyzzy " * 70, "x" * 5000 + " Lima"]
)
def test_each_word_gets_the_originals_vector(fast, tuned_bert, text):
    before, after = (word_vectors(nlp, [text]) for nlp in (tuned_bert, fast))
    numpy.testing.assert_allclose(after, before, atol=0.15)


def test_it_packages_with_its_requirement_and_loads_without_transformers(
    folder, spacy_cli, tmp_path, without_transformers
):
    spacy_cli("package", folder / "fast", tmp_path, "--build", "none")
    (meta,) = tmp_path.glob("*/meta.json")
    assert any(name.startswith("onnxruntime>=") for name in srsly.read_json(meta)["requirements"])
    name = meta.parent.name
    code = f"import spacy, sys; print(len(spacy.load({name!r})({TEXTS[0]!r}).spans['sc']))"
    code += "; assert 'transformers' not in sys.modules"
    assert run_python("-c", code, cwd=meta.parent / "en_pipeline").stdout.strip() == "3"
    assert str(ROOT).encode() not in (folder / "fast/pnrnet/model").read_bytes()


def test_it_prints_both_and_says_that_the_text_was_a_stand_in(folder, export, spacy_cli, tmp_path):
    export()
    printed = spacy_cli("pnrnet", "optimize", folder / "plain", tmp_path, *ANY_SPEED)
    assert "Words a second" in printed and "stand-in text" in printed
    assert "exists already" in spacy_cli(
        "pnrnet", "optimize", folder / "plain", tmp_path, fails=True
    )


def test_the_copy_has_a_later_version(fast, tuned_bert):
    assert Version(fast.meta["version"]) > Version("2025") > Version(tuned_bert.meta["version"])


def test_the_limit_on_agreement_holds_on_stand_in_text(
    folder, export, spacy_cli, tmp_path, monkeypatch
):
    export()
    compare = optimize.compare
    monkeypatch.setattr(
        optimize, "compare", lambda *a, **k: replace(compare(*a, **k), agreement=0.889)
    )
    command = ("pnrnet", "optimize", folder / "plain", tmp_path / "a", *ANY_SPEED)
    assert "spans agree at under 95.0%" in spacy_cli(*command, fails=True)
    assert not any(tmp_path.iterdir())


def test_skipping_proposals_needs_text_with_spans(folder, export, spacy_cli, tmp_path):
    export()
    command = ("pnrnet", "optimize", folder / "plain", tmp_path / "a", *ANY_SPEED)
    command += ("--min-proposal-score", 0.9)
    assert "Pass it --data" in spacy_cli(*command, fails=True)
    (tmp_path / "none.txt").write_text(TEXTS[-1])
    assert "finds no span" in spacy_cli(*command, "--data", tmp_path / "none.txt", fails=True)
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("output", ["plain", "plain/a", "texts/a/b", "texts/empty", "link/a"])
def test_no_input_is_written_over_or_into(output, tuned_bert, export, spacy_cli, tmp_path):
    export()
    tuned_bert.to_disk(tmp_path / "plain")
    (tmp_path / "link").symlink_to(tmp_path / "plain")
    (tmp_path / "texts/empty").mkdir(parents=True)
    write_corpus(tmp_path / "texts/a.spacy")
    before = set(tmp_path.rglob("*"))
    paths = (tmp_path / "plain", tmp_path / output, "--data", tmp_path / "texts")
    assert "the input" in spacy_cli("pnrnet", "optimize", *paths, *ANY_SPEED, fails=True)
    assert set(tmp_path.rglob("*")) == before


def test_the_output_is_locked_before_any_work(folder, export, tmp_path, monkeypatch):
    def load(model, gpu_id):
        with pytest.raises(Timeout):
            FileLock(tmp_path / ".a.lock").acquire(blocking=False)
        return spacy.load(model)

    export()
    monkeypatch.setattr(optimize, "load_pipeline", load)
    allowed = optimize.Tolerances(disagreement=0.05, f1_loss=0, speedup=0)
    result = optimize.optimize(str(folder / "plain"), tmp_path / "a", folder / "a.spacy", allowed)
    assert result.spans == (sum(map(len, GOLD)),) * 2
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize("level", [logging.NOTSET, logging.INFO, logging.CRITICAL])
def test_the_export_is_quiet_and_leaves_logging_as_it_was(level, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])
        logging.disable(level)
        try:
            with onnx_export.quiet():
                logging.warning("As the quantizer does.")
            assert (logging.root.manager.disable, logging.root.handlers) == (level, [])
        finally:
            logging.disable(logging.NOTSET)
    assert not capsys.readouterr().err


def test_skipping_proposals_is_saved_and_checked(folder, export, spacy_cli, tmp_path):
    export()
    command = ("pnrnet", "optimize", folder / "plain", tmp_path, *ANY_SPEED)
    options = ("--data", folder / "a.spacy", "--min-proposal-score", 1)
    assert "spans agree at under" in spacy_cli(*command, *options, fails=True)
    spacy_cli(*command, *options, "--tolerance", 1, "--max-f1-loss", 100)
    assert len(found(spacy.load(tmp_path)(TEXTS[0]))) <= 1 < len(GOLD[0])


def test_a_wrong_or_slow_export_is_refused(folder, export, spacy_cli, tmp_path):
    def swap_words(made):
        tokenizer = srsly.json_loads(made.tokenizer)
        words = tokenizer["model"]["vocab"]
        words.update(zip(list(words)[5:], list(words.values())[:4:-1], strict=True))
        return made._replace(tokenizer=srsly.json_dumps(tokenizer))

    export(swap_words)
    options = ("--data", folder / "a.spacy", "--min-speedup", 1e6)
    message = spacy_cli(
        "pnrnet", "optimize", folder / "plain", tmp_path / "a", *options, fails=True
    )
    for fault in ("cosine is under", "spans agree at under", "--max-f1-loss", "--min-speedup"):
        assert fault in message
    assert not any(tmp_path.iterdir())


def test_another_cpus_answers_and_a_newer_format_are_refused(fast):
    saved = encoder_of(fast).to_bytes()
    message = srsly.msgpack_loads(saved)
    message["export"]["probe_states"] = message["export"]["probe_states"][::-1].copy()
    with pytest.raises(ValueError, match="This CPU computes the int8 encoder differently"):
        OnnxEncoder(reduce_mean()).from_bytes(srsly.msgpack_dumps(message))
    with pytest.raises(ValueError, match="format version 2"):
        OnnxEncoder(reduce_mean()).from_bytes(srsly.msgpack_dumps({**message, "format_version": 2}))


def test_it_cannot_learn_or_be_optimized_again(fast, folder, spacy_cli, tmp_path):
    with pytest.raises(ValueError, match="cannot learn"):
        fast.update(make_examples(fast))
    message = spacy_cli("pnrnet", "optimize", folder / "fast", tmp_path / "a", fails=True)
    assert "nothing to optimize" in message
