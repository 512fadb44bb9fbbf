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
from random import Random
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import spacy
import srsly
import torch
from spacy.tokens import DocBin
from transformers import BertConfig, BertModel, BertTokenizer

import spacy_pnrnet as pnr
from tests import helpers
from tests.redaction.conftest import DOUBT, DOUBTFUL, SURE

# Its scores are far from 1, so they show a small change. The fine tokenizer cuts it differently.
UNSEEN = "Ana toured the mill(s) of Lima and the Bank of Peru B."
NETWORK = {"width": 16, "feed_forward_width": 16, "decoder_depth": 1}
CNN = {"width": 16, "depth": 1, "embed_size": 100}
SAVED = ("transformer", "optimized", "notes", "terms", "redactor", "spancat", "corpus")
# The same words in other lines.
LISTS = ["acute renal\nsore\nchest heart", "acute\nrenal sore chest\nheart"]
# A defined abbreviation, two phrases of the list, and its token pattern.
LISTED = [
    "World Health Organization (WHO) replied. Nothing much WHO happened.",
    "Nothing much Port Moresby happened.",
    "Nothing much oslo happened.",
    "Nothing much gate 12 happened.",
]
TERMS = [
    {"label": "GPE", "pattern": "Port Moresby"},
    {"label": "GPE", "pattern": "Oslo"},
    {"label": "GPE", "pattern": "Lima"},
    {"label": "FAC", "pattern": [{"LOWER": "gate"}, {"IS_DIGIT": True}]},
]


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
    encoder = helpers.transformer("tiny-bert")
    # As the `gpu` config has them.
    encoder |= {"mixed_precision": True, "grad_scaler_config": {"init_scale": 256}}
    helpers.add_pnrnet(nlp, {"tok2vec": helpers.piecewise(encoder, piece_words=1), **NETWORK})
    nlp.initialize(lambda: helpers.make_examples(nlp))
    helpers.fit(nlp, steps=200)
    assert [helpers.found(doc) for doc in nlp.pipe(helpers.TEXTS)] == helpers.GOLD
    Path("names.csv").write_text("id,name\nQ21,England\nQ2868,Lima\nQ419,Peru\n")
    nlp.add_pipe("pnrnet_linker").add_terms("names.csv")
    save(nlp, folder)


def write_spancat(folder):
    """Our encoder in another component."""
    nlp = spacy.blank("en")
    encoder = helpers.transformer("tiny-bert")
    reducer = {"@layers": "spacy.mean_max_reducer.v1", "hidden_size": 16}
    model = {"tok2vec": helpers.piecewise(encoder), "reducer": reducer}
    nlp.add_pipe("spancat", config={"model": model})
    nlp.initialize(lambda: helpers.make_examples(nlp))
    assert helpers.fit(nlp, steps=200)(helpers.TEXTS[0]).spans["sc"]
    save(nlp, folder)


def write_notes(folder):
    """With gaps, attributes and line breaks."""
    rng, notes = Random(0), dict(helpers.NOTES)
    for _ in range(14):
        words = ["renal", "sore", "acute", "chest", "heart"]
        items = [" ".join(rng.sample(words, rng.randint(1, 3))) for _ in range(5)]
        starts = [len("\n".join([*items[:place], ""])) for place in range(5)]
        pairs = zip(starts, items, strict=True)
        notes["\n".join(items)] = [pnr.Mention.at(a, a + len(item), "Item") for a, item in pairs]
    encoder = helpers.piecewise(helpers.SMALL_CNN | CNN)
    nlp = helpers.fit_notes(notes, {"tok2vec": encoder, **NETWORK}, steps=300)
    for text, gold in helpers.NOTES.items():
        assert helpers.facts(pnr.mentions(nlp(text))) == helpers.facts(gold)
    for text in LISTS:
        assert [mention.text for mention in pnr.mentions(nlp(text))] == text.splitlines()
    save(nlp, folder)


def write_terms(folder):
    """By `train`, so that its config is one that users have."""
    srsly.write_jsonl("terms.jsonl", TERMS)
    marked = [*helpers.MARKED, "[ORG World Health Organization] (1948) replied."]
    marked += [f"Nothing much {words} happened." for words in ("NOW", "Else Really", "in 7", "so")]
    helpers.write_export("export.jsonl", range(4 * len(marked)), marked)
    nlp = train("export.jsonl", terms="terms.jsonl", keep_terms=True, empty="gold", version="1.0.0")
    nlp.add_pipe("pnrnet_abbreviations", after="pnrnet")
    save(nlp, folder)


def write_redactor(folder):
    """With a word head and a certified plan, without which "Oslo" would not be hidden."""
    helpers.write_export("doubtful.jsonl", range(72), DOUBTFUL)
    helpers.write_export("sure.jsonl", range(100, 208), SURE)
    recipe = ["threshold=0.6", "checkpoints=1"]
    nlp = train(
        "doubtful.jsonl", dev="sure.jsonl", min_recall=0.95, redact="PER,GPE", recipe=recipe
    )
    save(nlp, folder)
    assert pnr.redact(nlp(DOUBT)) == "[PER] saw [GPE]. Yes"
    nlp.get_pipe("pnrnet").redaction = None
    assert helpers.found(nlp(DOUBT)) == {(0, 2, "PER")}


def train(data, **options):
    settings = NETWORK | {f"tok2vec.encoder.{name}": value for name, value in CNN.items()}
    overrides = {f"components.pnrnet.model.{name}": value for name, value in settings.items()}
    overrides = helpers.SMALL["overrides"] | overrides
    output = Path(data).stem
    return pnr.train(data, output, config="cnn", epochs=100, overrides=overrides, **options)


def save(nlp, folder):
    # Most of a tokenizer's size, and of its time to load, is in contractions and emoticons.
    rules = nlp.tokenizer.rules
    nlp.tokenizer.rules = {text: rule for text, rule in rules.items() if text[-1] == "."}
    spacy.registry.callbacks.get("spacy_pnrnet.forget_text.v1")()(nlp).to_disk(folder)


def write_corpus(path):
    marked = [*helpers.MARKED, "[PER Ana] toured [FAC the mill](s) of [GPE Lima]."]
    lines = [
        {"text": text, "spans": [{"start": a, "end": b, "label": c} for a, b, c in sorted(spans)]}
        for text, spans in map(helpers.parse, marked)
    ]
    srsly.write_jsonl("gold.jsonl", lines)
    run("convert", "gold.jsonl", path, "--tokenizer", "fine")


def write_partial_corpus(path):
    """Returns its lines, which are what it must give back."""
    coverages = [
        {},
        {"labels": ["Condition", "Drug"], "attributes": ["Past"]},
        {"partial": True, "rejected": [[0, 7, "Condition"]]},
        {"labels": ["Condition"], "partial": True},
    ]
    lines = [
        {"text": text, "spans": list(map(as_json, gold)), "gold_coverage": coverage}
        for (text, gold), coverage in zip(helpers.NOTES.items(), coverages, strict=True)
    ]
    srsly.write_jsonl("partial.jsonl", lines)
    run("convert", "partial.jsonl", path)
    return lines


def as_json(mention):
    extent = {"start": mention.start, "end": mention.end, "fragments": mention.fragments}
    return extent | {"label": mention.label, "attributes": dict(mention.attributes)}


def run(*arguments):
    helpers.run_python("-m", "spacy", "pnrnet", *arguments)


def describe(doc):
    spans = doc.spans["sc"]
    return {
        "text": doc.text,
        "words": [token.text for token in doc],
        "spans": [[span.start_char, span.end_char, span.label_] for span in spans],
        "scores": [None if m.score is None else round(m.score, 6) for m in pnr.mentions(doc)],
        "mentions": list(map(as_json, pnr.mentions(doc))),
        "ids": [mention.kb_id for mention in pnr.mentions(doc)],
    }


def make(output):
    output.mkdir()
    write_transformer("transformer")
    write_spancat("spancat")
    write_notes("notes")
    write_terms("terms")
    write_redactor("redactor")
    write_corpus("corpus/gold.spacy")
    run("optimize", "transformer", "optimized", "--data", "corpus/gold.spacy", "--min-speedup", 0)
    run("evaluate", "transformer", "corpus/gold.spacy", "--output", "scores.json")
    gold = DocBin().from_disk("corpus/gold.spacy").get_docs(spacy.blank("en").vocab)
    expected = {
        "corpus": list(map(describe, gold)),
        "evaluate": srsly.read_json("scores.json")["overall"],
        "partial": write_partial_corpus("corpus/partial.spacy"),
    }
    texts = dict.fromkeys(("transformer", "optimized", "spancat"), (*helpers.TEXTS, UNSEEN))
    texts |= {"notes": [*helpers.NOTES, *LISTS], "terms": LISTED, "redactor": [DOUBT, UNSEEN]}
    for name, each in texts.items():
        expected[name] = list(map(describe, spacy.load(name).pipe(each)))
    (output / "expected.json").write_text(json.dumps(expected) + "\n")
    with ZipFile(output / "files.zip", "w", ZIP_DEFLATED, compresslevel=9) as archive:
        for name in SAVED:
            for path in sorted(Path(name).rglob("*")):
                archive.write(path)


if __name__ == "__main__":
    destination = Path(sys.argv[1]).resolve()
    # Relative names, so that no path of the maker's is saved.
    with TemporaryDirectory() as scratch, chdir(scratch):
        make(destination)
