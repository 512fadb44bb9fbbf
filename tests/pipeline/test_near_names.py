"""A near name gets its concept's id only if it is another way to write that name."""

import pytest
import spacy

import spacy_pnrnet as pnr
from spacy_pnrnet.lexicon.matching import Term
from spacy_pnrnet.pipeline.linker import Linker

from ..helpers import write_files

OTHERS = ["wrist pain", "blood sample", "lung volume", "cell wall"]


def link(text, names, gold=(), context=()):
    linker = Linker()
    linker.add_terms([Term("", name, kb_id) for name, kb_id in names])
    linker.learn(gold)
    whole = "; ".join([text, *context])
    found = [
        pnr.Mention.at(at := whole.rindex(s) if s != text else 0, at + len(s), "X")
        for s in (text, *context)
    ]
    return linker.link(whole, found)[0].kb_id


def alone(*names):
    return [(name, name) for name in (*names, *OTHERS)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("CD3-CD56+ lymphocyte", "CD3+CD56- lymphocyte"),
        ("CD34- progenitor", "CD34+ progenitor"),
        ("ER-/PR+ tumour", "ER+/PR- tumour"),
        ("HIV-", "HIV"),
        (
            "acute gastric ulcer without bleeding or pain",
            "acute gastric ulcer with bleeding or pain",
        ),
        (
            "calculus of the bile duct with obstruction",
            "calculus of the bile duct without obstruction",
        ),
        ("pT2N1M0", "pT1N2M0"),
        ("mother-to-child transmission", "child-to-mother transmission"),
        ("conversion from oral to nasal", "conversion from nasal to oral"),
        ("hypoparathyroidism", "hyperparathyroidism"),
        ("atypical pneumonia", "typical pneumonia"),
        ("shoulder adduction", "shoulder abduction"),
        ("non-invasive ductal breast carcinoma", "invasive ductal breast carcinoma"),
        ("chronic viral hepatitis B", "chronic viral hepatitis C"),
        ("β-adrenergic receptor agonist", "alpha-adrenergic receptor agonist"),
        ("glycogen storage disease type III", "glycogen storage disease type 2"),
    ],
)
def test_another_concept_gets_no_id_even_beside_the_name_itself(text, name):
    assert link(name, alone(name)) == name
    assert link(text, alone(name)) is None and link(text, alone(name), context=[name]) is None


@pytest.mark.parametrize(
    ("text", "name", "rival"),
    [
        ("γ-secretase", "gamma-secretase", "beta-secretase"),
        ("stage III melanoma", "stage 3 melanoma", "stage 2 melanoma"),
        ("Lyme disease", "Lyme disease (disorder)", "lime"),
        ("cold", "cold", "cold [sensation]"),
        ("B. subtilis", "Bacillus subtilis", "Bacillus cereus"),
        ("tumour oedema", "tumor edema", "tumor"),
        ("CAT", "CAT", "cat"),
        ("cat", "cat", "CAT"),
        ("CD4+ T cell", "T cell, CD4+", "T cell, CD8+"),
    ],
)
def test_another_spelling_gets_the_id(text, name, rival):
    assert link(text, alone(name, rival)) == name


def test_the_terminology_shows_which_changes_of_spelling_keep_a_concept():
    pairs = [(f"{n} leukocytosis", f"{n} leucocytosis") for n in ("mild", "severe", "reactive")]
    synonyms = [(name, pair[0]) for pair in pairs for name in pair]
    distinct = [(name, name) for pair in pairs for name in pair]
    text, name = "chronic familial leucodystrophy", "chronic familial leukodystrophy"
    assert link(text, [*alone(name), *synonyms]) == name
    assert link(text, [*alone(name), *distinct]) is None


def test_lists_that_both_number_from_one_are_refused_and_a_list_of_synonyms_is_not(tmp_path):
    lists = {"a.csv": "1,Kenya\n2,Ghana", "b.csv": "1,Accra\n2,Lagos", "c.csv": "1,Kenya\n1,Kenia"}
    write_files(tmp_path, {name: f"id,name\n{rows}\n" for name, rows in lists.items()})
    with pytest.raises(pnr.InputError, match=r"b\.csv: its id 1 is 'Accra'.*'Kenya'"):
        Linker().add_terms([tmp_path / "a.csv", tmp_path / "b.csv"])
    (linker := Linker()).add_terms(tmp_path / "a.csv")
    with pytest.raises(pnr.InputError, match="prefix"):
        linker.add_terms(tmp_path / "b.csv")
    linker.add_terms(tmp_path / "c.csv")
    assert {name.text for name in linker.kb.listed} == {"Kenya", "Kenia", "Ghana"}


@pytest.mark.parametrize(("labels", "expected"), [(None, None), ({"Town": "GPE"}, "T1")])
def test_names_that_can_never_link_are_pointed_out(trained_path, caplog, labels, expected):
    nlp = spacy.load(trained_path)
    terms = [Term("GPE", "Peru", "C1"), Term("Town", "Lima", "T1")]
    nlp.add_pipe("pnrnet_linker").add_terms(terms, labels=labels)
    assert pnr.mentions(nlp("Ana met the mayor of Lima today."))[-1].kb_id == expected
    assert ("can never link" in caplog.text and "Town=" in caplog.text) == (not labels)
