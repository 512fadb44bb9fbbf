import random

import pytest
import spacy

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.tokenizer import refine_tokenizer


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
