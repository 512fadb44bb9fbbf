"""Reading term lists and ontologies."""

import gzip
import io
import json
import zipfile

import pytest

from spacy_pnrnet import InputError
from spacy_pnrnet.lexicon.matching import Term
from spacy_pnrnet.lexicon.term_lists.reading import list_paths, named_labels, read_terms

from ..helpers import write_files

LIST = [("Drug", "aspirin"), ("Drug", "β-carotene"), ("Disease", "lung cancer"), ("Disease", "flu")]
ROWS = "".join(f"{term},{label}\n" for label, term in LIST)
PATTERNS = "".join(json.dumps({"label": label, "pattern": term}) + "\n" for label, term in LIST)
BY_LABEL = {"Drug": ["aspirin", "β-carotene"], "Disease": ["lung cancer", "flu"]}
FOLDER = {f"{label}.txt": "\n\n".join(terms) for label, terms in BY_LABEL.items()}
CONCEPTS = [
    Term("Sign", "fever", "S:001", "fever"),
    Term("Sign", "pyrexia", "S:001", "fever"),
    Term("Sign", "high temperature", "S:001", "fever"),
    Term("Sign", "rash", "S:002", "rash"),
]
OBO = r"""format-version: 1.2
ontology: s/basic

[Term]
id: S:001 ! a comment
name: fever
def: "Heat." [isbn 12]
synonym: "pyrexia" EXACT []
synonym: "high\Wtemperature" EXACT layperson [X:1] {source="a"}
synonym: "illness" BROAD []
synonym: "chill" RELATED []
[Term]
id: S:002
name: rash

[Term]
id: S:003
name: dropsy
is_obsolete: true

[Term]
id: GO:1
name: imported process

[Typedef]
id: part_of
name: part of
"""


def zipped(name, text):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, text)
    return data.getvalue()


def read(folder, files, label="", **options):
    write_files(folder, files)
    path = folder / next(iter(files)) if len(files) == 1 else folder
    return read_terms([f"{label}={path}" if label else path], **options)


@pytest.mark.parametrize(
    ("files", "columns"),
    [
        ({"a.csv": ROWS}, None),
        ({"a.csv": "term,label\n" + ROWS}, None),
        ({"a.csv": "Terms,Categories\n" + ROWS}, None),
        ({"a.csv": "Our list,\n\nterm,label\n" + ROWS}, None),
        ({"a.csv": f"\ufeffTerm,Label\n{ROWS}\n".replace(",", ";").replace("\n", "\r\n")}, None),
        ({"a.csv": "count,term,label\n" + "".join(f"7,{r}\n" for r in ROWS.splitlines())}, None),
        ({"a.csv.gz": gzip.compress(ROWS.encode())}, None),
        ({"a.tsv": ROWS.replace(",", "\t")}, None),
        ({"a.txt": "".join(f"{label}\t{term}\n" for label, term in LIST)}, None),
        ({"a.jsonl": PATTERNS}, None),
        ({"a.json": json.dumps(BY_LABEL, indent=1)}, None),
        ({f"{label}.json": json.dumps(terms) for label, terms in BY_LABEL.items()}, None),
        (FOLDER | {"README.md": "Two lists.", "LICENSE": "Free."}, None),
        ({f"{k}.lst": f"{v[0]}:code=1:a=b\n{v[1]}\n" for k, v in BY_LABEL.items()}, None),
        ({"a.txt": ROWS}, "term,label"),
        ({"a.txt": "term,label\n" + ROWS}, None),
        ({"a.csv": ROWS.replace("\n", ",3\n")}, "name,label,-"),
        ({"a.csv": "Liste\nMot,Genre\n" + ROWS}, "label=Genre,term=Mot"),
    ],
)
def test_every_way_of_saving_a_list_reads_alike(files, columns, tmp_path):
    assert sorted(read(tmp_path, files, columns=columns)) == sorted(Term(*term) for term in LIST)


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.obo", OBO, None),
        ("a.obo.zip", zipped("a.obo", OBO.replace("\n", "\r\n")), None),
        ("a.csv", "id,name,synonyms\nS:001,fever,pyrexia|high temperature\nS:002,rash,\n", None),
        ("a.csv", "ID,Term,Aliases\nS:001,fever,pyrexia; high temperature\nS:002,rash\n", None),
        (
            "a.csv",
            "name,synonym 1,synonym 2,id\nfever,pyrexia,high temperature,S:001\nrash,,,S:002",
            None,
        ),
        ("a.tsv", "S:001\tfever\tpyrexia|high temperature\nS:002\trash\t\n", None),
        (
            "a.csv",
            "id,label,synonym\nS:001,fever,pyrexia|high temperature\nS:002,rash,\n",
            "id,term,synonyms",
        ),
        (
            "a.jsonl",
            '{"id": "S:001", "name": "fever", "aliases": ["pyrexia", "high temperature"]}\n'
            '{"id": "S:002", "name": "rash"}',
            None,
        ),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_names_and_synonyms_keep_their_id(name, content, columns, tmp_path):
    assert read(tmp_path, {name: content}, "Sign", columns=columns) == CONCEPTS


def test_where_the_label_comes_from(tmp_path):
    assert {term.label for term in read(tmp_path, {"a.obo": OBO})} == {"S"}
    assert read(tmp_path, {"Drug.txt": "opium"}) == [Term("Drug", "opium")]
    assert read(tmp_path, {"Drug.txt": "opium"}, needs_label=False) == [Term("", "opium")]
    write_files(tmp_path, {"n=1.txt": "opium"})
    lists = [tmp_path / "n=1.txt", f"X={tmp_path / 'n=1.txt'}"]
    assert [term.label for term in read_terms(lists)] == ["n=1", "X"]
    assert (list_paths(lists), named_labels(lists)) == ([lists[0]] * 2, {"X"})


def test_a_spreadsheet_has_a_list_on_each_sheet(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [("Signs",), ("id", "name", "type"), (7, "fever", "Sign")]:
        book.active.append(row)
    sheet = book.create_sheet("Drug")
    sheet["A1"], sheet["A2"] = "name", "opium"
    book.save(tmp_path / "a.xlsx")
    expected = [Term("Sign", "fever", "7", "fever"), Term("Drug", "opium")]
    assert read_terms([tmp_path / "a.xlsx"]) == expected


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("Drug.csv", 'term,label\n"2,4-D",Drug\n"N,N-x",Drug\n', None),
        ("Drug.txt", "2,4-D\nN,N-x\n", None),
        ("Drug.csv", "2,4-D\nN,N-x\n", "term"),
        ("Drug.csv", '"2,4-D"\n"N,N-x"\n', None),
    ],
)
def test_a_comma_inside_a_term_is_kept(name, content, columns, tmp_path):
    terms = read(tmp_path, {name: content}, columns=columns)
    assert terms == [Term("Drug", "2,4-D"), Term("Drug", "N,N-x")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "opium\t3\nether\t3\nzinc\t3\niron\t3\n"),
        ("a.tsv", "opium\tT121\nether\tT121\nzinc\tT121\niron\tT121\n"),
        ("a.csv", "1,2-diol\n1,3-diol\n1,4-diol\n1,5-diol\n"),
        ("a.csv", "id,label,synonym\nS:1,fever,pyrexia\nS:1,fever,heat\n"),
        ("a.csv", "Mot,Genre\n" + ROWS * 2),
        ("a.csv", "term,Genre\n" + ROWS),
        ("a.txt", ROWS),
    ],
)
def test_columns_that_are_not_plain_are_asked_about_with_the_first_rows(name, content, tmp_path):
    with pytest.raises(InputError, match=rf"(?s){name}.*\['.*', '.*'\].*--term-columns"):
        read(tmp_path, {name: content})


@pytest.mark.parametrize(
    ("name", "content", "columns", "message"),
    [
        ("a.csv", "", None, r"a\.csv.*no terms"),
        ("a.csv", ROWS.encode("utf-16"), None, r"a\.csv.*not UTF-8"),
        ("a.csv", "term,label\nflu,Disease\naspirin,\n", None, r"a\.csv.*3.*label"),
        ("a.csv", "term,label\n2,4-D,Drug\n", None, r"a\.csv.*2.*Quote"),
        ("a.tsv", 'flu\n"cold\nrash"\n', None, r"a\.tsv.*2.*quotation"),
        ("a.csv", f"term,label\n{'a ' * 600},Drug\n", None, r"a\.csv.*2.*1,000"),
        ("a.csv", ROWS, "id,term,label", r"a\.csv.*2 columns"),
        ("a.csv", ROWS, "word,label", "--term-columns word,label"),
        ("a.csv", "Mot,Genre\n" + ROWS, "term=Wort", "no header with Wort"),
        ("a.txt.gz", gzip.compress(b"\n" * 2**20) * 10, None, "10,000,000 lines"),
        ("a.xlsx", ROWS, None, r"a\.xlsx.*spreadsheet"),
        ("a.owl", "<rdf/>", None, r"a\.owl.*OBO"),
        ("a.obo", "[Term]\nname: fever\n", None, r"a\.obo.*no id"),
        ("a.jsonl", '{"label": "Drug"}\n', None, r"a\.jsonl.*1.*pattern"),
        ("a.jsonl", '{"label": "Drug", "pattern": [{"LOUD": 1}]}\n', None, r"a\.jsonl.*1"),
        ("a.jsonl", PATTERNS + '{"label": "A", "pattern": [{"lemma": "a"}]}', None, "5.*LEMMA"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_bad_list_is_named_with_its_line(name, content, columns, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {name: content}, columns=columns)
