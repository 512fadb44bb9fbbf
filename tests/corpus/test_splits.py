import json

import pytest

from spacy_pnrnet.corpus.splits import split_data
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.records.options import Options

from ..helpers import write_files


def notes(numbers):
    span = {"start": 0, "end": 4, "label": "X"}
    records = ({"text": f"Note {n}", "spans": [span], "meta": {"patient": n // 5}} for n in numbers)
    return "\n".join(map(json.dumps, records))


def numbers(tmp_path, files, group_by=None):
    split = split_data(write_files(tmp_path, files), Options(), group_by, hold_out=True)
    return [[int(r.text.split()[1]) for r in part if not r.skipped] for part in split.values()]


def test_a_drawn_split_is_whole_and_shares_no_text(tmp_path):
    train, dev, test = numbers(tmp_path, {"all.jsonl": notes([*range(500)] * 2)})
    assert sorted(train + dev + test) == sorted([*range(500)] * 2)
    assert sum(len(set(part)) for part in (train, dev, test)) == 500
    assert 70 < len(dev) < 130 and 70 < len(test) < 130


def test_a_document_keeps_its_part_as_the_data_grows(tmp_path):
    before = numbers(tmp_path, {"all.jsonl": notes(range(100))})
    after = numbers(tmp_path, {"all.jsonl": notes(reversed(range(140)))})
    assert [sorted(n for n in part if n < 100) for part in after] == before


@pytest.mark.parametrize("first", range(0, 200, 40))
def test_little_data_fills_every_part_and_nothing_trained_on_is_held_out_later(tmp_path, first):
    trained = set()
    for size in range(6, 30, 3):
        train, dev, test = numbers(tmp_path, {"all.jsonl": notes(range(first, first + size))})
        assert train and dev and test and not trained & {*dev, *test}
        trained.update(train)


def test_a_group_stays_in_one_part(tmp_path):
    parts = numbers(tmp_path, {"all.jsonl": notes(range(100))}, "patient")
    patients = [len({n // 5 for n in part}) for part in parts]
    assert all(patients) and sum(patients) == 20


def test_ready_made_parts_are_kept_and_a_missing_one_drawn(tmp_path):
    files = {"my_train.jsonl": notes(range(10)), "test/a.jsonl": notes([77]), "x.jsonl": notes([9])}
    train, dev, test = numbers(tmp_path, files)
    assert test == [77] and dev and sorted(train + dev) == list(range(10))
    skipped = [r.path.name for r in split_data(tmp_path, Options())["train"] if r.skipped]
    assert skipped == ["x.jsonl"]


@pytest.mark.parametrize(
    ("group_by", "message"),
    [("ward", "line 1: it has no field 'ward'.*patient"), ("patient", "needs 3 values.*found 2")],
)
def test_a_split_that_cannot_be_made(tmp_path, group_by, message):
    with pytest.raises(InputError, match=message):
        numbers(tmp_path, {"all.jsonl": notes(range(10))}, group_by)
