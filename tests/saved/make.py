"""Writes what a release saves, and what it finds there, into a new folder.

For a new release or format version, check it out in CHECKOUT, and from any other folder run

    PYTHONPATH=CHECKOUT python tests/saved/make.py tests/saved/VERSION

The tests pick the folder up. Never rewrite an older one: it stands for the files that users have.
"""

import json
import string
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import spacy
import srsly
import torch
from spacy.tokens import DocBin
from transformers import BertConfig, BertModel, BertTokenizer

from tests import helpers

# Its scores are far from 1, so they show a small change. The fine tokenizer cuts it differently.
UNSEEN = "Ana toured the mill(s) of Lima and the Bank of Peru B."
NETWORK = {"width": 16, "feed_forward_width": 16, "decoder_depth": 1}


def write_bert(folder):
    words = sorted({word.strip(".").lower() for text in helpers.TEXTS for word in text.split()})
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *letters, *words])
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    BertTokenizer(vocab=vocabulary, model_max_length=48).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=48,
    )
    BertModel(config).save_pretrained(folder)


def write_transformer(folder):
    write_bert("tiny-bert")
    nlp = spacy.registry.callbacks.get("spacy_pnrnet.fine_tokenizer.v1")()(spacy.blank("en"))
    encoder = {**helpers.transformer("tiny-bert"), "@architectures": "spacy_pnrnet.Transformer.v1"}
    helpers.add_pnrnet(nlp, {"tok2vec": helpers.piecewise(encoder, piece_words=1), **NETWORK})
    nlp.initialize(lambda: helpers.make_examples(nlp))
    helpers.fit(nlp, steps=200)
    assert [helpers.found(doc) for doc in nlp.pipe(helpers.TEXTS)] == helpers.GOLD
    spacy.registry.callbacks.get("spacy_pnrnet.forget_text.v1")()(nlp).to_disk(folder)


def write_corpus(path):
    marked = [*helpers.MARKED, "[PER Ana] toured [FAC the mill](s) of [GPE Lima]."]
    lines = [
        {"text": text, "spans": [{"start": a, "end": b, "label": c} for a, b, c in sorted(spans)]}
        for text, spans in map(helpers.parse, marked)
    ]
    srsly.write_jsonl("gold.jsonl", lines)
    run("convert", "gold.jsonl", path, "--tokenizer", "fine")


def run(*arguments):
    helpers.run_python("-m", "spacy", "pnrnet", *arguments)


def describe(doc):
    spans = doc.spans["sc"]
    return {
        "text": doc.text,
        "words": [token.text for token in doc],
        "spans": [[span.start_char, span.end_char, span.label_] for span in spans],
        "scores": [round(float(score), 6) for score in spans.attrs.get("scores", [])],
    }


def make(output):
    output.mkdir()
    write_transformer("transformer")
    write_corpus("corpus/gold.spacy")
    run("optimize", "transformer", "optimized", "--data", "corpus/gold.spacy", "--min-speedup", 0)
    run("evaluate", "transformer", "corpus/gold.spacy", "--output", "scores.json")
    gold = DocBin().from_disk("corpus/gold.spacy").get_docs(spacy.blank("en").vocab)
    expected = {
        "corpus": list(map(describe, gold)),
        "evaluate": srsly.read_json("scores.json")["overall"],
    }
    for name in ("transformer", "optimized"):
        expected[name] = list(map(describe, spacy.load(name).pipe([*helpers.TEXTS, UNSEEN])))
    (output / "expected.json").write_text(json.dumps(expected) + "\n")
    with ZipFile(output / "files.zip", "w", ZIP_DEFLATED, compresslevel=9) as archive:
        for name in ("transformer", "optimized", "corpus"):
            for path in sorted(Path(name).rglob("*")):
                archive.write(path)


if __name__ == "__main__":
    destination = Path(sys.argv[1]).resolve()
    # Relative names, so that no path of the maker's is saved.
    with TemporaryDirectory() as scratch, chdir(scratch):
        make(destination)
