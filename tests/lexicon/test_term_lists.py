"""Reading a term list, and matching it."""

import gzip
import json
import random

import pytest
import spacy

from spacy_pnrnet import InputError
from spacy_pnrnet.lexicon.matching import Term, TermMatcher
from spacy_pnrnet.lexicon.term_lists import read_terms

from ..helpers import write_files

LIST = [("Drug", "aspirin"), ("Drug", "β-carotene"), ("Disease", "lung cancer"), ("Disease", "flu")]
ROWS = "".join(f"{term},{label}\n" for label, term in LIST)
PATTERNS = "".join(json.dumps({"label": label, "pattern": term}) + "\n" for label, term in LIST)


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("en")


def match(nlp, terms, text):
    matcher = TermMatcher([Term(*term) for term in terms])
    return [(mention.text_in(text), mention.label) for mention in matcher(nlp(text))]


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": ROWS},
        {"a.csv": "term,label\n" + ROWS},
        {"a.csv": ("\ufeffTerm;Label\n" + ROWS + "\n").replace(",", ";").replace("\n", "\r\n")},
        {"a.csv": "id,term,label\n" + "".join(f"7,{row}\n" for row in ROWS.splitlines())},
        {"a.csv.gz": gzip.compress(ROWS.encode())},
        {"a.tsv": ROWS.replace(",", "\t")},
        {"a.txt": "".join(f"{label}\t{term}\n" for label, term in LIST)},
        {"a.jsonl": PATTERNS},
        {"Drug.txt": "aspirin\nβ-carotene\n", "Disease.txt": "lung cancer\n\nflu"},
    ],
)
def test_every_way_of_saving_a_list_reads_alike(files, tmp_path):
    write_files(tmp_path, files)
    path = tmp_path / next(iter(files)) if len(files) == 1 else tmp_path
    assert sorted(term[:2] for term in read_terms([path])) == sorted(LIST)


def test_a_comma_inside_a_term_is_kept(tmp_path):
    files = {"a.csv": 'term,label\n"2,4-D",Drug\n', "Drug.txt": "2,4-D\naspirin\n"}
    write_files(tmp_path, files)
    assert all(Term("Drug", "2,4-D") in read_terms([tmp_path / name]) for name in files)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", r"a\.csv"),
        ("a.csv", ROWS.encode("utf-16"), r"a\.csv.*not UTF-8"),
        ("a.csv", "term,label\nflu,Disease\naspirin,\n", r"a\.csv.*3.*label"),
        ("a.csv", f"term,label\n{'a ' * 600},Drug\n", r"a\.csv.*2.*1,000"),
        ("a.jsonl", '{"label": "Drug"}\n', r"a\.jsonl.*1.*pattern"),
        ("a.jsonl", '{"label": "Drug", "pattern": [{"LOUD": 1}]}\n', r"a\.jsonl.*1"),
    ],
)
def test_a_bad_list_is_named_with_its_line(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_terms([write_files(tmp_path, {name: content}) / name])


def test_case_matters_only_in_short_terms_with_capitals(nlp):
    terms = [("Disease", "ALL"), ("Drug", "Aspirin")]
    assert match(nlp, terms, "In all, ALL took ASPIRIN.") == [
        ("ALL", "Disease"),
        ("ASPIRIN", "Drug"),
    ]


def test_matches_nest_and_keep_to_whole_tokens(nlp):
    terms = [*LIST, ("Organ", "lung")]
    assert match(nlp, terms, "Lung cancer is no influence.") == [
        ("Lung cancer", "Disease"),
        ("Lung", "Organ"),
    ]


def test_an_abbreviation_takes_the_label_of_its_long_form(nlp):
    found = match(nlp, LIST, "Lung cancer (LC) is common, and LC kills. Low cost (LOC) helps.")
    assert found == [("Lung cancer", "Disease"), ("LC", "Disease"), ("LC", "Disease")]


def test_token_patterns_match_and_say_what_they_lack(nlp):
    dose = [("Dose", [{"LIKE_NUM": True}, {"LOWER": "mg"}])]
    assert match(nlp, dose, "Take 20 MG daily.") == [("20 MG", "Dose")]
    with pytest.raises(InputError, match="only what the tokenizer gives"):
        match(nlp, [("Thing", [{"POS": "NOUN"}])], "Take it.")


@pytest.mark.parametrize("seed", range(20))
def test_matches_are_listed_never_cross_and_leave_no_free_term_out(nlp, seed):
    chance = random.Random(seed)
    words = ["ab", "cd", "ef", "gh"]
    terms = {" ".join(chance.choices(words, k=chance.randint(1, 3))) for _ in range(6)}
    text = " ".join(chance.choices(words, k=30))
    found = TermMatcher([Term(term, term) for term in sorted(terms)])(nlp(text))
    assert found and all(mention.text_in(text) == mention.label for mention in found)
    assert not any(a.start < b.start < a.end < b.end for a in found for b in found)
    for term in terms:
        for start in (i for i in range(len(text)) if text.startswith(term, i)):
            assert any(m.start < start + len(term) and start < m.end for m in found)
