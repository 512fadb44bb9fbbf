"""What spans carry beside their offsets, or in place of them."""

import json

import pytest
from spacy.tokens import Span

from spacy_pnrnet import InputError

TEXT = "Omar denies fever and takes insulin."
FEVER, INSULIN = {"start": 12, "end": 17}, {"start": 28, "end": 35}
GOLD = [("fever", "SIGN"), ("insulin", "DRUG")]


def line(*spans, text=TEXT, **fields):
    return {"text": text, "entities": list(spans), **fields}


@pytest.mark.parametrize("key", ["value", "name", "span_text", "entity"])
def test_wrong_offsets_are_refused_under_any_key_for_the_words(load, key):
    right, wrong = (line(place | {key: "fever", "type": "SIGN"}) for place in (FEVER, INSULIN))
    assert not load([right]).changes
    with pytest.raises(InputError, match=r"line 2: .* should cover 'fever', and covers 'insulin'"):
        load([right, wrong])


def test_a_normal_form_is_not_taken_for_the_words(load):
    loaded = load([line(FEVER | {"entity": "SIGN", "value": "pyrexia"})])
    assert loaded.gold == GOLD[:1] and '"value"' in min(loaded.changes)


def test_entity_may_be_the_words(load):
    typed = line(FEVER | {"entity": "fever", "types": ["SIGN", "TERM"]})
    assert load([typed]).gold == [("fever", "SIGN"), ("fever", "TERM")]
    unusual = line(FEVER | {"entity": "fever", "sort": "SIGN"})
    assert load([unusual], fields="label=sort").gold == GOLD[:1]
    coincidence = [line(FEVER | {"entity": "fever"}), line(INSULIN | {"entity": "DRUG"})]
    assert load(coincidence).gold == [("fever", "fever"), GOLD[1]]


@pytest.mark.parametrize(
    "entities",
    [
        [{"text": "sea salt", "label": "FOOD"}, {"text": "kelp", "label": "FOOD"}],
        [{"entity": "sea salt", "type": "FOOD"}, {"entity": "kelp", "type": "FOOD"}],
        [["sea salt", "FOOD"], ["kelp", "FOOD"]],
        {"FOOD": ["sea salt", "kelp"], "DRUG": []},
    ],
)
def test_strings_mark_every_whole_word_occurrence(load, entities):
    loaded = load(
        [{"text": "😀 sea salt, undersea salt, sea\nsalt, sea salts", "entities": entities}]
    )
    assert [span.fragments for span in loaded.spans] == [((2, 10),), ((27, 35),)]
    assert loaded.changes == {"dropped: its string is not in the text": 1}


def test_strings_are_found_in_a_script_without_spaces(load):
    assert load([{"text": "他在北京工作", "entities": {"GPE": ["北京"]}}]).gold == [("北京", "GPE")]


def test_one_span_that_lacks_its_offsets_is_still_a_fault(load):
    with pytest.raises(InputError, match="a span needs whole numbers"):
        load([line(FEVER | {"label": "SIGN"}, {"text": "insulin", "label": "DRUG"})])


def test_other_keys_are_attributes_or_are_counted(load):
    keys = {"label": "SIGN", "past": True, "rare": False, "Assertion": "absent", "ward": "B"}
    loaded = load([line(FEVER | keys | {"id": 4, "confidence": 0.5})])
    assert loaded.spans[0].attributes == {"past": True, "Assertion": "absent"}
    assert loaded.spans[0].kb_id is None and '"confidence", "ward"' in min(loaded.changes)
    chosen = load([line(FEVER | keys)], attributes=["ward"])
    assert chosen.spans[0].attributes["ward"] == "B" and not chosen.changes


@pytest.mark.parametrize(
    ("keys", "field", "kb_id"),
    [
        ({"kb_id": "R50"}, None, "R50"),
        ({"CUI": ["C1", "C2"]}, None, "C1|C2"),
        ({"identifier": "-1"}, None, None),
        ({"icd": "R50", "cui": "C1"}, "icd", "R50"),
        ({"attributes": {"icd": "R50"}}, "icd", "R50"),
        ({"id": 386661006}, "id", "386661006"),
    ],
)
def test_identifiers(load, keys, field, kb_id):
    (span,) = load([line(FEVER | {"label": "SIGN"} | keys)], id_field=field).spans
    assert (span.kb_id, span.attributes) == (kb_id, {})


def test_an_id_field_that_no_span_has_is_named(load):
    assert '"icd"' in load([line(FEVER | {"label": "SIGN"})], id_field="icd")[0].notes[0]


def test_identifiers_survive_repeats_and_annotators(load):
    plain, first, second = (FEVER | {"label": "SIGN", "kb_id": each} for each in (None, "A", "B"))
    repeated = load([line(plain, first, second)])
    assert [span.kb_id for span in repeated.spans] == ["A"]
    assert repeated.changes["dropped: a mention's second identifier"] == 1
    lines = [line(span, annotator=n) for n, span in enumerate([plain, first, second, second])]
    for choice, kb_id in (("majority", "B"), ("1", "A"), ("0", None)):
        merged = load(lines, annotators=choice)
        assert [span.kb_id for span in merged.spans] == [kb_id]
        assert merged.changes["chosen: annotators disagree on an identifier"] == 1


def test_a_docs_ids_and_extensions(load, english):
    doc = english(TEXT)
    doc.ents = [Span(doc, 2, 3, "SIGN", kb_id="R50"), Span(doc, 5, 6, "DRUG", span_id="A10")]
    doc.user_data["._.", "negex", 12, 17] = True
    fever, insulin = load([doc], id_field="id").spans
    assert (fever.kb_id, fever.attributes, insulin.kb_id) == ("R50", {"negex": True}, "A10")


@pytest.mark.parametrize("indent", [None, 1])
def test_medcat(load, indent):
    good = {"user": "u", "cui": "C1", "validated": True, "correct": True, "deleted": False}
    tasks = {"Presence": {"name": "Presence", "value": "No", "acc": 1.0}}
    spans = [
        good | FEVER | {"value": "fever", "meta_anns": tasks},
        good | INSULIN | {"cui": "C2", "correct": False, "alternative": True},
        *(
            good | {"start": 0, "end": 4} | verdict
            for verdict in ({"deleted": True}, {"killed": True}, {"validated": False})
        ),
    ]
    export = {"projects": [{"documents": [{"text": TEXT, "annotations": spans}]}]}
    loaded = load(json.dumps(export, indent=indent), "a.json")
    assert loaded.gold == [("fever", "CONCEPT"), ("insulin", "CONCEPT")]
    assert [(s.kb_id, s.attributes) for s in loaded.spans] == [
        ("C1", {"Presence": "No"}),
        ("C2", {}),
    ]
    assert loaded.changes.total() == 3


def test_mae_and_i2b2(load):
    tags = (
        '<SIGN id="S0" start="12" end="17" text="fever" polarity="NEG" comment=""/>'
        '<DRUG id="D0" spans="0~4,28~35" text="Omar ... insulin" cui="C2"/>'
        '<TLINK id="L0" fromID="S0" toID="D0"/><SMOKER id="K0" spans="-1~-1"/>'
    )
    loaded = load(f"<Task><TEXT><![CDATA[{TEXT}]]></TEXT><TAGS>{tags}</TAGS></Task>", "a.xml")
    assert loaded.gold == [GOLD[0], ("Omar insulin", "DRUG")]
    assert [(s.kb_id, s.attributes) for s in loaded.spans] == [
        (None, {"polarity": "NEG"}),
        ("C2", {}),
    ]
    assert loaded.changes == {"left out: a relation, or a tag of the whole text": 2}


@pytest.mark.parametrize(
    "wrap",
    [lambda d: {"documents": [d]}, lambda d: [{"documents": [d]}], lambda d: {"PubTator3": [d]}],
)
def test_bioc_without_its_empty_keys(load, wrap):
    infons = {"type": "SIGN", "identifier": "MESH:D5", "negation": "True", "annotator": "x"}
    annotation = {"infons": infons, "locations": [{"offset": 12, "length": 5}]}
    document = {"passages": [{"offset": 0, "text": TEXT, "annotations": [annotation]}]}
    loaded = load(json.dumps(wrap(document)), "a.json")
    assert loaded.gold == GOLD[:1] and '"annotator"' in min(loaded.changes)
    assert (loaded.spans[0].kb_id, loaded.spans[0].attributes) == ("MESH:D5", {"negation": True})


def test_pubtator_with_a_repeated_id_and_trailing_spaces(load):
    lines = [
        *(f"3|t|{TEXT}", "3|a|", "3\t12\t17\tfever\tSIGN\t-1 ", " "),
        *("3|t|insulin ", "3|a|fever", "3\t0\t7\tinsulin\tDRUG\tD1|D2  ", "3\t9\t14\tfever\tSIGN "),
    ]
    loaded = load("\n".join(lines), "a.txt")
    assert len(loaded) == 2 and loaded.gold == [*GOLD, GOLD[0]]
    assert [span.kb_id for span in loaded.spans] == [None, "D1|D2", None]


def test_a_tables_record_may_hold_several_texts_and_its_columns_may_be_a_mentions(load):
    rows = [
        "record,text,start,end,label,cui,past,ward",
        f"1,{TEXT},12,17,SIGN,C1,,B",
        "1,,28,35,DRUG,,TRUE,B",
        "1,No rash.,3,7,SIGN,C3,,B",
    ]
    loaded = load("\n".join(rows), "a.csv")
    assert loaded.gold == [*GOLD, ("rash", "SIGN")] and loaded[0].fields["ward"] == "B"
    assert [(s.kb_id, s.attributes) for s in loaded.spans] == [
        ("C1", {}),
        (None, {"past": True}),
        ("C3", {}),
    ]


def test_a_space_after_each_comma_is_no_part_of_the_text(load):
    assert load(f"id, text, start, end, label\n1, {TEXT}, 12, 17, SIGN", "a.csv").gold == GOLD[:1]


def test_comments_below_a_header_and_inside_a_sentence(load):
    rows = [
        "TOKEN\tNE",
        "# id = 1",
        "# a remark",
        "#\tO",
        "Rio\tB-loc",
        "# page = 2",
        "Verde\tI-loc",
    ]
    loaded = load("\n".join(rows), "a.tsv")
    assert (loaded[0].text, loaded.gold) == ("# Rio Verde", [("Rio Verde", "loc")])
