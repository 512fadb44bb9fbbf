import io
import sys

import pytest
import srsly
import wasabi
from spacy.cli import app
from typer.testing import CliRunner

from spacy_pnrnet.util.printing import printing_any_text


@pytest.fixture
def gold(tmp_path):
    spans = [{"start": 0, "end": 3, "label": "人"}, {"start": 8, "end": 12, "label": "Città"}]
    srsly.write_jsonl(path := tmp_path / "gold.jsonl", [{"text": "Ana saw Lima.", "spans": spans}])
    return path


@pytest.mark.parametrize("command", ["check GOLD", "evaluate MODEL GOLD"])
def test_a_command_escapes_a_label_that_the_code_page_lacks(command, gold, trained_path):
    arguments = [{"GOLD": gold, "MODEL": trained_path}.get(word, word) for word in command.split()]
    runner = CliRunner()
    runner.charset = "cp1252"
    result = runner.invoke(app, ["pnrnet", *map(str, arguments)], catch_exceptions=False)
    assert b"\\u4eba" in result.stdout_bytes and b"Citt\xe0" in result.stdout_bytes


def test_messages_are_printed_too_and_the_stream_is_left_as_it_was(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(wasabi.util, "ENCODING", "cp1252")
    with printing_any_text():
        wasabi.msg.info("Città 人")
    assert b"Citt\xe0 \\u4eba" in stream.buffer.getvalue()
    assert (stream.errors, wasabi.util.ENCODING) == ("strict", "cp1252")
