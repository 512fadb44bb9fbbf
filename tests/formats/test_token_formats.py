"""Formats that bring their own tokens, and GENIA."""

import json

import pytest

import spacy_pnrnet as pnr

from ..helpers import gold, report

WORDS = ["the", "Bank", "of", "Peru", "rose"]
NESTED = [("Bank of Peru", "ORG"), ("Peru", "GPE")]


def columns(*tags, separator="\t"):
    return "\n".join(separator.join(row) for row in zip(WORDS, *map(str.split, tags), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        columns("O B-ORG I-ORG I-ORG O", "O O O B-GPE O"),
        columns("O I-ORG I-ORG I-ORG O", "O O O I-GPE O", separator=" "),
        columns("O B-ORG I-ORG L-ORG O", "O O O U-GPE O"),
        columns("O B-ORG I-ORG E-ORG O", "_ _ _ S-GPE _", separator="  "),
        columns("O B-ORG I-ORG I-ORG|B-GPE O"),
        columns("O B-ORG I-ORG B-GPE|I-ORG O"),
        "the O\nBank B-ORG\nof I-ORG\nPeru I-ORG B-GPE\nrose O",
        "# a note\n"
        + columns("DT NNP IN NNP VBD", "B-NP I-NP B-PP B-NP B-VP", "O B-ORG I-ORG I-ORG|B-GPE O"),
        "#\tsource\n1\tBank\tB-ORG\tO\n2\tof\tI-ORG\tO\n3\tPeru\tI-ORG\tB-GPE",
        "the Bank of Peru rose\n1,4 ORG|3,4 GPE\n\n",
        "the Bank of Peru rose\nDT NNP IN NNP VBD\n1,4,1,2 ORG|3,4,3,4 GPE\n",
    ],
)
@pytest.mark.parametrize("messy", [False, True])
def test_every_layout_of_lines_is_recognised(convert, tmp_path, content, messy):
    if messy:
        content = "\ufeff\r\n" + content.replace("\n", "\t\r\n") + "\r\n \r\n\r\n"
    _, (example,) = convert(content, name="input.txt")
    assert gold(example) == NESTED and not report(tmp_path)


def test_iob1_parts_neighbours_with_b(convert):
    _, (example,) = convert("a I-X\nb B-X\nc I-X\nd I-Y\n#e I-Z", name="a.conll")
    assert gold(example) == [("a", "X"), ("b c", "X"), ("d", "Y"), ("#e", "Z")]


def test_a_stray_inside_tag_in_bio_is_a_counted_repair(convert):
    printed, (example,) = convert("a B-X\nb B-X\nc O\nd I-Y", name="a.conll")
    assert ("d", "Y") in gold(example) and "1 repaired: it starts with" in printed


def test_a_lone_file_is_sentences_and_a_folders_files_are_documents(convert):
    content = "a B-X\n\nb O\n"
    assert len(convert(content, name="a.conll")[1]) == 2
    assert [len(e) for e in convert({"a.conll": content, "b.conll": "c B-X"})[1]] == [2, 1]


def test_the_line_format_has_empty_entity_lines_and_fragments(convert):
    _, examples = convert("no one\nDT NN\n\n\na b c\nX Y Z\n0,1+2,3 X|0,1+1,2 Y\n", name="a.data")
    assert list(map(gold, examples)) == [[], [("a b c", "X"), ("a b", "Y")]]
    assert pnr.mentions(examples[1].reference)[0].fragments == ((0, 1), (4, 5))


def spans(label_key):
    return [{"start": 1, "end": 4, label_key: "ORG"}, {"start": 3, "end": 4, label_key: "GPE"}]


@pytest.mark.parametrize(
    "data",
    [
        [{"tokens": WORDS, "entities": spans("type"), "relations": {}, "ltokens": ["x"]}],
        {"tokens": WORDS, "entity_mentions": spans("entity_type"), "doc_id": "a"},
        [
            {
                "sentence": WORDS,
                "ner": [{"index": [1, 2, 3], "type": "ORG"}, {"index": [3], "type": "GPE"}],
            }
        ],
        {"sentences": [["So"], WORDS], "ner": [[], [[2, 4, "ORG"], [4, 4, "GPE"]]]},
        {"sentences": [["So"], WORDS], "ners": [[], [[1, 3, "ORG"], [3, 3, "GPE"]]]},
    ],
)
def test_each_token_json_variant(convert, data):
    _, (example,) = convert(json.dumps(data), name="a.json")
    assert gold(example) == NESTED


def test_conllu_tags_and_mentions_that_are_not_runs_of_words(convert):
    content = conllu(
        ("1", "Oslo", "name=B-GPE"),
        ("1.1", "it", "Entity=(1-x)"),
        ("2", "up", "Entity=(2[1/2]-y)"),
    )
    printed, (example,) = convert(content, name="a.conllu")
    assert gold(example) == [("Oslo", "GPE")]
    assert "1 dropped: no words" in printed and "1 dropped: part of a discontinuous" in printed


def test_columns_hold_a_layer_each_and_keep_their_tokens(convert):
    rows = [
        "-DOCSTART-\tO\tO",
        "IL-2-like\tB-P\tB-DNA\t",
        " gene \tO \tI-DNA\t",
        "",
        "x\tI-P\tI-DNA",
        "y\tB-P\tI-RNA",
        "-DOCSTART-\tO\tO",
        "z\tO\tO",
    ]
    _, (example, _) = convert("\r\n".join(rows), name="input.tsv")
    assert [token.text for token in example.predicted] == ["IL-2-like", "gene", "x", "y"]
    assert [len(sentence) for sentence in example.reference.sents] == [2, 2]
    assert gold(example) == [
        *[("IL-2-like gene", "DNA"), ("IL-2-like", "P")],
        *[("x", "DNA"), ("x", "P"), ("y", "P"), ("y", "RNA")],
    ]


def conllu(*rows):
    return "\n".join(
        row if isinstance(row, str) else "\t".join([*row[:2], *"_" * 7, row[2]]) for row in rows
    )


def test_conllu_brackets_nest_even_within_one_entity(convert):
    content = conllu(
        "# newdoc id = a",
        ("1-2", "Ana's", "_"),
        ("1", "Ana", "Entity=(1-place-new(1-place-giv(2-person-new)"),
        ("2", "'s", "SpaceAfter=No|Entity=1)"),
        ("2.1", "is", "_"),
        ("3", "town", "Entity=1)|MSeg=town"),
        "",
        "# newdoc id = b",
        ("1", "Bo", "Entity=(1-person-new)"),
    )
    _, examples = convert(content, name="input.conllu")
    assert list(map(gold, examples)) == [
        [("Ana 's town", "place"), ("Ana 's", "place"), ("Ana", "person")],
        [("Bo", "person")],
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "a\tB-X\nb\tPER", "line 2: 'PER' is not a BIO tag"),
        ("a.tsv", "a b", "line 1: expected a token and"),
        ("a.conllu", conllu(("1", "a", "Entity=(1-person")), "line 1: entity 1 never closes"),
        ("a.conllu", conllu(("1", "a", "Entity=1)")), "line 1: entity 1 closes without"),
        ("a.data", "a b\n0,3 X", "line 1: the span 0-3 'X' is not a range"),
        ("a.data", "a b\n0,1 X\n\nc d\n0;1 X", "line 5: expected entities"),
        ("a.json", '[{"tokens": ["a", ""], "entities": []}]', "record 1: a token is empty"),
        ("a.jsonl", '{"sentences": [["a"]], "ner": []}', "line 1: it has 1 sentences"),
        ("a.conllu", "1\ta", "line 1: expected 10 columns"),
        ("a.xml", "<set><cons>", "cannot be read as XML"),
        ("a.xml", "<cons/>", "not GENIA's XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><cons>&b;</cons>', "EntitiesForbidden"),
        ("a.tgz", "not an archive", "cannot be read as an archive"),
    ],
)
def test_broken_files_of_each_format(convert, name, content, message):
    printed, _ = convert(content, name=name, fails=True)
    assert name in printed and message in printed


GENIA = """<set><article><title>
<sentence><cons sem="G#other_name"><cons sem="G#protein_molecule">AB1</cons>-led growth</cons>.</sentence>
</title><abstract>
<sentence><cons sem="(AND G#cell_type G#cell_type)"><cons sem="G#cell_type">T</cons> and B</cons>.</sentence>
<sentence><cons sem="G#protein_complex"><cons sem="G#DNA_family">x</cons></cons> (<cons
sem="G#RNA_molecule"><cons sem="G#cell_line">y</cons></cons>z)</sentence>
</abstract></article></set>"""  # noqa: E501
GENIA_GOLD = [("AB1", "protein"), ("T", "cell_type"), ("x", "protein"), ("y", "cell_line")]


def test_genia_tokens_end_at_whitespace_and_terms(convert):
    _, (example,) = convert(GENIA, "--format", "genia-tokens", name="a.xml")
    assert " ".join(token.text for token in example.x) == "AB1 -led growth . T and B . x ( y z)"
    assert gold(example) == GENIA_GOLD and len(list(example.reference.sents)) == 3


def test_genia_as_written(convert):
    _, (example,) = convert(GENIA, "--misaligned", "split", name="a.xml")
    assert example.predicted.text == "AB1-led growth.\nT and B. x (yz)"
    assert "yz" in [token.text for token in example.predicted] and gold(example) == GENIA_GOLD
