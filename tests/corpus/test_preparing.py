"""What is asked about, and what the answers do: coverage, labels' case, and attributes."""

from dataclasses import replace
from pathlib import Path

import pytest
import spacy

from spacy_pnrnet.data.annotations.attributes import AttributeUse
from spacy_pnrnet.data.annotations.span_groups import get_coverage, mentions
from spacy_pnrnet.data.corpus.docs import make_doc
from spacy_pnrnet.data.corpus.loading import load_data
from spacy_pnrnet.data.corpus.preparing import settle_gold
from spacy_pnrnet.data.corpus.repair.source_coverage import name_sources
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.data.records.record import Annotation, Record
from spacy_pnrnet.errors import InputError

from ..helpers import add_pnrnet

NLP = spacy.blank("xx")


def source(name, *documents):
    """Each document is a list of labels, or of attributes for the label X."""

    def span(place, given):
        label, attributes = (given, {}) if isinstance(given, str) else ("X", given)
        return Annotation.at(2 * place, 2 * place + 1, label, attributes=attributes)

    golds = ([span(*pair) for pair in enumerate(document)] for document in documents)
    return [Record(path=Path(name), text="a b c d", annotations=gold) for gold in golds]


def settle(records, **options):
    return settle_gold({"": name_sources(records)}, Options.of(**options))[""]


def converted(records):
    return [make_doc(record, NLP, Options())[0] for record in records]


PEOPLE = source("people.jsonl", *[["PER", "ORG"]] * 30)
FIRMS = source("firms.jsonl", *[["ORG"]] * 30)
STRAY = source("firms.jsonl", ["ORG", "PER"])
ELEVEN = [replace(r, path=Path(f"{n}.jsonl")) for n in range(11) for r in FIRMS + STRAY]
HARD_NEGATIVES = source("negatives.jsonl", ["ORG"], *[[]] * 30)


@pytest.mark.parametrize("others", [FIRMS, FIRMS + STRAY, ELEVEN, HARD_NEGATIVES])
def test_sources_that_differ_are_asked_about_once(others):
    with pytest.raises(InputError, match=r"(?s)people.jsonl, 30 documents: PER 30.*--coverage own"):
        settle(PEOPLE + others)
    for answer, covered in (("own", {"ORG"}), ("all", None)):
        settled = settle(PEOPLE + others, coverage=answer)
        again = settle(load_data(converted([*settled[:30], *settled[-30:]]), Options()))
        for records in (settled, again):
            assert [records[i].coverage.labels for i in (0, -2)] == [None, covered]


def test_sources_that_are_small_alike_or_empty_are_not_asked_about():
    alike = source("more.jsonl", *[["PER", "ORG"], ["ORG"]] * 15)
    records = PEOPLE + alike + FIRMS[:4] + source("empty.jsonl", *[[]] * 30)
    assert {record.coverage.labels for record in settle(records)} == {None}


def test_labels_that_differ_in_case_are_asked_about_once():
    records = source("a.jsonl", ["Drug", "Drug"], ["DRUG"])
    with pytest.raises(InputError, match=r"Drug \(2\) and DRUG \(1\).*--labels DRUG=Drug to"):
        settle(records)
    assert settle(records, labels="DRUG=Drug")[1].annotations[0].label == "Drug"
    apart = settle(records, labels="Drug=Drug,DRUG=DRUG")
    assert settle(load_data(converted(apart), Options()))[1].annotations[0].label == "DRUG"


def use_of(name, *documents):
    golds = source("a", *([{name: value} for value in values] for values in documents))
    return AttributeUse.of((record.annotations, None) for record in golds)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("patient", ["Ana", "Bo"], "named like"),
        ("PatientID", ["a", "b"], "named like"),
        ("AnnotatorNotes", ["ask", "done"], "named like"),
        ("who", ["Ana Ruiz", "LIND, BO"], "names"),
        ("ref", ["A-4471", "B-12"], "numbers"),
        ("seen", ["3/4/21", "never"], "numbers"),
        ("why", ["she told us of it last week", "no"], "free text"),
        ("Assertion", ["Present", "Not Present"], None),
        ("Grade", ["1", "2"], None),
        ("Experiencer", ["Patient", "Family_member"], None),
        ("valid", ["yes", "no"], None),
        ("patient", [True, False], None),
    ],
)
def test_which_repeating_values_are_classes(name, values, reason):
    found = use_of(name, *[values] * 10).why_unlearned(name)
    assert reason in found if reason else found is None


def test_a_value_for_each_document_is_no_class():
    assert not use_of("who", *([name] * 3 for name in ["Ana", "Bo", "Cy"] * 2)).classes()
    assert use_of("who", *[["Self"] * 3] * 20, ["Self", "Family", "Family"]).classes()


WARDS = source("a", *([{"ward": ward, "Past": True}] * 3 for ward in ["Elm", "Oak", "Ash"] * 2))


@pytest.mark.parametrize(
    ("chosen", "kept", "saved"),
    [
        (None, {"ward", "Past"}, {"Past": [True]}),
        ("ward", {"ward"}, {"ward": ["Elm"]}),
        ("none", set(), {}),
    ],
)
def test_the_choice_of_attributes_reaches_the_pipeline(chosen, kept, saved):
    # One document alone shows nothing against the ward, so the verdict must travel with it.
    (doc,) = converted(settle(WARDS, attributes=chosen)[:1])
    assert set(mentions(doc)[0].attributes) == kept and get_coverage(doc).learned == set(saved)
    nlp = spacy.blank("xx")
    add_pnrnet(nlp)
    nlp.get_pipe("pnrnet").add_labels_from(lambda: [spacy.training.Example(NLP(doc.text), doc)])
    assert nlp.get_pipe("pnrnet").attributes == saved


def test_a_choice_that_cannot_be_met():
    with pytest.raises(InputError, match=r"no 'Ward'\. It has Past, ward"):
        settle(WARDS, attributes="Ward")
    with pytest.raises(InputError, match="code has 51 values"):
        settle(source("a", *([{"code": f"c{n}"}] for n in range(51))), attributes="code")
