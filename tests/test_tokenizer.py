import pickle
import random
import unicodedata

import pytest
import spacy

from spacy_pnrnet.data.tokenizer import blank, is_fine, refine_tokenizer
from spacy_pnrnet.errors import InputError


@pytest.fixture(scope="module")
def fine():
    return refine_tokenizer(spacy.blank("en"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("hepatitis B.", "hepatitis B ."),
        ("(see Exhibit A.)", "( see Exhibit A . )"),
        ("E2F. subunit c. c-Jun.", "E2F . subunit c . c - Jun ."),
        ("factor(s) of section 4(b)", "factor ( s ) of section 4 ( b )"),
        ("(IL-2)-dependent (CD54)/MAC", "( IL-2 ) - dependent ( CD54 ) / MAC"),
        ("(n=47) EUR5,000 nos.4471/06,55/07", "( n = 47 ) EUR 5,000 nos.4471/06 , 55/07"),
        ("BRCA1,2 1,200 2,4-D", "BRCA1,2 1,200 2,4 - D"),
        ("Dr. Li of the U.S. paid 3.5 e.g. today", "Dr. Li of the U.S. paid 3.5 e.g. today"),
    ],
)
def test_cuts(fine, text, words):
    assert [token.text for token in fine(text)] == words.split()


def test_it_keeps_the_standard_cuts_and_loads_as_it_was_saved(fine, tmp_path):
    fine.to_disk(tmp_path)
    standard, loaded = spacy.blank("en"), spacy.load(tmp_path)
    parts = ["B", "IL", "kappa", "2", ".", ",", "-", "/", "(", ")", "[", "]", " ", " ", "\n"]
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices(parts, k=12))
        coarse, cuts, reloaded = ({t.idx for t in nlp(text)} for nlp in (standard, fine, loaded))
        assert fine(text).text == text and coarse <= cuts == reloaded, text


def test_a_language_with_no_rules_is_refused():
    with pytest.raises(InputError, match="'zh' is cut by ChineseTokenizer"):
        refine_tokenizer(spacy.blank("zh"))


@pytest.fixture(scope="module")
def standard():
    return spacy.blank("en")


@pytest.fixture(scope="module")
def ours():
    return blank("en")


def words(doc):
    return [(token.text, token.whitespace_, token.norm_) for token in doc]


def characters_searched(nlp, text):
    """How much text the suffix rules are given."""
    search, sizes = nlp.tokenizer.suffix_search, []
    nlp.tokenizer.rules = {}
    nlp.tokenizer.suffix_search = lambda string: sizes.append(len(string)) or search(string)
    assert nlp.make_doc(text).text == text
    nlp.tokenizer.suffix_search = search
    return sum(sizes)


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    nlp, path = spacy.blank("en"), tmp_path_factory.mktemp("counted")
    nlp.add_pipe("pnrnet")
    nlp.to_disk(path)
    return [nlp, spacy.load(path), blank("en", fine=True)]


@pytest.mark.parametrize("unit", ["=", ")", "([{", "*_", "'s", "US$", "😀", "!?", ":", ".,"])
def test_the_work_on_a_run_of_affixes_is_linear(counted, unit):
    run = unit * (1500 // len(unit))
    for nlp in counted:
        for text in (run, f"see a{run} now", f"{run}a", f"a{run}a"):
            assert characters_searched(nlp, text) < 100 * len(text)


def test_the_pattern_for_urls_meets_a_bounded_number_of_colons():
    nlp, colons = blank("en"), []
    nlp.tokenizer.url_match = lambda string: colons.append(string.count(":"))
    assert nlp("a:" * 2000).text == "a:" * 2000 and max(colons) == 256


@pytest.mark.parametrize(
    "text",
    [
        "=" * 80 + "\n" + "-" * 300 + " :))) " + "." * 300,
        "I can't  see\n" + "=" * 250 + " or end" + ")" * 210 + " \n",
        "(https://example.org/" + "a-b/c?d=e&" * 200 + ").",
        "ACGT" * 600 + ".",
    ],
    ids=["rules", "runs", "address", "sequence"],
)
def test_long_chunks_keep_spacys_tokens(standard, ours, text):
    assert words(ours(text)) == words(standard(text))


def test_decomposed_text_is_cut_as_composed_text_is(standard, ours):
    text = "I can't  find José-María's café.\nIt is in 서울, né,là. "
    decomposed = unicodedata.normalize("NFD", text)
    doc = ours(decomposed)
    assert doc.text == decomposed
    assert [unicodedata.normalize("NFC", t.text) for t in doc] == [t.text for t in standard(text)]


def test_any_text_survives(ours):
    parts = ["e", "\u0301", "\u0323", "é", "\u0344", "\u2000", "=" * 110, ".", " ", "\n", "’s"]
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices(parts, k=8))
        assert ours(text).text == text


def test_refining_twice_changes_nothing(fine, standard):
    before = fine.tokenizer.to_bytes(exclude=["vocab"])
    assert refine_tokenizer(fine).tokenizer.to_bytes(exclude=["vocab"]) == before
    copied = pickle.loads(pickle.dumps(blank("en", fine=True)))
    assert copied.tokenizer.to_bytes(exclude=["vocab"]) == before
    assert [is_fine(nlp) for nlp in (copied, standard, blank("zh"))] == [True, False, False]


def test_a_pipeline_saved_with_earlier_fine_rules_keeps_them(monkeypatch, tmp_path):
    with monkeypatch.context() as earlier:
        earlier.setattr("spacy_pnrnet.data.tokenizer._AROUND_NUMBER", "(?!)")
        blank("en", fine=True).to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert is_fine(loaded) and len(refine_tokenizer(loaded)("n=47")) == 1


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="Cannot tokenize the language 'zz'"):
        blank("zz")
