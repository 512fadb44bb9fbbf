"""Small data and small pipelines that train in seconds."""

import re
import subprocess
import sys
from pathlib import Path

import spacy
import srsly
import torch
from spacy.tokens import DocBin
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

from spacy_pnrnet.data.annotations.mentions import Mention
from spacy_pnrnet.data.annotations.span_groups import set_mentions
from spacy_pnrnet.model.thinc_model import get_shim, prepare, read_passes

ROOT = Path(__file__).resolve().parent.parent

MARKED = [
    "[PER The [ORG Bank of [GPE England]] governor] spoke.",
    "[PER Ana] met [PER the mayor of [GPE Lima]] today.",
    "They toured [FAC the old mill that stands by the river in the north of [GPE Peru]] twice.",
    "[ORG [GPE Washington]] replied.",
    "Nothing much happened.",
]
SMALL_MODEL = {
    "width": 32,
    "feed_forward_width": 64,
    "decoder_depth": 2,
    "pyramid_depth": 4,
    "shape_width": 8,
    "dropout": 0.0,
}
SMALL_CNN = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    "width": 32,
    "depth": 1,
    "embed_size": 300,
    "window_size": 1,
    "maxout_pieces": 2,
    "subword_features": True,
    "pretrained_vectors": None,
}


def parse(marked):
    """The text, and the (start, end, label) of each "[LABEL ...]" in it."""
    text, spans, opened = "", set(), []
    for part in re.split(r"(\[[A-Z]+ |\])", marked):
        if part.startswith("["):
            opened.append((len(text), part[1:-1]))
        elif part == "]":
            start, label = opened.pop()
            spans.add((start, len(text), label))
        else:
            text += part
    return text, spans


TEXTS = [parse(marked)[0] for marked in MARKED]
GOLD = [parse(marked)[1] for marked in MARKED]


def make_example(nlp, marked, key="sc"):
    text, spans = parse(marked)
    reference = nlp.make_doc(text)
    reference.spans[key] = [reference.char_span(*span) for span in sorted(spans)]
    return Example(nlp.make_doc(text), reference)


def make_examples(nlp, key="sc"):
    return [make_example(nlp, marked, key) for marked in MARKED]


def write_corpus(path, key="sc"):
    examples = make_examples(spacy.blank("en"), key)
    DocBin(docs=[example.reference for example in examples]).to_disk(path)
    return path


def piecewise(encoder, **settings):
    return {"@architectures": "spacy_pnrnet.PiecewiseEncoder.v1", "encoder": encoder, **settings}


def transformer(folder):
    return {
        "@architectures": "spacy_pnrnet.Transformer.v1",
        "name": str(folder),
        "get_spans": {"@span_getters": "spacy-transformers.doc_spans.v1"},
        "pooling": {"@layers": "reduce_mean.v1"},
        "tokenizer_config": {"use_fast": True},
    }


def add_pnrnet(nlp, model=(), **settings):
    fix_random_seed(0)
    model = {"tok2vec": piecewise(SMALL_CNN), **SMALL_MODEL, **dict(model)}
    return nlp.add_pipe("pnrnet", config={"model": model, **settings})


def initialized(model=(), **settings):
    nlp = spacy.blank("en")
    add_pnrnet(nlp, model, **settings)
    nlp.initialize(lambda: make_examples(nlp, settings.get("spans_key", "sc")))
    return nlp


def fit(nlp, examples=None, steps=100, rate=0.005):
    examples = examples or make_examples(nlp)
    optimizer = Adam(rate, use_averages=False)
    for _ in range(steps):
        nlp.update(examples, sgd=optimizer)
    return nlp


def encoder_of(nlp):
    return get_shim(nlp.get_pipe("pnrnet").model).encoder


def gradients(nlp):
    parameters = get_shim(nlp.get_pipe("pnrnet").model)._model.named_parameters()
    return {name: each.grad.cpu() for name, each in parameters if each.grad is not None}


@torch.no_grad()
def word_vectors(nlp, docs):
    """What the network gets for each word of these Docs or texts, end to end."""
    model = nlp.get_pipe("pnrnet").model
    layout = prepare(model, [nlp.make_doc(d) if isinstance(d, str) else d for d in docs])
    return read_passes(model, layout, is_train=False)[0][0].contextual.numpy()


def found(doc, key="sc"):
    return {(span.start_char, span.end_char, span.label_) for span in doc.spans[key]}


def scored(doc):
    spans = doc.spans["sc"]
    scores = spans.attrs["scores"].tolist()
    return {(s.start, s.end, s.label_): score for s, score in zip(spans, scores, strict=True)}


def run_python(*arguments, check=True, **options):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def gold(example):
    return [(span.text, span.label_) for span in example.reference.spans["sc"]]


def report(tmp_path):
    changes = srsly.read_json(tmp_path / "out/gold.report.json")["changes"]
    return [change["change"] for change in changes]


def note_rows(numbers, marked=MARKED):
    """doccano's export of the marked texts in turn, each with its number to tell it apart."""
    notes = ((n, *parse(f"{marked[n % len(marked)]} {n}")) for n in numbers)
    return [{"id": n, "text": text, "label": sorted(spans)} for n, text, spans in notes]


def write_export(path, numbers, marked=MARKED):
    srsly.write_jsonl(path, note_rows(numbers, marked))
    return path


# The `cnn` config, cut down to train in a second or two.
SMALL = {
    "config": "cnn",
    "epochs": 30,
    "hold_out": True,
    "overrides": {
        **{f"components.pnrnet.model.{name}": value for name, value in SMALL_MODEL.items()},
        "components.pnrnet.model.tok2vec.encoder.width": 32,
        "components.pnrnet.model.tok2vec.encoder.depth": 1,
        "components.pnrnet.model.tok2vec.encoder.embed_size": 300,
        "training.optimizer.learn_rate.initial_rate": 0.02,
    },
}
SMALL_OVERRIDES = " ".join(f"--{name} {value}" for name, value in SMALL["overrides"].items())


def mention_in(text, words, label, **attributes):
    """`words` has "|" for each gap."""
    fragments, end = [], 0
    for part in words.split("|"):
        start = text.index(part, end)
        fragments.append((start, end := start + len(part)))
    return Mention(tuple(fragments), label, attributes)


_NOTES = {
    "No upper or lower limb pain.": [
        ("upper|limb pain", "Condition", {"Assertion": "Negated"}),
        ("lower limb pain", "Condition", {"Assertion": "Negated"}),
    ],
    "She has chest pain and took aspirin.": [
        ("chest pain", "Condition", {}),
        ("aspirin", "Drug", {"Past": True}),
    ],
    "Perhaps fever, so give aspirin.": [
        ("fever", "Condition", {"Assertion": "Possible"}),
        ("aspirin", "Drug", {}),
    ],
    # Two of one extent and label.
    "Acute renal or hepatic failure today.": [
        ("Acute renal|failure", "Condition", {}),
        ("Acute|hepatic failure", "Condition", {"Assertion": "Possible"}),
    ],
}
# Texts whose mentions have gaps and attributes.
NOTES = {
    text: [mention_in(text, words, label, **attributes) for words, label, attributes in spans]
    for text, spans in _NOTES.items()
}


def gold_doc(nlp, text, gold):
    doc = nlp.make_doc(text)
    set_mentions(doc, gold, dropped=())
    return doc


def note_examples(nlp, notes=NOTES):
    return [Example(nlp.make_doc(text), gold_doc(nlp, text, gold)) for text, gold in notes.items()]


def fit_notes(notes=NOTES, model=(), steps=150):
    nlp = spacy.blank("en")
    add_pnrnet(nlp, {"pyramid_depth": 5, **dict(model)})
    nlp.initialize(lambda: note_examples(nlp, notes))
    return fit(nlp, note_examples(nlp, notes), steps)


def facts(found):
    return {(mention.key, *mention.attribute_values) for mention in found}
