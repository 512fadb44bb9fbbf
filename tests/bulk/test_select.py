import json
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import pytest
import spacy
import srsly
from spacy.language import Language

from spacy_pnrnet.data.annotations.mentions import Mention
from spacy_pnrnet.data.annotations.span_groups import set_mentions
from spacy_pnrnet.data.formats.writing import WRITERS
from spacy_pnrnet.data.records.options import Format
from spacy_pnrnet.data.records.record import Record
from spacy_pnrnet.deploy import select as selecting
from spacy_pnrnet.deploy.inputs import Collection
from spacy_pnrnet.deploy.slices import Tally
from spacy_pnrnet.deploy.tagger import Tagger, Task

from ..helpers import TEXTS, found, write_files
from .conftest import read_lines, write_records


@Language.component("stated_scores")
def stated_scores(doc):
    """A word that ends in two digits is a mention, with that score in hundredths."""
    words = [token for token in doc if token.text[-2:].isdigit() and token.text[0].isalpha()]
    set_mentions(
        doc, (Mention.at(t.idx, t.idx + len(t), "X", score=int(t.text[-2:]) / 100) for t in words)
    )
    return doc


def choose(texts, count):
    nlp = spacy.blank("en")
    nlp.add_pipe("stated_scores")
    tagger = Tagger(Task(model="", collection=Collection(Path()), form=Format.JSONL), nlp)
    records = (Record(path=Path(), name=str(n), text=text) for n, text in enumerate(texts))
    return [record.text for record in selecting.choose(tagger, records, count, Tally(Format.JSONL))]


def test_the_uncertain_come_first_but_not_twice():
    texts = ["sure99 sure98", "a50 b50 .", "a50 b50 !", "a50 b50 .", "c40 d70", "nothing", ""]
    assert choose(texts, 2) == ["a50 b50 .", "c40 d70"]
    assert len(choose(texts, 9)) == 5


def test_only_a_shortlist_of_the_pool_is_held(monkeypatch):
    held = []
    cover = selecting._cover
    monkeypatch.setattr(
        selecting, "_cover", lambda c, *more: held.append(len(c)) or cover(c, *more)
    )
    texts = [f"w{n}x{50 if n == 77 else 95}" for n in range(100)]
    assert choose(texts, 1) == ["w77x50"] and held == [20]


@pytest.mark.parametrize("form", ["jsonl", "doccano"])
def test_the_command_tags_them_and_leaves_out_what_is_annotated(
    run_loaded, trained, tmp_path, form
):
    records = write_records(pool := tmp_path / "pool.jsonl", 12)
    srsly.write_jsonl(pool, [*records, {"id": "trained on", "text": TEXTS[0]}])
    srsly.write_jsonl(tmp_path / "done.jsonl", [{**r, "label": []} for r in records[:8]])
    options = ("--count", 10, "--exclude", tmp_path / "done.jsonl", "--output-format", form)
    printed = run_loaded("select", pool, tmp_path / "next.jsonl", *options)
    rows = read_lines(tmp_path / "next.jsonl")
    assert "Selected 4 of 4 records." in printed and {row["id"] for row in rows} == {8, 9, 10, 11}
    for row in rows:
        spans = row.get("label") or [
            (s["start"], s["end"], s["label"]) for s in row.get("spans", ())
        ]
        assert set(map(tuple, spans)) == found(trained(row["text"]))


@pytest.fixture
def select(run_loaded):
    """From two articles of five paragraphs."""
    articles = {f"{n}.txt": "\n\n".join(f"{text} Case {n}, it is." for text in TEXTS) for n in "ab"}
    write_files(Path("pool"), articles)
    return partial(run_loaded, "select", "pool", "--max-chars", 120)


def test_paragraphs_are_picked_each_with_its_document_and_offset(select, trained):
    assert "Selected 3 of 10 records." in select("next.jsonl", "--count", 3)
    for row in read_lines(Path("next.jsonl")):
        article = Path("pool", row["passage_of"]).read_text()
        assert article[row["passage_offset"] :].split("\n")[0] == row["text"]
        spans = {(span["start"], span["end"], span["label"]) for span in row["spans"]}
        assert spans == found(trained(row["text"]))


@pytest.mark.parametrize("form", [form for form in Format if form is not Format.PARQUET])
def test_earlier_picks_in_any_format_are_not_picked_again(select, form):
    first = f"first{WRITERS[form].suffix}"
    select(first, "--count", 6, "--output-format", form)
    assert f"add --exclude {first}" in select(first, "--output-format", form, fails=True)
    assert "Selected 4 of 4 records." in select("second.jsonl", "--exclude", first)


@pytest.mark.parametrize(
    "waiting",
    [
        lambda text: {"text": text, "label": []},
        lambda text: {"text": text, "spans": None},
        lambda text: {"data": {"text": text}, "annotations": []},
        lambda text: {"data": {"text": text}, "annotations": [{"was_cancelled": True}]},
        lambda text: {"text": text, "_task_hash": 1, "answer": "ignore"},
    ],
    ids=["doccano", "unannotated", "label studio", "cancelled", "prodigy"],
)
def test_a_text_that_waits_in_a_tools_export_is_not_picked_again(select, waiting):
    rows = (json.dumps(waiting(f"{text} Case a, it is.")) for text in TEXTS)
    with ZipFile("export.zip", "w") as export:
        export.writestr("admin.jsonl", "\n".join(rows))
    select("next.jsonl", "--exclude", "export.zip")
    assert [row["passage_of"] for row in read_lines(Path("next.jsonl"))] == ["b.txt"] * 5
