"""What is written for each tool, and that it reads back."""

import csv
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

import spacy_pnrnet as pnr
from spacy_pnrnet import Mention
from spacy_pnrnet.data.annotations.span_groups import set_mentions

from ..helpers import GOLD, TEXTS
from .predicting import predict

NLP = spacy.blank("xx")
NAMES = {
    "jsonl": "out.jsonl",
    "spacy": "out.spacy",
    "csv": "out.csv",
    "doccano": "out.jsonl",
    "prodigy": "out.jsonl",
    "label-studio": "out.json",
    "brat": "out",
    "inception": "out",
}
WORDS = st.sampled_from(
    ["Lima", "🚀", "𝒳y", "e\u0301", "=1+1", '"a,b"', "'x", "<&>", "007", "北京"]
)
SPACES = st.sampled_from([" ", "\r\n", "\n", "  ", "\t", "\u2028"])


def make_doc(text, found, **fields):
    doc = NLP.make_doc(text)
    set_mentions(doc, found, dropped=[])
    doc.user_data.update(fields)
    return doc


@st.composite
def gold_docs(draw):
    docs = []
    for number in range(draw(st.integers(1, 3))):
        text, ranges = f"{number} ", []
        for word, space in draw(st.lists(st.tuples(WORDS, SPACES), min_size=1, max_size=8)):
            ranges.append((len(text), len(text) + len(word)))
            text += word + space
        pairs = st.tuples(st.sampled_from(ranges), st.sampled_from(ranges)).map(sorted)
        spans = draw(st.lists(st.tuples(pairs, st.sampled_from(["A", "b-c"])), min_size=1))
        found = {Mention.at(first[0], last[1], label) for (first, last), label in spans}
        docs.append(make_doc(text, found, id=f"d{number}"))
    return docs


@pytest.mark.parametrize("form", NAMES)
@settings(max_examples=15)
@given(docs=gold_docs())
def test_writing_and_reading_back_gives_the_same_mentions(form, docs):
    with TemporaryDirectory() as folder:
        path = Path(folder, NAMES[form])
        assert not pnr.write(docs, path, form)
        again = pnr.read(path, lang="xx", misaligned="split", tokenizer="standard")
    assert [doc.text for doc in again] == [doc.text for doc in docs]
    assert [set(pnr.mentions(doc)) for doc in again] == [set(pnr.mentions(doc)) for doc in docs]
    names = [Path(doc.user_data.get("id") or doc.user_data["file"]).stem for doc in again]
    assert names == [doc.user_data["id"] for doc in docs]


RICH = [
    Mention(((3, 8), (18, 22)), "Site", {"Assertion": "Negated", "Old": True}),
    Mention.at(12, 22, "Site", attributes={"Old": True}),
]


@pytest.mark.parametrize("form", NAMES)
def test_what_a_format_cannot_hold_is_counted(form, tmp_path):
    doc = make_doc("No upper or lower limb", RICH, id=1, ward="B")
    lost = pnr.write([doc], tmp_path / NAMES[form], form)
    (again,) = pnr.read(tmp_path / NAMES[form])
    if form in ("doccano", "prodigy"):
        assert {mention.key for mention in pnr.mentions(again)} == {m.key for m in RICH}
        assert lost.pop("attributes") == (3 if form == "doccano" else 1)
        assert lost.pop("mentions with gaps", 0) == (form == "prodigy")
    else:
        assert pnr.mentions(again) == RICH
    assert lost == ({"fields": 1} if form in ("brat", "inception") else {})
    assert lost or again.user_data["ward"] == "B"


@pytest.fixture
def tagged(spacy_cli, trained_path, tmp_path):
    """Runs `predict` on a text that starts with an emoji, and returns the output's path."""

    def run(form, name=None, **record):
        source, output = tmp_path / "in.jsonl", tmp_path / (name or NAMES[form])
        source.write_text(json.dumps({"id": 7, "text": f"🚀\n{TEXTS[3]} {TEXTS[1]}", **record}))
        predict(spacy_cli, trained_path, source, output, "--output-format", form)
        return output

    return run


def test_doccano_counts_utf16_and_keeps_the_fields(tagged):
    row = json.loads(tagged("doccano", text=f"{TEXTS[3]} 🚀 {TEXTS[1]}", label="news").read_bytes())
    assert (row["id"], row["input_label"]) == (7, "news")
    covered = {
        row["text"].encode("utf-16-le")[2 * a : 2 * b].decode("utf-16-le")
        for a, b, _ in row["label"]
    }
    assert {"Washington", "Lima"} <= covered


def test_label_studio_gets_predictions_and_a_config_with_every_label(tagged):
    path = tagged("label-studio", text=TEXTS[3])
    (task,) = json.loads(path.read_bytes())
    (prediction,) = task["predictions"]
    assert task["data"] == {"text": TEXTS[3], "id": 7} and "annotations" not in task
    values = [result["value"] for result in prediction["result"]]
    assert {(v["start"], v["end"], *v["labels"]) for v in values} == GOLD[3]
    assert 0 < prediction["score"] <= 1
    assert prediction["model_version"] == "pipeline-0.0.0"
    assert re.findall('Label value="(.*?)"', path.with_suffix(".xml").read_text()) == [
        *("FAC", "GPE", "ORG", "PER", "+part")
    ]


def test_prodigys_spans_lie_on_its_tokens(tagged):
    task = json.loads(tagged("prodigy", answer="accept", _input_hash=3).read_bytes())
    tokens = task["tokens"]
    assert "".join(token["text"] + " " * token["ws"] for token in tokens) == task["text"]
    assert task["spans"] and not {"answer", "_input_hash"} & task.keys()
    for span in task["spans"]:
        edges = tokens[span["token_start"]]["start"], tokens[span["token_end"]]["end"]
        assert edges == (span["start"], span["end"])


def test_brat_gets_its_configuration(tagged):
    folder = tagged("brat", id="../../a b")
    assert {file.name for file in folder.iterdir()} == {"a_b.txt", "a_b.ann", "annotation.conf"}
    assert "[entities]\nFAC\nGPE\nORG\nPER\n" in (folder / "annotation.conf").read_text()


def test_inception_loads_in_cassis_with_utf16_offsets(tmp_path):
    cassis = pytest.importorskip("cassis", reason="needs the inception extra")
    doc = make_doc("🚀\x0cLima", [Mention.at(2, 6, "GPE")], id=7)
    assert pnr.write([doc], tmp_path / "out", "inception") == {"control characters": 1}
    types = cassis.load_typesystem(tmp_path / "out/TypeSystem.xml")
    cas = cassis.load_cas_from_xmi(tmp_path / "out/7.xmi", types)
    (span,) = cas.select("custom.Span")
    assert (span.get_covered_text(), span.label) == ("Lima", "GPE")
    assert 'begin="3" end="7"' in (tmp_path / "out/7.xmi").read_text("utf-8")


def test_csv_has_a_row_for_each_mention_with_its_parent(tagged):
    with tagged("csv", text=TEXTS[0]).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["id"], row["mention"], row["parent"], row["parent_mention"]) for row in rows] == [
        ("7", "The Bank of England governor", "", ""),
        ("7", "Bank of England", "0", "The Bank of England governor"),
        ("7", "England", "1", "Bank of England"),
    ]


@pytest.mark.parametrize("text", ["=A1", "+1 x", "-a", "@a", "007", "1-2", "1E5", "SEPT2", "TRUE"])
def test_a_spreadsheet_keeps_each_cell_as_text(text, tmp_path):
    doc = make_doc(text, [Mention.at(0, len(text), text)], **{text: text})
    pnr.write([doc], tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert text not in cells and cells.count(f"'{text}") == 5


def test_write_replaces_only_with_force_and_never_other_files(tmp_path):
    docs = [make_doc("Lima", [Mention.at(0, 4, "GPE")])]
    for form in ("csv", "brat"):
        pnr.write(docs, tmp_path / NAMES[form], form)
        with pytest.raises(pnr.InputError, match="exists already"):
            pnr.write(docs, tmp_path / NAMES[form], form)
        pnr.write(docs, tmp_path / NAMES[form], form, force=True)
    with pytest.raises(pnr.InputError, match="holds other files"):
        pnr.write(docs, tmp_path, "brat", force=True)
