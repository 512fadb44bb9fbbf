import shutil

import pytest

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.pipeline.loading import load_pipeline

FILES = [
    "config.cfg",
    "meta.json",
    "tokenizer",
    "pnrnet/cfg",
    "pnrnet/model",
    "vocab/key2row",
    "vocab/lookups.bin",
    "vocab/strings.json",
    "vocab/vectors",
    "vocab/vectors.cfg",
]


def check_refused(folder):
    with pytest.raises(InputError) as caught:
        load_pipeline(folder)
    message = str(caught.value)
    assert str(folder) in message and "\n" not in message and len(message) < 800
    return message


@pytest.mark.parametrize("file", FILES)
def test_a_damaged_file_is_one_error(trained_path, tmp_path, file):
    folder = shutil.copytree(trained_path, tmp_path / "model")
    data = (folder / file).read_bytes()
    for damaged in (data[: len(data) // 8], b"\xc1" * 20):
        (folder / file).write_bytes(damaged)
        check_refused(folder)


def test_missing_labels_and_a_missing_folder_are_refused(trained_path, tmp_path):
    folder = shutil.copytree(trained_path, tmp_path / "model")
    (folder / "pnrnet/cfg").unlink()
    assert "0 of its 4 labels" in check_refused(folder)
    assert "Can't find model" in check_refused(tmp_path / "absent")


def test_overrides(trained_path):
    nlp = load_pipeline(trained_path, config={"components.pnrnet.threshold": 0.9})
    assert nlp.get_pipe("pnrnet").threshold == 0.9
