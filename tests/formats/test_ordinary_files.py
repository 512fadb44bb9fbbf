"""The shapes that people's own programs and public corpora have."""

import gzip
import json

import pyarrow.parquet
import pytest

import spacy_pnrnet as pnr

from ..bulk.conftest import read_lines
from ..helpers import found, gold, write_files

TEXT = "Ana left the Bank of Chad."
EXPECTED = [("Bank of Chad", "ORG"), ("Chad", "GPE")]
TRIPLES = [[13, 25, "ORG"], [21, 25, "GPE"]]
WORDS = ["Ana", "left", "the", "Bank", "of", "Chad", "."]
TAGS = ["O", "O", "O", "B-ORG", "I-ORG", "I-ORG|B-GPE", "O"]


def objects(*keys):
    return [dict(zip(keys, triple, strict=True)) for triple in TRIPLES]


def bioc_xml(text, first, second):
    spans = "".join(
        f'<annotation id="{label}"><infon key="type">{label}</infon>'
        f'<location offset="{100 + start}" length="{len(covered)}"/>'
        f"<text>{covered}</text></annotation>"
        for start, (covered, label) in zip((first, second), EXPECTED, strict=True)
    )
    return (
        "<collection><document><id>7</id><passage><offset>0</offset><text>Title</text></passage>"
        f"<passage><offset>100</offset><text>{text}</text>{spans}</passage></document></collection>"
    )


BIOC_JSON = {
    **dict.fromkeys(("source", "date", "key"), ""),
    "infons": {},
    "documents": [
        {
            "id": "7",
            "infons": {},
            "relations": [],
            "passages": [
                {
                    "offset": 0,
                    "text": TEXT,
                    "infons": {},
                    "sentences": [],
                    "relations": [],
                    "annotations": [
                        {
                            "id": label,
                            "infons": {"type": label},
                            "text": TEXT[start:end],
                            "locations": [{"offset": start, "length": end - start}],
                        }
                        for start, end, label in TRIPLES
                    ],
                }
            ],
        }
    ],
}
WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value


#Text=🚀 go
1-1\t0-2\t🚀\tX\t_\t_\t
1-2\t3-5\tgo\tV\t_\t_\t

#Text=Bank of Chad
2-1\t7-11\tBank\tN\t*[1]\tORG[1]\t
2-2\t12-14\tof\tP\t*[1]\tORG[1]\t
2-3\t15-19\tChad\tN\t*[1]|*[2]\tORG[1]|GPE[2]\t
"""
FILES = {
    "train-data.json": [[TEXT, {"entities": TRIPLES}]],
    "train-data.jsonl": [TEXT, {"entities": TRIPLES}],
    "annotator.json": {"classes": [], "annotations": [None, [TEXT, {"entities": TRIPLES}]]},
    "objects.jsonl": {"text": TEXT, "entities": objects("start", "end", "label")},
    "begin.jsonl": {"content": TEXT, "annotations": objects("begin", "end", "type")},
    "camel.json": [{"Text": TEXT, "mentions": objects("startOffset", "endOffset", "tag")}],
    "wrapped.json": {"data": [{"text": TEXT, "ents": objects("start_char", "end_char", "label")}]},
    "doc.jsonl": {"text": TEXT, "spans": {"sc": objects("start", "end", "label")}, "tokens": [{}]},
    "hf.jsonl": {"id": 1, "tokens": WORDS, "ner_tags": TAGS},
    "hf-labels.json": [{"words": WORDS, "labels": TAGS}],
    "gliner.json": [{"tokenized_text": WORDS, "ner": [[3, 5, "ORG"], [5, 5, "GPE"]]}],
    "bioc.json": BIOC_JSON,
    "bioc.xml": bioc_xml(TEXT, 13, 21),
    "bytes.xml": bioc_xml(TEXT.replace("Ana", "Éva"), 14, 22),
    "pubtator.txt": "7|t|Ana left \n7|a|the Bank of Chad.\n7\t14\t26\tBank of Chad\tORG\n"
    "7\t22\t26\tChad\tGPE\tQ1\n7\tIN\tQ1\tQ2\n",
    "cell.csv": f'id,text,entities\n1,{TEXT},"{TRIPLES}"',
    "cell-semicolons.csv": f"My notes;\n\nText;Entities\n{TEXT};{json.dumps(TRIPLES)}\n;\n",
    "cell.tsv": f"sentence\tspans\n{TEXT}\t{objects('start', 'end', 'label')}",
    "rows.csv": f"text,start,end,label\n{TEXT},13,25,ORG\n{TEXT},21,25,GPE",
    "tags.csv": f'tokens,ner_tags\n"{WORDS}","{TAGS}"',
    "webanno.tsv": WEBANNO,
}


def content_of(name):
    return (FILES[name] if isinstance(FILES[name], str) else json.dumps(FILES[name])).encode()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("saved", ["plainly", "gzipped", "on Windows"])
def test_each_gives_its_gold(load, name, saved):
    content = content_of(name)
    if saved == "gzipped":
        name, content = f"{name}.gz", gzip.compress(content)
    elif saved == "on Windows":
        content = b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")
    loaded = load(content, name)
    assert len(loaded) == 1 and sorted(loaded.gold) == EXPECTED


def test_every_command_takes_what_the_others_do(spacy_cli, trained_path, tmp_path):
    studio = [{"id": 4, "data": {"body": TEXT}, "annotations": [{"result": []}]}]
    files = {name: content_of(name) for name in FILES} | {"studio.json": json.dumps(studio)}
    files |= {"brat/a.txt": TEXT, "brat/a.ann": "T1\tGPE 21 25\tChad", "a.conll": "Chad B-GPE"}
    folder = write_files(tmp_path / "in", files)
    table = pyarrow.table({"text": [TEXT], "entities": [objects("start", "end", "label")]})
    pyarrow.parquet.write_table(table, folder / "a.parquet")
    spacy_cli("pnrnet", "predict", trained_path, folder, tmp_path / "out.jsonl")
    rows = read_lines(tmp_path / "out.jsonl")
    texts = [
        row.get("text") or row.get("Text") or row.get("content") or row["sentence"] for row in rows
    ]
    assert len(texts) == len(FILES) + 5 and all("Chad" in text for text in texts)
    for name in ("a.parquet", "pubtator.txt", "hf.jsonl", "rows.csv"):
        assert pnr.evaluate(trained_path, folder / name)["overall"]["gold"] == 2
        assert "ORG" in spacy_cli("pnrnet", "check", folder / name)


def test_integer_tags_need_their_names(convert):
    content = json.dumps({"tokens": WORDS, "ner_tags": [0, 0, 0, 1, 2, 2, 0]})
    assert "line 1: the tag 0 has no name. Pass --tag-names" in convert(content, fails=True)[0]
    assert gold(convert(content, "--tag-names", "O,B-ORG,I-ORG")[1][0]) == EXPECTED[:1]


def test_offsets_of_an_unknown_program_are_those_that_fall_between_words(convert):
    def content(text, start, end):
        return json.dumps({"text": text, "entities": [[start, end, "GPE"]]})

    for start in (10, 12):
        _, (example,) = convert(content("🚀🚀 Before Chadian times", start, start + 7))
        assert gold(example) == [("Chadian", "GPE")]
    assert "Pass --offsets" in convert(content("🚀🚀 a b c", 5, 6), fails=True)[0]


def test_two_lists_of_spans_need_a_choice(convert):
    content = json.dumps({"text": TEXT, "entities": TRIPLES[:1], "mentions": TRIPLES[1:]})
    assert "under entities, mentions. Pass --layer" in convert(content, fails=True)[0]
    printed, (example,) = convert(content, "--layer", "mentions")
    assert gold(example) == EXPECTED[1:] and "1 left out: a span in another layer" in printed


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dat", "Some notes.", "It begins 'Some notes.'. The simplest that is read"),
        ("a.jsonl", '{"words": 1}', 'no known format fits it. The simplest is {"text"'),
        ("a.csv", "id,note_text\n1,a", 'no column "text". --text-field names another. It begins'),
        ("a.csv", "text,spans\na,[[0\n", 'line 2: "spans" is not a list'),
        ("a.csv", "text,spans\na, b,[]\n", "line 2: it has 3 cells under a header of 2"),
        ("a.csv", 'text,spans\na,[]\n"b,[]\n', "line 3: not CSV"),
        ("a.jsonl.gz", "not gzip", "cannot be read as gzip"),
        ("a.txt", "7|t|Chad\n7\t0\t3\tPeru\tGPE", "line 2: the span 0-3 'GPE' should cover 'Peru'"),
        ("a.tsv", "#FORMAT=WebAnno TSV 2", "only version 3"),
    ],
)
def test_what_cannot_be_read_is_named(convert, name, content, message):
    assert message in convert(content, name=name, fails=True)[0]


def test_a_gzipped_file_past_the_limit_is_refused(convert, monkeypatch):
    monkeypatch.setattr("spacy_pnrnet.data.records.sources.MAX_BYTES", 1000)
    packed = gzip.compress(content_of("objects.jsonl") + b"\n" * 1000)
    assert "holds over 1,000 bytes" in convert(packed, name="a.jsonl.gz", fails=True)[0]


@pytest.mark.parametrize(
    ("path", "documents", "mentions"),
    [
        ("bc5cdr/CDR_TrainingSet.PubTator.txt.gz", 500, 9385),
        ("bc5cdr/CDR_DevelopmentSet.PubTator.txt.gz", 500, 9591),
        ("bc5cdr/CDR_TestSet.PubTator.txt.gz", 500, 9809),
        ("ct-ebm-sp/brat/test", 240, 16972),
    ],
)
def test_real_corpora_have_their_reference_counts(load, corpora, path, documents, mentions):
    if not (corpora / path).exists():
        pytest.skip(f"{corpora / path} is absent")
    loaded = load(corpora / path)
    assert (sum(not r.skipped for r in loaded), len(loaded.spans)) == (documents, mentions)


def test_chia_reads_as_shipped(load, corpora):
    if not (archive := corpora / "chia/chia_with_scope.zip").exists():
        pytest.skip(f"{archive} is absent")
    labels = (
        "Condition,Device,Drug,Measurement,Mood,Multiplier,Negation,Observation,Person,Procedure,"
        "Qualifier,Reference_point,Temporal,Value,Visit"
    )
    loaded = load(archive)
    docs = [record for record in loaded if not record.skipped]
    found = [span for span in loaded.spans if span.label in labels.split(",")]
    # Of its 2,000 files, 16 have no span and repeat another's text.
    assert (len(docs), len(found), sum(bool(m.gaps) for m in found)) == (1984, 40947, 1771)


def test_offsets_that_pandas_wrote_with_a_point_are_whole_numbers(tmp_path):
    write_files(tmp_path, {"a.csv": "text,start,end,label\nAna left.,0.0,3.0,PER\nRain.,,,\n"})
    assert [found(doc) for doc in pnr.read(tmp_path / "a.csv")] == [{(0, 3, "PER")}, set()]
