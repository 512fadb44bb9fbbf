import json

import pytest
import spacy
from spacy.training import Corpus

from scripts.corpora.named import CORPORA, PARTS
from spacy_pnrnet.data.corpus import convert
from spacy_pnrnet.data.corpus.loading import load_records
from spacy_pnrnet.data.records.conversion_report import recorded_options
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.data.tokenizer import blank

from ..helpers import ROOT


def count(records):
    """Sentences and mentions. Making Docs of whole corpora would take several times as long."""
    kept = [record for record in records if not record.skipped]
    return tuple(
        sum(len(getattr(record, name) or ()) for record in kept)
        for name in ("sentence_starts", "annotations")
    )


def split(name):
    corpus = CORPORA[name]
    return corpus.splitter(corpus.fetch(ROOT / "assets"), Options(lang=corpus.lang))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("litbank", [(6829, 11155), (789, 1444), (944, 1313)]),
        ("gum", [(3707, 22330), (438, 2993), (491, 3142)]),
        ("germeval", [(24000, 31545), (2200, 2886), (5100, 6693)]),
        ("wnut17", [(3394, 1975), (1009, 836), (1287, 1079)]),
    ],
)
def test_real_corpora_have_their_reference_counts(name, expected, corpora):
    assert list(map(count, split(name).values())) == expected


def test_chia_has_its_reference_counts(corpora):
    figures = []
    for records in split("chia").values():
        spans = [span for record in records for span in record.annotations or ()]
        details = sum(bool(s.gaps) for s in spans), sum(len(s.attributes) for s in spans)
        figures.append((len(records), len(spans), *details))
    assert figures == [(1600, 33379, 1506, 180), (200, 3546, 112, 20), (200, 4022, 153, 22)]


@pytest.mark.parametrize(
    ("path", "sentences", "entities"),
    [
        ("format-samples/NER-de-test.tsv", 5100, 6693),
        ("format-samples/genia_cnn_test.jsonlines", 1732, 5119),
        ("format-samples/genia_layered_test.iob2", 1854, 5474),
        ("format-samples/genia_lu_test.data", 1855, 5596),
        ("format-samples/genia_test_context.json", 1854, 5506),
        ("format-samples/genia_w2ner_test.json", 1854, 5506),
        ("format-samples/wikigold.conll.txt", 1696, 3558),
        ("litbank", 0, 13912),  # brat, which marks no sentences, and the same texts as TSV
    ],
)
def test_real_files_are_recognised(path, sentences, entities, corpora):
    if not (source := corpora / path).exists():
        pytest.skip(f"{source} is absent")
    assert count(load_records([source], Options())) == (sentences, entities)


def test_genia_tokens_has_its_reference_counts_and_the_published_test_set(corpora):
    parts = split("genia-tokens")
    assert list(map(count, parts.values())) == [(15018, 46130), (1674, 4379), (1854, 5506)]
    reference = corpora / "format-samples/genia_test_context.json"
    if not reference.exists():
        pytest.skip(f"{reference} is absent")
    words, spans = [], set()
    for sentence in json.loads(reference.read_text(encoding="utf-8")):
        at = len(words)
        spans |= {(at + e["start"], at + e["end"], e["type"]) for e in sentence["entities"]}
        words += sentence["tokens"]

    our_words, our_spans = [], set()
    for record in parts["test"]:
        if record.skipped:
            continue
        first = {start: len(our_words) + i for i, (start, _) in enumerate(record.tokens)}
        last = {end: len(our_words) + i for i, (_, end) in enumerate(record.tokens)}
        our_spans |= {(first[a.start], last[a.end] + 1, a.label) for a in record.annotations}
        our_words += [record.text[start:end] for start, end in record.tokens]
    assert our_words == words and our_spans == spans


def test_raw_genia_is_recognised_and_keeps_gold_that_the_tokenizer_cannot_express(
    corpora, tmp_path
):
    path, source = tmp_path / "test.spacy", corpora / "genia"
    options = Options(part="test", tokenizer=CORPORA["genia"].tokenizer)
    corpus = convert.Corpus.of({"test": load_records([source], options)}, options, source)
    (summary,) = corpus.write({"test": path})
    assert (summary.sentences, summary.entities) == (1854, 5506)
    for nlp, share in (
        (spacy.blank("en"), 0.991),
        (blank("en", recorded_options(path)["tokenizer"] == "fine"), 0.999),
    ):
        expressible = [
            example.predicted.char_span(span.start_char, span.end_char) is not None
            for example in Corpus(path)(nlp)
            for span in example.reference.spans["sc"]
        ]
        assert len(expressible) == 5506 and round(sum(expressible) / 5506, 3) == share


def test_the_sample_is_clean_varied_and_deep(tmp_path):
    assert not any(s.changes for s in CORPORA["sample"].convert(ROOT / "assets", tmp_path))
    records = load_records([ROOT / f"assets/sample/{part}.jsonl" for part in PARTS], Options())
    assert len({record.text for record in records}) == len(records) >= 500
    depths = [
        sum(b.start <= a.start and a.end <= b.end for b in record.annotations)
        for record in records
        for a in record.annotations
    ]
    lengths = [len(r.text[a.start : a.end].split()) for r in records for a in r.annotations]
    assert max(depths) >= 3 and max(lengths) > 16
