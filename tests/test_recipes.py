"""The code that docs/guides/deploy.md gives for a service, run as it stands there."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy

from spacy_pnrnet import mentions
from spacy_pnrnet.pipeline.recognizer.hiding import RedactionPlan

from .helpers import GOLD, NOTES, ROOT, TEXTS


@pytest.fixture
def recipe(monkeypatch):
    def run(heading, model, plan=None):
        page = (ROOT / "docs/guides/deploy.md").read_text("utf-8")
        code = re.search(rf"## {heading}\n.*?```python\n(.*?)```", page, re.DOTALL)[1]
        nlp = spacy.load(model)
        nlp.get_pipe("pnrnet").redaction = plan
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
    service = recipe("Run a service", clinical_path)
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
    analyzer = recipe("Use it in Presidio", trained_path)["analyzer"]

    def analyze(text, **options):
        return {(r.start, r.end, r.entity_type) for r in analyzer.analyze(text, "en", **options)}

    names = {"PER": "PERSON", "GPE": "LOCATION"}
    expected = [{(a, b, names.get(label, label)) for a, b, label in gold} for gold in GOLD]
    assert list(threads.map(analyze, TEXTS * 3)) == expected * 3
    assert analyze(TEXTS[1], entities=["LOCATION"]) == {(21, 25, "LOCATION")}


def test_presidio_gets_all_that_redact_hides_or_an_error(presidio, recipe, trained_path):
    # With a word threshold of 0, every word is doubtful.
    plan = RedactionPlan(["PER", "GPE"], 0, False, 0.4, 0.95, 0.95, "A promise.")
    analyzer = recipe("Use it in Presidio", trained_path, plan)["analyzer"]
    results = analyzer.analyze(TEXTS[0], "en")
    hidden = {place for result in results for place in range(result.start, result.end)}
    assert hidden >= {place for place, letter in enumerate(TEXTS[0]) if letter != " "}
    assert {result.entity_type for result in results} == {"PERSON", "LOCATION"}
    with pytest.raises(ValueError, match=r"also ask for .*LOCATION"):
        analyzer.analyze(TEXTS[0], "en", entities=["PERSON"])
