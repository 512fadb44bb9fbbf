"""Saved pipelines of every released format open, and still compute the same.

formats/ records a tiny pipeline's files, with shapes in the place of weights, and what it finds.
Never change a record: add one for a new format.
"""

import math
from pathlib import Path

import numpy
import pytest
import safetensors.numpy
import spacy
import srsly

from spacy_pnrnet import mentions
from spacy_pnrnet.lexicon.lexicon import Lexicon
from spacy_pnrnet.lexicon.matching import Term
from spacy_pnrnet.model.shim import FORMAT_VERSION

from ..helpers import TEXTS, make_example, scored

RECORDS = sorted(Path(__file__).with_name("formats").glob("*.json"))


def weights(shapes):
    def values(name, shape):
        steps = numpy.arange(1, math.prod(shape) + 1, dtype="float64")
        return numpy.sin(steps**2 + len(name)).reshape(shape).astype("float32")

    return {name: values(name, shape) for name, shape in shapes.items()}


def rebuild(record, folder):
    spacy.blank("en").to_disk(folder)
    config = spacy.util.load_config(folder / "config.cfg")
    config["nlp"]["pipeline"] = ["pnrnet"]
    config["components"]["pnrnet"] = record["config"]
    config.to_disk(folder / "config.cfg")
    shim = {**record["shim"], "safetensors": safetensors.numpy.save(weights(record["shapes"]))}
    model = {
        "nodes": record["nodes"],
        "attrs": [{k: srsly.msgpack_dumps(v) for k, v in each.items()} for each in record["attrs"]],
        "params": [weights(each) for each in record["params"]],
        "shims": [[srsly.msgpack_dumps(shim)], *([] for _ in record["nodes"][1:])],
    }
    (folder / "pnrnet").mkdir()
    srsly.write_json(folder / "pnrnet/cfg", record["cfg"])
    srsly.write_msgpack(folder / "pnrnet/model", model)
    nlp = spacy.load(folder)
    if "terms" in record:
        nlp.get_pipe("pnrnet").lexicon = lexicon = Lexicon()
        lexicon.add_terms(Term(*term) for term in record["terms"])
        lexicon.add_gold([make_example(nlp, record["gold"]).reference])
    return nlp


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.stem)
def test_a_recorded_pipeline_opens_and_finds_the_same(path, tmp_path):
    record = srsly.read_json(path)
    nlp = rebuild(record, tmp_path)
    if "found" in record:
        expected, actual = {tuple(s): score for *s, score in record["found"]}, scored(nlp(TEXTS[0]))
    else:
        expected = {srsly.json_dumps(m): score for *m, score in record["mentions"]}
        found = mentions(nlp(record["text"]))
        actual = {srsly.json_dumps([m.fragments, m.label, m.attributes]): m.score for m in found}
    assert expected and actual == pytest.approx(expected, rel=0.01)


def test_every_version_has_a_record():
    versions = {srsly.read_json(path)["shim"]["format_version"] for path in RECORDS}
    assert versions == set(range(1, FORMAT_VERSION + 1))
