"""The code that docs/guides/deploy.md gives for a service, run as it stands there."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy

from spacy_pnrnet import mentions

from .helpers import GOLD, NOTES, ROOT, TEXTS


@pytest.fixture
def recipe(monkeypatch):
    def run(heading, model):
        page = (ROOT / "docs/guides/deploy.md").read_text("utf-8")
        code = re.search(rf"## {heading}\n.*?```py\n(.*?)```", page, re.DOTALL)[1]
        nlp = spacy.load(model)
        monkeypatch.setattr(spacy, "load", lambda name: nlp)
        exec(code, names := {})
        return names

    return run


@pytest.fixture
def threads():
    """Eight, which take turns far more often than usual."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(8) as pool:
        yield pool
    sys.setswitchinterval(usual)


def test_a_threaded_service_is_right_and_keeps_no_words(recipe, threads, clinical, clinical_path):
    service = recipe("In a service", clinical_path)
    tag, vocab = service["tag"], service["nlp"].vocab
    texts = [f"{text} Case w{n}x{len(text)}." for n in range(10) for text in NOTES]
    tag(texts[0])
    before = len(vocab.strings), len(list(vocab))
    refused = threads.submit(tag, "Unheard words, and then \ud800")
    answers = list(threads.map(tag, texts))
    assert isinstance(refused.exception(), UnicodeEncodeError)
    assert (len(vocab.strings), len(list(vocab))) == before
    assert all(answers) and answers == [mentions(clinical(text)) for text in texts]


def test_presidio_gets_nested_mentions_under_its_names(presidio, recipe, threads, trained_path):
    analyzer = recipe("In Presidio", trained_path)["analyzer"]

    def analyze(text, **options):
        return {(r.start, r.end, r.entity_type) for r in analyzer.analyze(text, "en", **options)}

    names = {"PER": "PERSON", "GPE": "LOCATION"}
    expected = [{(a, b, names.get(label, label)) for a, b, label in gold} for gold in GOLD]
    assert list(threads.map(analyze, TEXTS * 3)) == expected * 3
    assert analyze(TEXTS[1], entities=["LOCATION"]) == {(21, 25, "LOCATION")}
