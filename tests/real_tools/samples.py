"""What goes into the tools."""

from dataclasses import replace

import spacy

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.span_groups import set_mentions

from ..helpers import ROOT, mention_in

TEXT = "🚀 No upper or lower limb pain,\r\nand she took aspirin."
UPPER = mention_in(TEXT, "upper|limb pain", "Condition", Assertion="Negated")
LOWER = mention_in(TEXT, "lower limb pain", "Condition", Assertion="Negated")
ASPIRIN = replace(mention_in(TEXT, "aspirin", "Drug", Past=True), kb_id="CHEBI:15365")
NOTE = {TEXT: {UPPER, LOWER, ASPIRIN}}


def demo():
    return gold_in(ROOT / "assets/sample/test.jsonl")


def gold_in(path, **options):
    docs = (doc for doc in pnr.read(path, **options) if "sc" in doc.spans)
    return {doc.text: set(pnr.mentions(doc)) for doc in docs}


def write_as_predictions(gold, path, form):
    docs = list(map(spacy.blank("en"), gold))
    for doc, found in zip(docs, gold.values(), strict=True):
        ordered = sorted(found, key=lambda mention: mention.key)
        set_mentions(doc, [replace(mention, score=0.75) for mention in ordered])
    pnr.write(docs, path, form)
    return path
