"""No command loses a file."""

import sys
from pathlib import Path

import pytest
from filelock import FileLock

from spacy_pnrnet.files import write_text

from .helpers import write_corpus


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bins").mkdir()
    write_corpus(Path("bins/train.spacy"))
    Path("link.spacy").symlink_to(write_corpus(Path("gold.spacy")))
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "evaluate MODEL gold.spacy --output gold.spacy",
        "evaluate MODEL gold.spacy --html link.spacy",
        "evaluate MODEL bins --output bins/train.spacy",
        "evaluate MODEL gold.spacy --output MODEL/meta.json",
        "doubt MODEL gold.spacy --html gold.spacy",
        "explain MODEL Lima --html MODEL/config.cfg",
        "convert bins bins/train.spacy",
        "convert gold.spacy link.spacy",
        "predict MODEL gold.spacy link.spacy --force",
        "select MODEL bins gold.spacy --exclude gold.spacy --force",
    ],
)
def test_no_command_writes_over_an_input(folder, spacy_cli, trained_path, command):
    def contents():
        files = [*folder.rglob("*"), *trained_path.iterdir()]
        return {file: file.read_bytes() for file in files if file.is_file()}

    before = contents()
    arguments = [word.replace("MODEL", str(trained_path)) for word in command.split()]
    assert "would replace" in spacy_cli("pnrnet", *arguments, fails=True)
    assert contents() == before


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such modes")
def test_a_replaced_file_keeps_its_mode_and_a_killed_runs_leftovers_go(tmp_path):
    (path := tmp_path / "a.json").touch(0o600)
    for name in (".partial-a.json.abcdefgh", ".partial-b.json.abcdefgh"):
        (tmp_path / name).mkdir()
    write_text(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert {entry.name for entry in tmp_path.iterdir()} == {"a.json", ".partial-b.json.abcdefgh"}


@pytest.mark.parametrize("output", ["out.jsonl", "shards"])
def test_two_runs_never_share_an_output(folder, spacy_cli, trained_path, output):
    with FileLock(f".{output}.lock"):
        printed = spacy_cli("pnrnet", "predict", trained_path, "gold.spacy", output, fails=True)
    assert "another run is writing it" in printed and not Path(output).exists()
