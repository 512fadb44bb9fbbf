"""No command loses a file."""

import itertools
import os
import shutil
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from spacy_pnrnet.util.files import locked, replacing, staging, write_text

from .helpers import write_corpus, write_files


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


HIDDEN = {".git/HEAD": "main", ".gitattributes": "lfs", "vocab/.keep": ""}


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def retrain(model):
    with replacing(model) as partial:
        write_files(partial, {"vocab/strings": "new"})


def test_a_replaced_folder_keeps_its_hidden_entries_wherever_the_run_is_killed(
    tmp_path, monkeypatch
):
    """The disk is copied before each change to it, which is what a kill there would leave."""
    old = {**HIDDEN, "vocab/strings": "old", "stale": ""}
    new = {**HIDDEN, "vocab/strings": "new"}
    disk = write_files(tmp_path / "disk/model", old).parent
    numbers = itertools.count()

    def after_a_copy(change):
        def run(*arguments, **options):
            shutil.copytree(disk, tmp_path / f"killed-{next(numbers)}")
            return change(*arguments, **options)

        return run

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        retrain(disk / "model")
    assert contents(disk / "model") == new
    states = list(tmp_path.glob("killed-*"))
    assert any(not (state / "model").exists() for state in states)
    for state in states:
        with locked(state / "model"):
            assert contents(state / "model") in (old, new)
        assert [entry.name for entry in state.iterdir()] == ["model"]


def test_a_repository_made_after_a_kill_does_not_displace_the_first(tmp_path):
    left = ".partial-model.abcdefgh/model.replaced"
    write_files(tmp_path, {f"{left}/.git/HEAD": "first", "model/.git/HEAD": "second"})
    retrain(tmp_path / "model")
    kept = {".git/HEAD": "second", ".git.abcdefgh/HEAD": "first"}
    assert contents(tmp_path / "model") == {**kept, "vocab/strings": "new"}


def test_on_windows_nothing_is_staged_in_a_private_folder(tmp_path, monkeypatch):
    """There, Python gives a folder of mode 700 a list of rights that its files take with them."""
    (tmp_path / "plain").mkdir()
    monkeypatch.setattr(sys, "platform", "win32")
    with staging(tmp_path / "out") as folder:
        assert folder.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_saved_pipeline_has_the_modes_of_plain_files(trained, tuned_bert, tmp_path):
    plain = write_files(tmp_path / "plain", {"file": ""})
    for nlp in (trained, tuned_bert):
        with replacing(tmp_path / "model") as partial:
            nlp.to_disk(partial)
        modes = {path.stat().st_mode for path in tmp_path.rglob("*")}
        assert modes == {plain.stat().st_mode, (plain / "file").stat().st_mode}
