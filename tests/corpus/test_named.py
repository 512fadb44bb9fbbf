import json

import pytest
import spacy
from spacy.training import Corpus

from spacy_pnrnet.corpus.named import CORPORA, PARTS
from spacy_pnrnet.corpus.readers import read

from ..helpers import ROOT


def counts(name, tmp_path):
    summaries = CORPORA[name].convert(ROOT / "assets", tmp_path)
    return [(summary.sentences, summary.entities) for summary in summaries]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("genia-tokens", [(15018, 46130), (1674, 4379), (1854, 5506)]),
        ("litbank", [(6829, 11155), (789, 1444), (944, 1313)]),
        ("gum", [(3707, 22330), (438, 2993), (491, 3142)]),
    ],
)
def test_real_corpora_have_their_reference_counts(name, expected, corpora, tmp_path):
    assert counts(name, tmp_path) == expected


def test_genia_tokens_is_the_published_test_set(corpora):
    reference = corpora / "format-samples/genia_test_context.json"
    if not reference.exists():
        pytest.skip(f"{reference} is absent")
    words, spans = [], set()
    for sentence in json.loads(reference.read_text(encoding="utf-8")):
        at = len(words)
        spans |= {(at + e["start"], at + e["end"], e["type"]) for e in sentence["entities"]}
        words += sentence["tokens"]

    our_words, our_spans = [], set()
    for record in read(corpora / "genia/GENIAcorpus3.02.tgz", "genia-tokens", "test"):
        first = {start: len(our_words) + i for i, (start, _) in enumerate(record.tokens)}
        last = {end: len(our_words) + i for i, (_, end) in enumerate(record.tokens)}
        our_spans |= {(first[a], last[b] + 1, label) for a, b, label in record.annotations}
        our_words += [record.text[start:end] for start, end in record.tokens]
    assert our_words == words and our_spans == spans


def test_raw_genia_keeps_gold_that_the_tokenizer_cannot_express(corpora, tmp_path):
    assert counts("genia", tmp_path)[2] == (1854, 5506)
    expressible = [
        example.predicted.char_span(span.start_char, span.end_char) is not None
        for example in Corpus(tmp_path / "test.spacy")(spacy.blank("en"))
        for span in example.reference.spans["sc"]
    ]
    assert len(expressible) == 5506 and round(sum(expressible) / 5506, 3) == 0.991


def test_the_sample_is_clean_varied_and_deep(tmp_path):
    assert not any(s.changes for s in CORPORA["sample"].convert(ROOT / "assets", tmp_path))
    records = [r for part in PARTS for r in read(ROOT / f"assets/sample/{part}.jsonl")]
    assert len({record.text for record in records}) == len(records) >= 500
    depths = [
        sum(b.start <= a.start and a.end <= b.end for b in record.annotations)
        for record in records
        for a in record.annotations
    ]
    lengths = [len(r.text[a.start : a.end].split()) for r in records for a in r.annotations]
    assert max(depths) >= 3 and max(lengths) > 16
