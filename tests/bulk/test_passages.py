from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet.data.records.record import Record
from spacy_pnrnet.deploy.passages import Annotated, find_passages
from spacy_pnrnet.util.digests import text_digest

PARAGRAPHS = [f"Paragraph {n} has one sentence. And then it has another one." for n in range(4)]
ARTICLE = "\n\n".join(PARAGRAPHS)


def cut(text, max_chars):
    return [text[start:end] for start, end in find_passages(text, max_chars)]


@pytest.mark.parametrize("between", ["\n\n", "\r\n \r\n", "\n"])
def test_passages_are_paragraphs_and_a_heading_joins_the_next(between):
    text = between.join(["Aims", *PARAGRAPHS])
    assert cut(text, 100) == [f"Aims{between}{PARAGRAPHS[0]}", *PARAGRAPHS[1:]]


def test_a_long_paragraph_is_cut_between_sentences_and_not_where_its_lines_wrap():
    text = "One is e.g. the\nfirst. Two is e.g. the\nsecond. Three."
    assert cut(text, 42) == ["One is e.g. the\nfirst.", "Two is e.g. the\nsecond. Three."]
    assert cut("一二三。四五六。七八", 6) == ["一二三。", "四五六。七八"]


@given(st.text("aB. \n\r。", max_size=80), st.integers(1, 30))
def test_no_text_is_lost_and_no_passage_is_too_long(text, max_chars):
    passages = cut(text, max_chars)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(0 < len(passage) <= max_chars and passage == passage.strip() for passage in passages)


def left_of(text, excluded=(), trained=(), max_chars=100):
    annotated = Annotated(map(text_digest, trained), max_chars)
    for each in excluded:
        annotated.add(each)
    return [record.text for record in annotated.leave_out(Record(path=Path("a"), text=text))]


def test_what_is_annotated_is_left_out_however_it_was_cut():
    assert left_of(ARTICLE) == PARAGRAPHS
    assert left_of(ARTICLE, max_chars=0) == left_of(ARTICLE, max_chars=999) == [ARTICLE]
    assert left_of(ARTICLE, trained=[ARTICLE]) == left_of(ARTICLE, [ARTICLE]) == []
    assert left_of(ARTICLE, trained=PARAGRAPHS[:3]) == PARAGRAPHS[3:]
    assert left_of(ARTICLE, [ARTICLE[30:90]]) == PARAGRAPHS[2:]
    assert left_of(PARAGRAPHS[1], [ARTICLE]) == []


def test_a_passage_has_its_own_tokens_and_none_of_the_documents_spans():
    text = "Ana left .\n\nBo came ."
    fields = {"id": 7, "ward": "A", "note": text, "spans": [[0, 3, "PER"]]}
    tokens = [(0, 3), (4, 8), (9, 10), (12, 14), (15, 19), (20, 21)]
    record = Record(path=Path("a"), text=text, text_key="note", fields=fields, tokens=tokens)
    _, second = Annotated((), 15).leave_out(record)
    assert second.tokens == [(0, 2), (3, 7), (8, 9)]
    place = {"id": "7:12", "passage_of": 7, "passage_offset": 12}
    assert second.fields == {**place, "ward": "A", "note": "Bo came ."}
