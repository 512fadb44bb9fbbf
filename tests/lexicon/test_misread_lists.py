"""Lists that are easy to misread: each is read rightly, asked about, or has its loss counted."""

import datetime
import json
import zipfile
from types import SimpleNamespace

import openpyxl
import pytest
import spacy
import srsly

from spacy_pnrnet import InputError
from spacy_pnrnet.data.annotations.span_groups import mentions
from spacy_pnrnet.data.tokenizer import blank
from spacy_pnrnet.lexicon.matching import Term, TermMatcher
from spacy_pnrnet.lexicon.term_lists import ids
from spacy_pnrnet.lexicon.term_lists.reading import read_terms
from spacy_pnrnet.training.data import TrainingData
from spacy_pnrnet.training.stages.labelling import label
from spacy_pnrnet.training.weak.labellers import TermLabeller

from .test_term_lists import read

OBO = r"""ontology: herb-and-spice
[Term]
id: HERB:1
name: bis{mint} {source="x"} ! a remark
alt_id: HERB:7
synonym: "mint ! extra" EXACT []
synonym: "3',5"-mint" EXACT []
synonym: "minty" RELATED []
synonym: unquoted
[Term]
id: SPICE:1
name: mace
[Term]
id: GO:1
name: growth
"""
KINDS = "id,name,type\nA1,flu,{0}\nA1,grippe,{1}\nA2,gout,{0}\nA2,podagra,{1}\n"


def listed(terms):
    return " ".join(f"{term.pattern}={term.kb_id}" for term in terms)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, shown = cell if isinstance(cell, tuple) else (cell, None)
                made = sheet.cell(number, column, value)
                made.number_format = shown or made.number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "content", "columns", "expected"),
    [
        ("a.csv", "name,region,key\nBern,CH,41\n", "term,-,id", "Bern=41"),
        ("a.csv", "id,code,name\n1,K35,flu\n", "-,id,term", "flu=K35"),
        ("a.tsv", "sign_key\tsign\nS1\tflu\n", "id,term", "flu=S1"),
        ("a.tsv", "drug_name\tdose\nopium\t5\n", "term,-", "opium=None"),
        ("a.csv", "cui,name\nS1,flu|grippe\n", None, "flu=S1 grippe=S1"),
        ("a.csv", "id,name,alias\nA,a,b; t(1;2)\nC,c,d|e\n", None, "a=A b=A t(1;2)=A c=C d=C e=C"),
        ("a.csv", "id,name,alias\nA,a,b; c|d\n", None, "a=A b; c=A d=A"),
        (
            "a.txt",
            '7\tGent\t"Gand,Ghent\n8\tAth\tAat,Atum\n',
            "id,term,synonyms",
            'Gent=7 "Gand=7 Ghent=7 Ath=8 Aat=8 Atum=8',
        ),
        (
            "a.txt",
            "# a, b\n" * 15 + "#Key\tLand\n#\nBE\tBelgium\n",
            "id=Key,term=Land",
            "Belgium=BE",
        ),
        ("a.txt", "# ours\n#id\tname\nBE\tBelgium\n", None, "Belgium=BE"),
        ("a.txt", "#metoo\nflu\n", None, "#metoo=None flu=None"),
        ("a.txt", "D1||flu|grippe\nD2|600||gout\n", "id,term", "flu=D1 grippe=D1 gout=D2"),
        ("a.txt", "D1||flu\nD2||gout\n", "id,-,term", "flu=D1 gout=D2"),
        ("a.txt", "D1|flu|a|b\nD2|gout\n", "id,term,synonyms", "flu=D1 a=D1 b=D1 gout=D2"),
        ("a.csv", 'K35,flu\nK351,"flu, mild"\n', "id,term", "flu=K35 flu, mild=K351"),
        (
            "a.jsonl",
            '{"concept_id": "C1", "canonical_name": "flu", "aliases": ["a", "N/A"]}',
            None,
            "flu=C1 a=C1",
        ),
        (
            "a.csv",
            "id,name,alias\nN/A,a,NULL\nNA,Namibia,None\nP1,none,nil|null\nP2,#N/A,\n",
            None,
            "a=None Namibia=NA none=P1 nil=P1 null=P1",
        ),
    ],
)
def test_what_is_read(name, content, columns, expected, tmp_path):
    assert listed(read(tmp_path, {name: content}, columns=columns)) == expected


@pytest.mark.parametrize(
    ("name", "content", "columns", "message"),
    [
        ("a.csv", "id,code,name\n1,K35,flu\n2,K36,gout\n", None, "row numbers, and 'code'"),
        ("a.csv", KINDS.format("name", "synonym"), None, "'type' seems to hold kinds of name"),
        ("a.csv", KINDS.format("PT", "SY"), None, "'type' seems to hold kinds of name"),
        ("a.csv", "id,name,type\nA1,flu,Ill\n", "id,term,synonyms", "disagree"),
        ("a.obo", f"[Term]\nid: A:1\nname: {'a' * 1001}", None, "A:1.*1,000"),
        ("a.jsonl", json.dumps({"label": "A", "pattern": "a" * 1001}), None, "line 1.*1,000"),
        ("a.json", json.dumps(["a" * 1001]), None, "1,000"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_asked(name, content, columns, message, tmp_path):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, {name: content}, columns=columns)


@pytest.mark.parametrize(
    "content",
    [
        "cui,name,name_status\nA1,grippe,A\nA1,flu,P\n",
        "id,name,type\nA1,grippe,synonym\nA1,flu,name\n",
    ],
)
def test_the_preferred_name_need_not_be_first(content, tmp_path):
    terms = read(tmp_path, {"a.csv": content}, needs_label=False)
    assert terms == [Term("", "grippe", "A1", "flu"), Term("", "flu", "A1", "flu")]


def test_an_ontology_keeps_its_odd_names_and_counts_the_rest(tmp_path, capsys):
    terms = read(tmp_path, {"a.obo": OBO})
    assert [term.pattern for term in terms] == ["bis{mint}", "mint ! extra", "3',5\"-mint", "mace"]
    assert terms[0].alt_ids == ("HERB:7",)
    printed = capsys.readouterr().out
    for loss in "--related-synonyms reads", "malformed synonyms", "imported from GO":
        assert f"{loss}: 1" in printed
    assert "minty=HERB:1" in listed(read(tmp_path, {"a.obo": OBO}, related_synonyms=True))


def test_samples_and_losses_are_printed(tmp_path, capsys):
    read(tmp_path, {"Ill.csv": "id,name,state\nA1,flu,old\nA2,gout,\nNULL,pox,new\n"})
    printed = capsys.readouterr().out
    assert "3 terms, such as 'flu' (Ill, A1), 'gout' (Ill, A2), 'pox' (Ill)" in printed
    assert "unread column 'state': 2" in printed and "'NULL' as an id: 1" in printed


def test_a_spreadsheet_is_read_as_displayed(tmp_path):
    day = datetime.date(2020, 3, 1)
    rows = [("id", "name", "alias", "added"), ((38.1, "000.00"), "a", "b_x000D_\nc", day)]
    rows += [((42, "00000"), "d"), ("#N/A", "e")]
    path = workbook(tmp_path / "a.xlsx", A=rows)
    assert listed(read_terms([path])) == "a=038.10 b=038.10 c=038.10 d=00042 e=None"
    for row in ("G1", day), ((0.5, "0%"), "f"):
        with pytest.raises(InputError, match=r"row 5.*date or a formatted number"):
            read_terms([workbook(path, A=[*rows, row])])


def test_a_sheet_of_notes_is_asked_about(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Ill=[["name"], ["flu"]], About=[["Made in May"]])
    with pytest.raises(InputError, match=r"'About', row 1.*no header.*--term-columns term"):
        read_terms([path])
    assert len(read_terms([path], columns="term")) == 2


@pytest.mark.parametrize(
    ("part", "old", "new"),
    [("sheet1", b'r="2"', b'r="400000000"'), ("styles", b"<patternFill />", b"")],
)
def test_a_damaged_workbook_is_refused(part, old, new, tmp_path):
    good = zipfile.ZipFile(workbook(tmp_path / "a.xlsx", A=[["name"], ["flu"]]))
    with good, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as bad:
        for name in good.namelist():
            data = good.read(name).replace(b"Fill/>", b"Fill />")
            bad.writestr(name, data.replace(old, new) if part in name else data)
    with pytest.raises(InputError, match=r"b\.xlsx.*spreadsheet"):
        read_terms([tmp_path / "b.xlsx"])


def test_files_and_sheets_may_not_both_number_from_one(tmp_path):
    with pytest.raises(InputError, match=r"b\.csv.*id 1 is 'Bern'"):
        read(tmp_path, {"a.csv": "id,name\n1,Chad\n", "b.csv": "id,name\n1,Bern\n"})
    sheets = {"A": [("id", "name"), (1, "Chad")], "B": [("id", "name"), (1, "Bern")]}
    with pytest.raises(InputError, match="sheet 'B'"):
        read_terms([workbook(tmp_path / "c.xlsx", **sheets)])


def test_ids_of_many_files_are_compared_in_linear_time(tmp_path, monkeypatch):
    compared, index = [], ids._names_by_number
    monkeypatch.setattr(ids, "_names_by_number", lambda new: compared.extend(new) or index(new))
    read(tmp_path, {f"{n}.csv": f"id,name\n7,a{n}\n{n + 10},b\n" for n in range(30)})
    assert len(compared) == 60


def found(terms, text, lang="en"):
    return [m.text_in(text) for m in TermMatcher(terms, lang)(spacy.blank(lang)(text))]


@pytest.mark.parametrize(
    ("lang", "terms", "same", "others"),
    [
        ("en", "atlas bias plus dose", "atlases biases pluses doses", "dos"),
        ("tr", "ılık iğne İnegöl", "ILIK İĞNE inegöl", "ilik"),
        ("nb", "lege", "legen", "lek"),
        ("fr", "pâte port cheval", "ports chevaux", "pâté porte"),
        ("de", "Säge Wagen", "Sägen", "Sage wag"),
    ],
)
def test_folding_follows_the_language(lang, terms, same, others):
    terms = [Term("X", term) for term in terms.split()]
    assert found(terms, f"{others} {same}", lang) == same.split()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("CLOCKS\nTP53\nMYC", ["CLOCKS"]),
        ("CLOCKS\nsundial", ["CLOCKS"]),
        ("CLOCKS\nSUNDIAL\nEGG TIMER", ["clocks", "CLOCKS"]),
        ("CLOCKS\nWall Clocks", ["clocks", "CLOCKS"]),
        ("G001\tCLOCKS\tclocks regulator|CLK", ["CLOCKS"]),
    ],
)
def test_a_long_word_in_capitals_is_an_acronym_unless_the_list_differs(content, expected, tmp_path):
    saved = TermMatcher(read(tmp_path, {"a.txt": content})).to_bytes()
    assert found(TermMatcher([]).from_bytes(saved).terms, "clocks or CLOCKS") == expected


def test_a_matcher_saved_with_fewer_fields_and_older_keys_loads(nlp):
    saved = srsly.msgpack_loads(TermMatcher([Term("X", "LENSES")]).to_bytes())
    saved |= {"terms": saved["terms"][:4], "keys": ["2 old", ["lens"], [0]]}
    assert len(TermMatcher([]).from_bytes(srsly.msgpack_dumps(saved))(nlp("a lens"))) == 1


@pytest.mark.parametrize(("is_fine", "expected"), [(False, "protein C."), (True, "protein C")])
def test_a_term_before_a_stop_is_taught_under_either_tokenizer(is_fine, expected):
    nlp, terms = blank("en"), [Term("X", "protein C")]
    if is_fine:
        nlp.config["initialize"]["before_init"] = {"@callbacks": "spacy_pnrnet.fine_tokenizer.v1"}
    data = TrainingData([], [], ["It binds protein C. So it does."], "sc", False, (), (), None)
    recipe = SimpleNamespace(seed_characters=99)
    (doc,), _, _ = label(nlp, data, [TermLabeller(TermMatcher(terms), [], "sc")], recipe)
    assert [mention.text_in(doc.text) for mention in mentions(doc, "sc")] == [expected]
