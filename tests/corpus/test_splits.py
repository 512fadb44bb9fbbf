import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from spacy_pnrnet.data.annotations.coverage import Coverage
from spacy_pnrnet.data.corpus.split.near_copies import find_originals
from spacy_pnrnet.data.corpus.split.parts import explain_no_score, split_data
from spacy_pnrnet.data.corpus.split.random_split import draw_folds, draw_parts, find_blocks
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.data.records.record import Annotation, Record
from spacy_pnrnet.errors import InputError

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
    files |= {"plain/a.txt": "Some prose.", "test_plan.md": "To do."}
    train, dev, test = numbers(tmp_path, files)
    assert test == [77] and dev and sorted(train + dev) == list(range(10))
    skipped = [r.path.name for r in split_data(tmp_path, Options())["train"] if r.skipped]
    assert skipped == ["a.txt", "test_plan.md", "x.jsonl"]


@pytest.mark.parametrize(
    ("group_by", "message"),
    [("ward", "line 1: it has no field 'ward'.*patient"), ("patient", "needs 3 values.*found 2")],
)
def test_a_split_that_cannot_be_made(tmp_path, group_by, message):
    with pytest.raises(InputError, match=message):
        numbers(tmp_path, {"all.jsonl": notes(range(10))}, group_by)


def brat(*names):
    files = {f"{name}.txt": f"Note {number}" for number, name in enumerate(names)}
    return files | {f"{name}.ann": "T1\tX 0 4\tNote" for name in names}


@pytest.mark.parametrize(
    "files",
    [
        brat("staff_training", "a", "b", "c"),
        brat("staff_training", "blood_test", "a", "b"),
        brat("train", "a", "b", "c"),
        brat("staff_training/a", "staff_training/b", "wards/a", "wards/b"),
        {"staff_training.jsonl": notes([0, 1]), "wards.jsonl": notes([2, 3])},
    ],
)
def test_a_word_in_a_name_makes_no_split(tmp_path, files):
    split = split_data(write_files(tmp_path, files), Options())
    assert list(split) == ["train"] and sum(not r.skipped for r in split["train"]) == 4


def test_a_word_in_the_name_of_plain_text_makes_no_split(tmp_path):
    write_files(tmp_path, {"staff_training.txt": "Some prose.", "wards.txt": "Some more."})
    train = split_data(tmp_path, Options(), has_labeller=True)["train"]
    assert [record.text for record in train] == ["Some prose.", "Some more."]


@pytest.mark.parametrize(
    "names", [["train"], ["test"], ["a_train", "a_test"], ["train_v2", "heldout_test"]]
)
def test_gold_beside_what_looks_like_a_part_is_asked_about(tmp_path, names):
    files = {f"{name}.jsonl": notes([n, n + 5]) for n, name in enumerate(names)}
    with pytest.raises(InputError, match=r"more\.jsonl holds gold that is in no part"):
        numbers(tmp_path, files | {"more.jsonl": notes([20, 21])})


def test_parts_may_be_named_in_camel_case(tmp_path):
    names = ("A_TrainingSet", "A_DevelopmentSet", "A_TestSet")
    files = {f"{name}.jsonl": notes([n]) for n, name in enumerate(names)}
    assert numbers(tmp_path, files) == [[0], [1], [2]]


def prose(seed, edits=0, size=60):
    words = [f"w{number}" for number in random.Random(seed).choices(range(5000), k=size)]
    return " ".join(words[:-edits] + [f"edit{edits}"] * edits if edits else words)


def record(text, mentions=1, **details):
    gold = [Annotation.at(n, n + 1, "X") for n in range(mentions)]
    return Record(path=Path("a"), text=text, annotations=gold, **details)


def test_near_copies_are_found_and_texts_that_only_share_a_heading_are_not():
    heading = prose("heading", size=20)
    texts = [f"{heading} {prose(n, edits)}" for edits in (0, 3, 12) for n in range(40)]
    assert find_originals(texts) == [*range(40)] * 3
    chinese = "患者三天前出现发热咳嗽咳痰伴有胸闷气短今日来我院就诊"
    assert find_originals([chinese, chinese + "复查", "No gout", "No  gout", "No pain"]) == [
        *(0, 0, 2, 2, 4)
    ]


def test_near_copies_share_a_part_which_a_later_copy_does_not_change(tmp_path):
    def parts(*edits):
        span = {"start": 0, "end": 4, "label": "X"}
        texts = (f"Note {n} {prose(n, edit)}" for edit in edits for n in range(40))
        rows = (json.dumps({"text": text, "spans": [span]}) for text in texts)
        return [set(part) for part in numbers(tmp_path, {"all.jsonl": "\n".join(rows)})]

    assert parts(0, 2, 5) == parts(0)


@pytest.mark.parametrize("count", [4, 5, 6, 30])
def test_a_few_long_documents_all_train(tmp_path, count):
    spans = [{"start": 2 * n, "end": 2 * n + 1, "label": "X"} for n in range(1200 // count)]
    rows = (json.dumps({"text": "a " * 300 + prose(n), "spans": spans}) for n in range(count))
    write_files(tmp_path, {"all.jsonl": "\n".join(rows)})
    split = split_data(tmp_path, Options())
    assert list(split) == ["train"]
    assert f"as one, and there are {count}," in explain_no_score(split["train"])
    assert "there are 40" in explain_no_score([record("a", 40)])
    assert len(split_data(tmp_path, Options(), hold_out=True)) == 3


@pytest.mark.parametrize("seed", range(8))
def test_what_is_held_out_is_enough_documents_and_little_of_the_gold(seed):
    sizes = [900, *random.Random(seed).choices([5, 10, 60], k=90)]
    records = [record(f"{seed} {n}", size) for n, size in enumerate(sizes)]
    drawn = draw_parts(find_blocks(records, None, Path()), ["dev", "test"])
    held = [[i for block in part for i in block.members] for part in drawn.values()]
    assert min(map(len, held)) >= 6 and not set(held[0]) & set(held[1])
    assert sum(sizes[i] for part in held for i in part) <= sum(sizes) / 4


def test_folds_score_all_complete_gold_once_and_keep_groups_and_copies_together():
    records = [record(prose(n), n + 1, fields={"patient": n // 2}) for n in range(18)]
    records.append(record(prose(0, edits=2), fields={"patient": 8}))
    partial = replace(records[5], text="Partial", coverage=Coverage(partial=True))
    plain = Record(path=Path("a"), text="Plain")
    folds = draw_folds([*records, partial, plain], 3, "patient", Path("a"))
    assert sorted(r.text for fold in folds for r in fold["test"]) == sorted(r.text for r in records)
    for fold in folds:
        trained, scored = ({r.fields.get("patient") for r in fold[part]} for part in fold)
        assert not trained & scored and (0 in scored) == (8 in scored) and plain in fold["train"]
        assert 50 <= sum(len(r.annotations) for r in fold["test"]) <= 65
    with pytest.raises(InputError, match=r"--folds 3 needs 3 distinct documents.*found 2"):
        draw_folds([records[0], records[1], records[-1]], 3, None, Path("a"))
