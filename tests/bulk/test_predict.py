import gzip
import json
import re
from pathlib import Path

import pyarrow.parquet
import pytest
import spacy
from spacy.tokens import DocBin

from spacy_pnrnet.data.records.record import Record
from spacy_pnrnet.deploy.inputs import Collection
from spacy_pnrnet.deploy.tagger import Format, Tagger, Task

from ..helpers import GOLD, ROOT, TEXTS, found, write_corpus
from .conftest import read_lines, write_records


def offsets(row):
    return {(span["start"], span["end"], span["label"]) for span in row["spans"]}


@pytest.mark.parametrize("processes", [1, 2])
def test_records_keep_their_order_and_fields_and_match_pipe(
    predict, trained, processes, monkeypatch, without_transformers
):
    monkeypatch.setattr("spacy_pnrnet.deploy.tagger._CHUNK_RECORDS", 8)
    records = write_records(Path("in.jsonl"), 60)
    assert "Tagged 60 records." in predict("in.jsonl", "out.jsonl", "--n-process", processes)
    docs = trained.pipe(record["text"] for record in records)
    for record, row, doc in zip(records, read_lines(Path("out.jsonl")), docs, strict=True):
        assert row == {**record, "spans": row["spans"]} and offsets(row) == found(doc)
        scores = [span["score"] for span in row["spans"]]
        assert scores == pytest.approx(doc.spans["sc"].attrs["scores"], abs=1e-3)


def test_spans_have_text_and_parents_and_earlier_spans_are_kept(predict):
    line = json.dumps({"body": TEXTS[0], "spans": ["gold"], "odd": "\ud800"})
    Path("in.jsonl").write_bytes(f"\ufeff{line}\r\n\r\n".encode())
    predict("in.jsonl", "out.jsonl", "--text-field", "body")
    (row,) = read_lines(Path("out.jsonl"))
    assert (row["input_spans"], row["odd"]) == (["gold"], "\ud800")
    assert [(span["text"], span["parent"]) for span in row["spans"]] == [
        ("The Bank of England governor", None),
        ("Bank of England", 0),
        ("England", 1),
    ]


def test_a_folder_is_tagged_and_reads_back_through_convert(predict, spacy_cli, trained):
    Path("in/deep").mkdir(parents=True)
    texts = {"a.txt": f"😀\r\n{TEXTS[1]}", "b.txt": "", "deep/c.txt": TEXTS[0]}
    for name, text in texts.items():
        Path("in", name).write_bytes(text.encode("utf-16"))
    Path("in/scan.pdf").touch()
    printed = predict("in", "out.jsonl", "--encoding", "utf-16")
    assert "scan.pdf" in printed and "Skipped 1 files in other formats" in printed
    assert {row["file"]: row["text"] for row in read_lines(Path("out.jsonl"))} == texts
    spacy_cli("pnrnet", "convert", "out.jsonl", "again.spacy", "--predictions", "gold")
    docs = [doc for doc in DocBin().from_disk("again.spacy").get_docs(trained.vocab) if len(doc)]
    assert [found(doc) for doc in docs] == [found(trained(t)) for t in texts.values() if t]


def test_docbins_keep_their_gold_and_records_their_fields(predict, trained):
    def read(path):
        return list(DocBin(store_user_data=True).from_disk(path).get_docs(trained.vocab))

    predict(write_corpus(Path("gold.spacy")), "a.spacy")
    assert [(found(doc), found(doc, "input_sc")) for doc in read("a.spacy")] == [
        (gold, gold) for gold in GOLD
    ]
    records = write_records(Path("in.jsonl"), 5)
    predict("in.jsonl", "b.spacy")
    assert all(len(d.spans["sc"].attrs["scores"]) == len(d.spans["sc"]) for d in read("b.spacy"))
    predict("b.spacy", "c.jsonl")
    assert [{key: row[key] for key in records[0]} for row in read_lines(Path("c.jsonl"))] == records


def test_parquet_keeps_its_columns(predict):
    table = pyarrow.table({"id": pyarrow.array(range(5), pyarrow.int8()), "text": TEXTS})
    pyarrow.parquet.write_table(table, "in.parquet", row_group_size=3)
    predict("in.parquet", "out", "--shard-size", 2)
    tagged = pyarrow.parquet.read_table("out")
    assert tagged.drop_columns("spans") == table
    assert list(map(offsets, tagged.to_pylist())) == GOLD


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": ', "not JSON"),
        (b"[1]", "expected an object"),
        (b'{"text": null}', 'expected a string under "text"'),
        (b'{"text": "caf\xe9"}', "not UTF-8"),
        (b'{"text": "\\ud800"}', "surrogates"),
        pytest.param(b'{"text": "%s"}' % (b"a " * 500_001), "over 1,000,000", id="long"),
    ],
)
def test_a_bad_record_stops_the_run_or_is_skipped(predict, line, cause):
    Path("in.jsonl").write_bytes(b'{"text": "a"}\n%s\n{"text": "b"}' % line)
    Path("out.jsonl").write_text("earlier")
    message = predict("in.jsonl", "out.jsonl", "--force", fails=True)
    assert "in.jsonl, line 2: " in message and cause in message
    assert Path("out.jsonl").read_text() == "earlier" and len(list(Path().iterdir())) == 2
    printed = predict("in.jsonl", "out.jsonl", "--skip-bad", "--force")
    assert "line 2" in printed and "Skipped 1 bad" in printed
    assert [row["text"] for row in read_lines(Path("out.jsonl"))] == ["a", "b"]


def test_a_rerun_tags_only_what_is_unfinished_or_changed(predict):
    source = Path("in.jsonl")
    write_records(source, 10)
    whole = source.read_text()
    source.write_text(whole.replace('{"id": 7', "{oops"))
    command = (source, "out", "--shard-size", 3)
    assert "line 8" in predict(*command, fails=True)
    assert len(read_lines(Path("out"))) == 6
    source.write_text(whole)
    assert "Tagged 4 records. Skipped 2 finished shards." in predict(*command)
    source.write_text(whole.replace("w0", "changed"))
    assert "Tagged 3 records." in predict(*command)
    predict(source, "out.jsonl")
    rows = [[(r["text"], offsets(r)) for r in read_lines(Path(p))] for p in ("out", "out.jsonl")]
    assert rows[0] == rows[1]
    assert "another --threshold" in predict(*command, "--threshold", 0.9, fails=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.jsonl", "out.jsonl"], "no such file"),
        (["in/a.jsonl", "in/a.jsonl"], "the input in"),
        (["in", "in/out"], "the input in"),
        (["in", "out.xlsx"], "name a file that ends in .jsonl"),
        (["in", "out.parquet"], "only from Parquet"),
        (["in", "."], "the input in"),
        (["in", "out.jsonl", "--ray", "local"], "Ray writes shards"),
        (["in", "out.jsonl", "--spans-key", "other"], "writes nothing to doc.spans['other']"),
    ],
)
def test_mistakes_are_named(predict, arguments, message):
    Path("in").mkdir()
    write_records(Path("in/a.jsonl"), 1)
    assert message in predict(*arguments, fails=True)
    assert [path.name for path in Path().rglob("*")] == ["in", "a.jsonl"]


def test_the_vocabulary_stops_growing(trained_path, monkeypatch):
    monkeypatch.setattr("spacy_pnrnet.deploy.tagger._MOST_KEPT_WORDS", 0)
    task = Task(
        model=str(trained_path), collection=Collection(ROOT / "README.md"), form=Format.JSONL
    )
    tagger, sizes = Tagger(task), set()
    for start in (0, 50, 100):
        tagger.tag([Record(path=Path(), text=f"Ana met w{start + i}x.") for i in range(50)])
        sizes.add((len(list(tagger.nlp.vocab)), len(tagger.nlp.vocab.strings)))
    assert len(sizes) == 1


def test_only_force_replaces_a_file_or_a_shard_that_was_corrected(predict):
    write_records(source := Path("in.jsonl"), 2)
    for output in ("out.jsonl", "out"):
        predict(source, output)
    corrected = [Path("out.jsonl"), *Path("out").glob("part-*")]
    for file in corrected:
        file.write_text("corrected")
    write_records(source, 3)
    for output in ("out.jsonl", "out"):
        assert "pass --force" in predict(source, output, fails=True)
    assert [file.read_text() for file in corrected] == ["corrected"] * 2
    for output in ("out.jsonl", "out"):
        predict(source, output, "--force")
        assert len(read_lines(Path(output))) == 3


def test_a_shard_that_skipped_a_record_is_not_finished_for_a_strict_run(predict):
    Path("in.jsonl").write_text('{"text": "a"}\n{"text": "b"}\n{oops')
    command = ("in.jsonl", "out", "--shard-size", 2)
    assert "Skipped 1 bad" in predict(*command, "--skip-bad")
    assert "Skipped 2 finished" in predict(*command, "--skip-bad")
    assert "line 3" in predict(*command, fails=True)


def test_spans_of_a_later_ruler_have_no_score_and_ours_keep_theirs(
    spacy_cli, trained_path, tmp_path
):
    nlp = spacy.load(trained_path)
    doc = nlp(TEXTS[1])
    ours = doc.spans["sc"]
    expected = {span.text: score for span, score in zip(ours, ours.attrs["scores"], strict=True)}
    ruler = nlp.add_pipe("span_ruler", config={"spans_key": "sc", "overwrite": False})
    ruler.add_patterns([{"label": "DAY", "pattern": "today"}, {"label": "ACT", "pattern": "met"}])
    nlp.to_disk(tmp_path / "both")
    (tmp_path / "a.txt").write_text(TEXTS[1])
    spacy_cli("pnrnet", "predict", tmp_path / "both", tmp_path / "a.txt", tmp_path / "out.jsonl")
    scores = {
        span["text"]: span["score"] for span in read_lines(tmp_path / "out.jsonl")[0]["spans"]
    }
    assert (scores.pop("today"), scores.pop("met")) == (None, None)
    assert scores == pytest.approx(expected, abs=1e-4)


def test_a_gzipped_table_is_sharded_by_rows(predict):
    rows = "".join(f'{n},"{TEXTS[n % 5]}\nCase {n}, too"\r\n' for n in range(7))
    Path("in.csv.gz").write_bytes(gzip.compress(f"\ufeffid,Note\r\n{rows}".encode()))
    predict("in.csv.gz", "out", "--shard-size", 3)
    tagged = read_lines(Path("out"))
    assert [row["id"] for row in tagged] == list("0123456") and len([*Path("out").glob("p*")]) == 3
    assert tagged[1]["Note"] == f"{TEXTS[1]}\nCase 1, too" and GOLD[1] <= offsets(tagged[1])


@pytest.mark.parametrize("text", ["Blood group O", "1,2 diphenyl", "a,b\n1,2", "[1] Smith"])
def test_a_note_that_looks_like_another_format_is_tagged_whole(predict, text):
    Path("a.txt").write_text(text)
    predict("a.txt", "out.jsonl")
    assert [row["text"] for row in read_lines(Path("out.jsonl"))] == [text]


@pytest.mark.parametrize("output", ["out.jsonl", "shards"])
def test_piped_output_tells_the_time_left(predict, monkeypatch, output):
    write_records(Path("in.jsonl"), 8)
    monkeypatch.setattr("spacy_pnrnet.util.progress.SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr("spacy_pnrnet.deploy.tagger._CHUNK_RECORDS", 2)
    printed = predict("in.jsonl", output, "--shard-size", 4)
    shares = re.findall(r"Tagging: (\d+)% of 8 records in \S+, about [\d:]+ left\n", printed)
    assert shares == ["25", "50", "75", "100"] and "\r" not in printed
