import spacy

from spacy_pnrnet import render
from spacy_pnrnet.data.annotations.mentions import Mention


def test_the_work_is_linear_in_lines_and_mentions(monkeypatch):
    doc, reads = spacy.blank("en")("Ana left\n" * 300), []
    doc.spans["sc"] = [doc.char_span(9 * n, 9 * n + 3, "PER") for n in range(300)]
    start = Mention.start.fget
    monkeypatch.setattr(Mention, "start", property(lambda m: reads.append(m) or start(m)))
    assert render(doc).count("<li>") == 300 and len(reads) < 20 * 300
