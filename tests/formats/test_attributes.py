"""Attributes and fragments, from each tool and back."""

from dataclasses import replace

import pytest
import spacy
import srsly

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.span_groups import get_coverage

from ..helpers import NOTES, facts, gold_doc, report
from .predicting import predict
from .records import load

SUFFIXES = {"jsonl": ".jsonl", "csv": ".csv", "spacy": ".spacy", "label-studio": ".json"}


def read_back(path):
    return {r.text: facts(r.annotations) for r in load(path, predictions="gold")}


EXPECTED = {text: facts(gold) for text, gold in NOTES.items()}


def attributes(example):
    return [dict(mention.attributes) for mention in pnr.mentions(example.reference)]


@pytest.mark.parametrize("form", [*SUFFIXES, "brat", "inception"])
def test_gold_and_predictions_keep_what_the_format_holds(
    form, clinical, clinical_path, spacy_cli, tmp_path
):
    gold, tagged = (tmp_path / f"{name}{SUFFIXES.get(form, '')}" for name in ("gold", "tagged"))
    lost = pnr.write([gold_doc(clinical, *note) for note in NOTES.items()], gold, form)
    assert not lost and read_back(gold) == EXPECTED

    srsly.write_jsonl(texts := tmp_path / "texts.jsonl", [{"text": text} for text in NOTES])
    predict(spacy_cli, clinical_path, texts, tagged, "--output-format", form)
    if form == "label-studio":
        tasks = [
            {"data": t["data"], "annotations": t["predictions"]} for t in srsly.read_json(tagged)
        ]
        srsly.write_json(tagged, tasks)
        assert '<Label value="«Assertion=Negated»"' in tagged.with_suffix(".xml").read_text("utf-8")
    assert read_back(tagged) == EXPECTED


def test_parquet_holds_both(clinical_path, spacy_cli, tmp_path):
    arrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    parquet.write_table(arrow.table({"text": list(NOTES)}), tmp_path / "in.parquet")
    predict(spacy_cli, clinical_path, tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert read_back(tmp_path / "out.parquet") == EXPECTED


def test_label_studio_choices_join_their_region_in_any_order(convert):
    def result(region, control, **value):
        place = {"start": 3, "end": 8} if region == "a" else {"start": 12, "end": 17}
        return {"id": region, "from_name": control, "to_name": "text", "value": place | value}

    results = [
        result("a", "status", choices=["Past", "Negated"]),
        result("b", "label", labels=["Condition"]),
        result("a", "label", labels=["Condition"]),
        result("b", "remark", text=["Ask her."]),
        {"from_name": "quality", "to_name": "text", "value": {"choices": ["Good"]}},
    ]
    task = {"data": {"text": "No fever or cough."}, "annotations": [{"result": results}]}
    printed, (example,) = convert(srsly.json_dumps([task]), name="export.json")
    assert attributes(example) == [{"status": "Negated+Past"}, {}]
    assert "1 left out: a note\n" in printed and "1 left out: a note or a choice" in printed


def test_webanno_features_of_the_labels_layer_are_attributes(convert):
    rows = [
        "#FORMAT=WebAnno TSV 3.3",
        "#T_SP=webanno.custom.Finding|certainty|label|negated",
        "",
        "#Text=No chest pain",
        "1-1\t0-2\tNo\t_\t_\t_\t",
        "1-2\t3-8\tchest\tlow[1]|*[2]\tCondition[1]|Part[2]\ttrue[1]|false[2]\t",
        "1-3\t9-13\tpain\tlow[1]\tCondition[1]\ttrue[1]\t",
    ]
    _, (example,) = convert("\n".join(rows), name="notes.tsv")
    assert attributes(example) == [{"certainty": "low", "negated": True}, {}]


def test_brat_modifiers_and_a_repeated_mentions_attributes_are_kept(convert, tmp_path):
    lines = ["T1\tA 3 8\tfever", "T2\tA 3 8\tfever", "M1\tNegation T1", "A1\tTime T2 Past"]
    lines += ["A2\tGrade T1 Low", "A3\tGrade T2 High", "A4\tFamily T1 false"]
    _, (example,) = convert({"a.txt": "No fever.", "a.ann": "\n".join(lines)})
    assert attributes(example) == [{"Negation": True, "Time": "Past", "Grade": "Low"}]
    assert "dropped: an attribute's second value" in report(tmp_path)


def rows(count, first=0, **values):
    span = {"start": 0, "end": 5, "label": "A"}
    each = ({name: v.format(n) for name, v in values.items()} for n in range(count))
    notes = (
        {"text": f"Fever {first + n}", "spans": [span | {"attributes": a}]}
        for n, a in enumerate(each)
    )
    return "\n".join(map(srsly.json_dumps, notes))


def test_identifiers_are_counted_as_not_learned_by_convert_and_check(convert, spacy_cli, tmp_path):
    printed, _ = convert(rows(6, concept="C00{}", Assertion="Negated"))
    assert "6 not learned: concept" in printed and "Assertion" not in printed
    checked = " ".join(spacy_cli("pnrnet", "check", tmp_path / "out/gold.spacy").split())
    assert "Assertion=Negated 6" in checked and "concept, not learned 6" in checked


def test_a_source_may_be_annotated_only_for_its_own_attributes(convert):
    files = {"a.jsonl": rows(12, Time="Past", Sure="No"), "b.jsonl": rows(12, 20, Time="Past")}
    assert "Sure 0" in convert(files, fails=True)[0]
    printed, examples = convert(files | {"c.jsonl": rows(2, 40)}, "--coverage", "own")
    covered = [get_coverage(examples[i].reference).attributes for i in (0, 12, 24)]
    assert (
        covered == [None, {"Time"}, set()] and "c.jsonl is not annotated for Sure, Time" in printed
    )


@pytest.mark.parametrize(
    ("choice", "kept"),
    [("union", {"Time": "Past"}), ("majority", {}), ("ana", {"Time": "Past"}), ("bo", {})],
)
def test_annotators_who_differ_on_an_attribute_disagree(convert, choice, kept):
    files = {}
    for name, more in (("ana", "\nA1\tTime T1 Past"), ("bo", ""), ("cy", "")):
        files |= {f"{name}/a.txt": "No fever.", f"{name}/a.ann": f"T1\tA 3 8\tfever{more}"}
    assert "annotators disagree" in convert(files, fails=True)[0]
    assert attributes(convert(files, "--annotators", choice)[1][0]) == [kept]


def test_an_inner_edge_inside_a_token_chooses_the_fine_tokenizer(convert):
    span = {"start": 0, "end": 21, "label": "A", "fragments": [[0, 6], [17, 21]]}
    printed, _ = convert(srsly.json_dumps({"text": "factor(s) or RNA type", "spans": [span]}))
    assert "fine tokenizer" in printed and "inside a token" not in printed


def test_coverage_of_attributes_survives_jsonl(tmp_path):
    text, gold = next(iter(NOTES.items()))
    doc = gold_doc(spacy.blank("en"), text, [replace(m, attributes={}) for m in gold])
    pnr.set_coverage(doc, attributes=["Past"])
    pnr.write([doc], tmp_path / "gold.jsonl")
    assert get_coverage(pnr.read(tmp_path / "gold.jsonl")[0]).attributes == {"Past"}
