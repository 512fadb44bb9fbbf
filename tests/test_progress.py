import sys
from itertools import count

import pytest

from spacy_pnrnet.util.progress import progress_bar, track


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    return now


def test_a_pipe_gets_a_line_now_and_then_with_the_time_left(clock, capsys):
    seen = []
    for item in track(range(50), "Tagging"):
        seen.append(item)
        clock[0] += 1
    assert seen == list(range(50))
    assert capsys.readouterr() == (
        "",
        "Tagging: 40% of 50 texts in 00:20, about 00:30 left\n"
        "Tagging: 80% of 50 texts in 00:40, about 00:10 left\n",
    )


def test_with_no_total_the_count_is_given(clock, capsys):
    for item in track(count(), "Reading", unit="records"):
        clock[0] += 1
        if item == 30:
            break
    assert capsys.readouterr().err == "Reading: 20 records in 00:20\n"


def test_what_was_done_before_does_not_count_as_speed(clock, capsys):
    with progress_bar("Training", 100, "steps", done=50) as bar:
        clock[0] += 30
        bar.update(10)
    assert capsys.readouterr().err == "Training: 60% of 100 steps in 00:30, about 02:00 left\n"


def test_short_work_is_silent_in_a_pipe_and_has_a_bar_in_a_terminal(capsys, monkeypatch):
    list(track("abc", "Tagging"))
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    list(track("abc", "Tagging"))
    assert capsys.readouterr().err.startswith("\rTagging:   0%|")
