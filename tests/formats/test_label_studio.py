"""What Label Studio's controls put on a span, and the config that we give it."""

import json
from xml.etree import ElementTree

import pytest

from spacy_pnrnet import InputError, Mention
from spacy_pnrnet.data.formats import reading
from spacy_pnrnet.data.records.options import Options

from .records import changes, found, load, load_files, write

TEXT = "No upper or lower limb pain."


def region(words, control="label", name=None, text=TEXT, to="text", **value):
    place = {"start": text.index(words), "end": text.index(words) + len(words)}
    return {"id": name or words, "from_name": control, "to_name": to, "value": place | value}


def relation(source, target, *labels):
    return {"type": "relation", "from_id": source, "to_id": target, "labels": labels}


@pytest.fixture
def read(tmp_path):
    def run(*results, data=None, **options):
        task = {"data": data or {"text": TEXT}, "annotations": [{"result": results}]}
        return load_files(tmp_path, {"a.json": json.dumps([task])}, **options)

    return run


def test_a_taxonomy_is_the_label_or_else_an_attribute(read):
    paths = region("pain", "kind", taxonomy=[["Finding", "Ache"]])
    (alone,) = read(paths, region("limb", "kind", taxonomy=[["Site"]]))
    assert found(alone) == [("limb", "Site"), ("pain", "Finding/Ache")]
    (beside,) = read(paths, region("pain", labels=["Condition"]))
    assert beside.annotations[0].attributes == {"kind": "Finding/Ache"}
    second = region("pain", "grade", taxonomy=[["Mild"]])
    with pytest.raises(InputError, match="--layer to choose the label: grade, kind"):
        read(paths, second)
    assert found(read(paths, second, layer="grade")[0]) == [("pain", "Mild")]


TWO = {"asked": "Is it the knee?", "told": TEXT}


def two_texts(*tags):
    return (
        region("knee", "first", text=TWO["asked"], to=tags[0], labels=["Site"]),
        region("upper", "second", to=tags[1], labels=["Side"]),
    )


def test_each_of_a_tasks_texts_has_its_own_spans(read):
    records = read(*two_texts("asked", "told"), data=TWO)
    assert list(map(found, records)) == [[("knee", "Site")], [("upper", "Side")]]
    (told,) = read(*two_texts("asked", "told"), data=TWO, text_field="told")
    assert found(told) == [("upper", "Side")]
    assert changes(told) == ["left out: a span in another text"]


def test_texts_whose_tags_have_other_names_are_asked_about(read):
    with pytest.raises(InputError, match="--layer with those of first, second"):
        read(*two_texts("a", "b"), data=TWO, text_field="told")
    (told,) = read(*two_texts("a", "b"), data=TWO, text_field="told", layer="second")
    assert found(told) == [("upper", "Side")]


def test_a_tag_that_is_named_after_another_key(read):
    result = region("pain", labels=["Condition"])
    result["value"]["text"] = "pain"
    (record,) = read(result, data={"text": "A title", "body": TEXT}, text_field="body")
    assert found(record) == [("pain", "Condition")]


def test_choices_in_a_flat_export_are_counted(tmp_path):
    spans = [region("pain", labels=["Condition"])["value"]]
    row = {"text": TEXT, "tags": ["x"], "label": spans, "time": "Past", "sure": ["No", "Yes"]}
    (record,) = load_files(tmp_path, {"a.json": json.dumps([row | {"annotator": 1}])})
    assert ["the full JSON keeps it" in change for change in changes(record)] == [True] * 3


def test_ids_are_read_from_the_control_that_is_named_and_other_notes_are_counted(read):
    label = region("pain", labels=["Condition"]) | {"meta": {"text": ["M:3"]}}
    notes = [region("pain", name) for name in ("kb_id", "cui")]
    notes[0]["value"]["text"], notes[1]["value"]["text"] = ["M:1"], ["M:2"]
    for field, kb_id in ((None, "M:1"), ("cui", "M:2"), ("meta", "M:3")):
        (record,) = read(label, *notes, id_field=field)
        assert [(span.kb_id, span.attributes) for span in record.annotations] == [(kb_id, {})]
        assert changes(record) == ["left out: a note"] * 2


def test_people_draw_gaps_in_either_direction_and_may_share_a_region(read):
    (record,) = read(
        region("limb pain", labels=["+part"]),
        region("upper", labels=["Condition", "«Assertion=Negated»"]),
        region("No", labels=["Cue"]),
        region("or", labels=["Cue"]),
        relation("limb pain", "upper"),
        relation("No", "limb pain"),
        relation("No", "upper", "negates"),
        relation("or", "gone", "same-mention"),
    )
    assert found(record) == [
        ("No limb pain", "Cue"),
        ("or", "Cue"),
        ("upper limb pain", "Condition"),
    ]
    assert record.annotations[0].attributes == {"Assertion": "Negated"}
    assert changes(record) == ["left out: a relation"] * 2


def test_parts_must_agree_and_be_joined(read):
    upper, link = region("upper", labels=["A"]), relation("upper", "pain", "same-mention")
    assert found(read(upper, region("pain", labels=["A"]), link)[0]) == [("upper pain", "A")]
    with pytest.raises(InputError, match=r"record 1: .* the labels 'A' and 'B'"):
        read(upper, region("pain", labels=["B"]), link)
    with pytest.raises(InputError, match=r"no relation joins .* not JSON-MIN"):
        read(upper, region("pain", labels=["+part"]))


def test_a_web_of_relations_is_refused(read):
    text = "".join(map(chr, range(0x4E00, 0x4E28)))
    regions = (region(word, text=text, labels=["A"]) for word in text)
    links = (relation(a, b, "same-mention") for a in text for b in text if a < b)
    with pytest.raises(InputError, match="branch too often"):
        read(*regions, *links, data={"text": text})


def test_only_an_annotation_that_took_time_is_reviewed(tmp_path):
    scored = [Mention.at(3, 8, "A", score=0.5)]
    path, _ = write(tmp_path, "label-studio", TEXT, scored, is_predicted=True, model_version="a-2")
    (task,) = json.loads(path.read_bytes())
    assert task["predictions"][0]["model_version"] == "a-2" and load(path)[0].annotations is None
    for seconds in (3.5, None):
        done = {"result": task["predictions"][0]["result"], "completed_by": 1, "lead_time": seconds}
        path.write_text(json.dumps([task | {"annotations": [done]}]))
        (record,) = reading.read([path], Options())
        assert (record.is_reviewed, record.annotations[0].score) == (bool(seconds), 0.5)


def test_attributes_show_on_the_text_and_any_label_gives_a_sound_config(tmp_path):
    spans = [Mention.at(3, 8, "a\x01$b", attributes={"Past": True, "Sure": "<no>"})]
    path, lost = write(tmp_path, "label-studio", TEXT, spans)
    config = ElementTree.parse(path.with_suffix(".xml"))
    labels = [label.get("value") for label in config.iter("Label")]
    assert labels == ["a__b", "+part", "«Past»", "«Sure=<no>»"]
    assert config.find("Text").get("showLabels") == "true"
    assert config.find("Labels").get("choice") == "multiple"
    assert lost == {"labels as they are spelled": 1}
    assert load(path)[0].annotations[0].attributes == spans[0].attributes
