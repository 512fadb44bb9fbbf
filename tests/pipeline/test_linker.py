import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import spacy
import srsly
from spacy.tokens import DocBin, Span, SpanGroup
from spacy.training import Example
from spacy.training.initialize import init_nlp

from spacy_pnrnet.data.annotations.span_groups import (
    get_coverage,
    mentions,
    set_coverage,
    set_mentions,
)
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.lexicon.matching import Term
from spacy_pnrnet.pipeline.linker import Linker

from ..helpers import NOTES, ROOT, gold_doc, mention_in, write_files

TABLE = "id,name,synonyms\nD1,Nitroglycerin,glyceryl trinitrate\nD2,Aspirin,\nC1,Chest Pain,\n"
TEXT = "Glyceryl trinitrate or aspirins for chest pain, and zzz."
WORDS = {"Glyceryl trinitrate": "Drug", "aspirins": "Drug", "chest pain": "Sign", "zzz": "Sign"}
IDS = ["D1", "D2", "C1", ""]


def ids(doc, key="sc"):
    return [span.kb_id_ for span in doc.spans[key]]


def linked(nlp, text, words, label, kb_id):
    return gold_doc(nlp, text, [replace(mention_in(text, words, label), kb_id=kb_id)])


@pytest.fixture
def table(tmp_path):
    write_files(tmp_path, {"kb.csv": TABLE})
    return tmp_path / "kb.csv"


@pytest.fixture
def nlp(table):
    nlp = spacy.blank("en")
    ruler = nlp.add_pipe("span_ruler", config={"spans_key": "sc", "annotate_ents": True})
    ruler.add_patterns([{"label": v, "pattern": k, "id": "row"} for k, v in WORDS.items()])
    nlp.add_pipe("pnrnet_linker").add_terms(table)
    return nlp


@pytest.fixture
def linker(nlp):
    return nlp.get_pipe("pnrnet_linker")


def test_it_links_another_components_spans_and_their_entities_with_no_gold(nlp):
    doc = nlp(TEXT)
    assert ids(doc) == IDS == [entity.kb_id_ for entity in doc.ents]
    assert [span.id_ for span in doc.spans["sc"]] == ["row"] * 4
    (doc,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    assert [m.kb_name for m in mentions(doc)] == ["Nitroglycerin", "Aspirin", "Chest Pain", None]
    assert [m.kb_score and 0.5 < m.kb_score <= 1 for m in mentions(doc)] == [True] * 3 + [None]
    assert ids(nlp("")) == [] and not nlp.get_pipe("pnrnet_linker")(nlp.make_doc("a")).spans


def test_after_pnrnet_gaps_attributes_and_scores_stay(clinical):
    names = {"R": "acute renal failure", "H": "acute hepatic failure"}
    linker = Linker()
    linker.add_terms(Term("", name, kb_id) for kb_id, name in names.items())
    before = mentions(doc := clinical(list(NOTES)[-1]))
    after = mentions(linker(doc))
    assert [replace(mention, kb_id=None) for mention in after] == before
    assert {m.kb_id: m.text.lower() for m in after} == names


def test_all_else_on_the_group_stays(nlp, linker):
    doc = nlp.make_doc("Take \n aspirin")
    spans = [Span(doc, 1, 3, "Drug"), Span(doc, 1, 1, "Empty")]
    doc.spans["sc"] = SpanGroup(doc, spans=spans, attrs={"scores": [0.25, 0.5], "mine": 1})
    group = linker(doc).spans["sc"]
    assert [(s.start, s.end, s.kb_id_) for s in group] == [(1, 3, "D2"), (1, 1, "")]
    assert group.attrs["mine"] == 1 and list(group.attrs["scores"]) == [0.25, 0.5]
    set_mentions(doc, [mention_in(doc.text, "aspirin", "Drug")], dropped=())
    set_coverage(doc, partial=True)
    assert get_coverage(linker(doc)).partial and ids(doc) == ["D2"]


def test_an_id_that_a_span_came_with_stays_unless_it_is_to_be_overwritten(nlp, linker):
    doc = linked(nlp, "aspirin", "aspirin", "Drug", "D1")
    assert [(m.kb_id, m.kb_name) for m in mentions(linker(doc))] == [("D1", "Nitroglycerin")]
    linker.overwrite = True
    assert ids(linker(doc)) == ["D2"]


def test_a_list_with_none_of_the_taggers_labels_serves_them_all(nlp, linker):
    linker.replace_terms([Term("CHEBI", "aspirin", "CHEBI:1")])
    assert ids(nlp(TEXT)) == ["", "CHEBI:1", "", ""]
    linker.replace_terms([Term("Sign", "aspirin", "A"), Term("Sign", "chest pain", "C")])
    assert ids(nlp(TEXT)) == ["", "", "C", ""]


@pytest.mark.parametrize("keep_gold, expected", [(False, ""), (True, "Z")])
def test_a_new_terminology_takes_the_old_ones_place(nlp, linker, keep_gold, expected):
    linker.learn([linked(nlp, "zzz", "zzz", "Sign", "Z")])
    assert ids(nlp(TEXT)) == [*IDS[:3], "Z"]
    linker.replace_terms([Term("", "aspirin", "new")], keep_gold=keep_gold)
    assert ids(nlp(TEXT)) == ["", "new", "", expected]


def test_gold_with_a_concept_s_other_id_teaches_its_main_id(nlp):
    linker = Linker()
    linker.add_terms([Term("", "aspirin", "D2", alt_ids=["D9"])])
    linker = Linker().from_bytes(linker.to_bytes())
    linker.add_terms([Term("", "codeine", "D3")])
    linker.learn([linked(nlp, "ASA helps", "ASA", "Drug", "D9")])
    assert {name.kb_id for name in linker.kb.gold} == {"D2"}


def test_gold_whose_ids_are_written_otherwise_is_pointed_out(nlp, linker, caplog):
    linker.learn([linked(nlp, "aspirin", "aspirin", "Drug", "MESH:D2")])
    assert "'MESH:D2'" in caplog.text and "'D1'" in caplog.text


def test_the_chosen_threshold_is_saved_and_can_be_overridden(nlp, linker, tmp_path):
    near = linked(nlp, "chest pains", "chest pains", "Sign", "other")
    assert linker.choose_threshold([near], nlp=nlp) == 0.5
    (score,) = (m.kb_score for m in linker.link(near.text, mentions(near)))
    dev = [near, linked(nlp, "aspirin", "aspirin", "Drug", "D2")] * 25
    assert score < linker.choose_threshold(dev, nlp=nlp) <= score + 0.05
    nlp.to_disk(tmp_path / "model")
    loaded = spacy.load(tmp_path / "model")
    assert loaded.get_pipe("pnrnet_linker").threshold == linker.threshold
    assert [(m.kb_id, m.kb_score) for m in mentions(loaded(TEXT))] == [
        (m.kb_id, m.kb_score) for m in mentions(nlp(TEXT))
    ]
    strict = spacy.load(tmp_path / "model", config={"components.pnrnet_linker.threshold": 1.0})
    assert ids(strict(TEXT)) == [""] * 4


def test_bytes_and_pickles_hold_names_and_weights(nlp, linker):
    linker.learn([linked(nlp, "aspirins", "aspirins", "Drug", "D1")] * 3)
    found = mentions(nlp(TEXT))
    for copy in (Linker().from_bytes(linker.to_bytes()), pickle.loads(pickle.dumps(linker))):
        again = copy.link(TEXT, found)
        assert [(m.kb_id, m.kb_score) for m in again] == [(m.kb_id, m.kb_score) for m in found]
    assert found[1].kb_id == "D1"


def test_threads_and_memory_zones(nlp):
    for _ in range(2):
        with nlp.memory_zone():
            assert ids(nlp(TEXT)) == IDS
    assert "D1" not in nlp.vocab.strings
    with ThreadPoolExecutor(4) as pool:
        assert [ids(doc) for doc in pool.map(nlp, [TEXT] * 16)] == [IDS] * 16


def test_spacy_train_initializes_it_from_files_and_gold(nlp, table, tmp_path):
    DocBin(docs=[linked(nlp, "Took NTG.", "NTG", "Drug", "D1")]).to_disk(tmp_path / "a.spacy")
    config = spacy.util.load_config(ROOT / "configs/cnn.cfg")
    config["nlp"]["pipeline"].append("linker")
    config["components"]["linker"] = {"factory": "pnrnet_linker"}
    config["initialize"].setdefault("components", {})["linker"] = {"terms": [str(table)]}
    config["paths"].update(train=str(tmp_path / "a.spacy"), dev=str(tmp_path / "a.spacy"))
    linker = init_nlp(config).get_pipe("linker")
    for word, kb_id in (("NTG", "D1"), ("aspirin", "D2")):
        assert ids(linker(linked(nlp, word, word, "Drug", None))) == [kb_id]


def test_refusals(nlp, linker, tmp_path):
    write_files(tmp_path, {"plain.csv": "term,label\naspirin,Drug\n"})
    newer = srsly.msgpack_dumps({"format": 99})
    for attempt, message in [
        (lambda: linker.add_terms(tmp_path / "plain.csv"), "plain.csv: it has no ids"),
        (lambda: linker.replace_terms([Term("Drug", "aspirin")]), "has an id"),
        (lambda: Linker()(nlp(TEXT)), "nothing to link to"),
        (lambda: Linker().initialize(lambda: [Example(*[nlp("a")] * 2)]), "nothing to link to"),
        (lambda: Linker(threshold=30), "from 0 to 1"),
        (lambda: Linker().choose_threshold([], nlp=nlp), "has this linker"),
        (lambda: linker.from_bytes(newer), "format 99"),
        (lambda: linker.from_bytes(linker.to_bytes()[:-50]), "cut short"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    assert ids(nlp(TEXT)) == IDS


def test_learning_from_gold_when_two_lists_name_one_id_differently(english):
    linker = spacy.blank("en").add_pipe("pnrnet_linker")
    linker.add_terms([Term("Drug", "aspirin", "D1", "aspirin"), Term("", "ASA", "D1", "ASA")])
    linker.learn([linked(english, "Give ASA now.", "ASA", "Drug", "D1")])
    doc = gold_doc(english, "ASA", [mention_in("ASA", "ASA", "Drug")])
    assert [(m.kb_id, m.kb_name) for m in mentions(linker(doc))] == [("D1", "aspirin")]
