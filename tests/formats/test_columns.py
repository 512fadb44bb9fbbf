"""Which column is what."""

import pytest

from ..helpers import gold

BANK = [("Bank of Peru", "ORG"), ("Peru", "GPE")]


@pytest.mark.parametrize(
    ("content", "text", "expected"),
    [
        ("Oslo\tN\tB-NP\tB-LOC\nis\tV\tB-VP\tO\nold\tA\tB-XP\tO", "Oslo is old", [("Oslo", "LOC")]),
        ("no -X- O\n5 -X- B-Drug Dose\ng -X- I-Drug Dose", "no 5 g", [("5 g", "Drug Dose")]),
        ("in _ O\nLa Paz _ B-LOC\nnow _ O", "in La Paz now", [("La Paz", "LOC")]),
        ("in O\nLa Paz B-Big City\nnow O", "in La Paz now", [("La Paz", "Big City")]),
        ("d7\tOslo\tB-LOC\nd7\tis\tO\nd7\told\tO", "Oslo is old", [("Oslo", "LOC")]),
        ("Bank\tB-ORG\t0\nof\tI-ORG\t0\nPeru\tI-ORG\tB-GPE", "Bank of Peru", BANK),
        ('""""\tO\n"2,5"\tB-SUM\n""""\tO', '" 2,5 "', [("2,5", "SUM")]),
        ('"\tO\n"a,b"\tB-X\n"\tO', '" "a,b" "', [('"a,b"', "X")]),
        ("ID\tWORD\tNE\nx\tin\tO\ny\tOslo\tB-LOC", "in Oslo", [("Oslo", "LOC")]),
        (
            "in\tO\nLa\tLOC\nPaz\tLOC\nAna\tPER",
            "in La Paz Ana",
            [("La Paz", "LOC"), ("Ana", "PER")],
        ),
        ("in O\n\t O\nOslo B-LOC\nnow O", "in Oslo now", [("Oslo", "LOC")]),
        ("# id = 1\n1\tOslo\toslo\tN\tn\t_\tB-LOC\tO\t_\t_", "Oslo", [("Oslo", "LOC")]),
    ],
)
def test_each_layout_gives_its_text_and_gold(convert, content, text, expected):
    _, (example,) = convert(content, name="a.conll")
    assert (example.text.strip(), gold(example)) == (text, expected)


def test_a_table_of_tokens_has_a_sentence_for_each_id(convert):
    rows = [
        "Sentence #,Word,Tag",
        "1,Oslo,B-LOC",
        ',",",O',
        ",then,O",
        "2,in,O",
        ",Lima,B-LOC",
        ",now,O",
    ]
    _, examples = convert("\n".join(rows), name="a.csv")
    assert [e.text.strip() for e in examples] == ["Oslo , then", "in Lima now"]


TWO = "use\tO\tUSE\tO\nmap\tB-Call\tMAP\tB-Code\nin\tO\tIN\tO\nPerl\tB-Lang\tPERL\tO"


def test_the_summary_says_what_was_read_and_options_overrule_it(convert):
    printed, _ = convert(TWO, name="a.conll")
    assert "column 1 holds the tokens; column 2 is read as entities (Call, Lang); " in printed
    assert "column 4 is read as entities (Code)" in printed
    printed, (example,) = convert(TWO, "--layer", 2, "--token-column", 3, name="a.conll")
    assert gold(example) == [("MAP", "Call"), ("PERL", "Lang")]
    assert "column 4 is not read (Code)" in printed
    headed = "word\touter\tupper\tinner\n" + TWO
    assert gold(convert(headed, "--layer", "inner", name="a.tsv")[1][0]) == [("map", "Code")]
    assert "none of its columns: 1 to 4" in convert(TWO, "--layer", 5, name="a.tsv", fails=True)[0]


def test_one_docstart_above_all_sentences_makes_no_document(convert):
    sentences = [f"In -X- O\nP{n} -X- B-LOC\n" for n in range(4)]
    assert len(convert("-DOCSTART- -X- O\n" + "\n".join(sentences), name="a.conll")[1]) == 4
    two = "\n-DOCSTART- -X- O\n".join(["", "\n".join(sentences[:2]), "\n".join(sentences[2:])])
    assert [len(example) for example in convert(two, name="a.conll")[1]] == [4, 4]
