"""Exports of annotation tools, written from their descriptions."""

import io
import json
import sys
import zipfile

import pytest
import spacy
from spacy.tokens import DocBin, Span

import spacy_pnrnet as pnr

from ..helpers import gold, report, write_files
from .predicting import predict

TEXT = "🚀 Bank of China"
NESTED = [("Bank of China", "ORG"), ("China", "GPE")]
CODEPOINTS = [(2, 15, "ORG"), (10, 15, "GPE")]
UTF16 = [(3, 16, "ORG"), (11, 16, "GPE")]


def jsonl(*records):
    return "\n".join(map(json.dumps, records))


def objects(spans, keys=("start", "end", "label"), **more):
    return [dict(zip(keys, span, strict=True), **more) for span in spans]


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def prodigy(spans, answer="accept", text=TEXT, **more):
    return {"text": text, "spans": objects(spans), "answer": answer, "_input_hash": 1, **more}


def test_prodigy_gold_is_what_was_accepted(convert, tmp_path):
    content = jsonl(
        prodigy(CODEPOINTS[:1], _view_id="spans_manual", _session_id="2024-01-02_10-00-00"),
        prodigy(CODEPOINTS[1:], _view_id="spans_manual", _session_id="2024-01-03_10-00-00"),
        prodigy([(2, 6, "PER")], "reject"),
        prodigy([(2, 6, "PER")], "ignore"),
        prodigy([(2, 6, "PER"), (7, 9, "PER")], "reject", _view_id="ner"),
        {"text": "Nothing", "answer": "accept"},
    )
    _, examples = convert(content)
    assert list(map(gold, examples)) == [NESTED, []]
    assert [change.split(":")[0] for change in report(tmp_path)] == ["merged", *["skipped"] * 3]


def test_prodigys_tokens_show_what_its_offsets_count(convert):
    record = prodigy([(3, 4, "X")], text="🚀 ab")
    record["spans"][0].update(token_start=1, token_end=1)
    record["tokens"] = objects([(0, 2, "🚀"), (3, 4, "a"), (4, 5, "b")], ("start", "end", "text"))
    assert gold(convert(jsonl(record), "--misaligned", "split")[1][0]) == [("a", "X")]


OFFSET_KEYS = ("start_offset", "end_offset", "label")


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "annotations": objects(UTF16, OFFSET_KEYS, user=1)},
        {"text": TEXT, "labels": UTF16, "meta": {}},
        {"data": TEXT, "label": UTF16},
        {"text": TEXT, "label": UTF16, "Comments": []},
        {"text": TEXT, "entities": objects(UTF16, OFFSET_KEYS, id=1), "relations": []},
        {"text": TEXT, "entities": UTF16, "cats": ["news"]},
    ],
)
def test_each_doccano_shape(convert, record):
    printed, (example,) = convert(zipped({"all.jsonl": jsonl(record)}), name="export.zip")
    assert gold(example) == NESTED and "2 moved: its offsets counted utf16" in printed


def test_a_doccano_user_says_nothing_of_a_text_that_they_never_touched(convert):
    files = {
        "ana.jsonl": jsonl({"text": TEXT, "label": UTF16}, {"text": "Lima", "label": []}),
        "bo.jsonl": jsonl({"text": TEXT, "label": []}, {"text": "Lima", "label": [[0, 4, "GPE"]]}),
    }
    assert list(map(gold, convert(files)[1])) == [NESTED, [("Lima", "GPE")]]
    printed, _ = convert(files["ana.jsonl"], "--empty", "unannotated")
    assert "1 documents are unannotated" in printed


def studio(spans, user=1, texts=("Bank of China", "China"), **more):
    values = [
        {"start": start, "end": end, "labels": [label], **({"text": text} if text else {})}
        for (start, end, label), text in zip(spans, texts, strict=False)
    ]
    results = [{"type": "labels", "from_name": "ner", "to_name": "t", "value": v} for v in values]
    choice = {"type": "choices", "value": {"choices": ["news"]}}
    return {"result": [*results, choice], "completed_by": user, **more}


def task(*annotations, key="annotations", data=None):
    return {"id": 1, "data": data or {"body": TEXT}, key: list(annotations)}


@pytest.mark.parametrize(
    "content",
    [
        task(studio(CODEPOINTS)),
        task(studio(UTF16), key="completions"),
        task(studio(UTF16), studio([(3, 7, "PER")], 2, was_cancelled=True)),
        task(studio(UTF16, texts=("Bank  of China", "Chin"))),
        {**task(studio(UTF16)), "predictions": [studio([(3, 7, "PER")])]},
        {"text": TEXT, "annotator": 1, "ner": [r["value"] for r in studio(UTF16)["result"][:2]]},
    ],
)
def test_label_studio(convert, content):
    _, (example,) = convert(json.dumps([content], indent=2), name="export.json")
    assert gold(example) == NESTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (task(studio(UTF16), data={"a": TEXT, "b": "x"}), "pass --text-field"),
        (task(studio(UTF16), data={"text": "/data/upload/1.txt"}), "the address of the text"),
        (task(studio(UTF16, texts=("Lima", "Peru"))), "should cover 'Lima'"),
        (task({"result": [{"value": {"start": "/p[1]", "hypertextlabels": ["X"]}}]}), "HTML"),
        (task({"result": 3}), "must be a list"),
    ],
)
def test_label_studio_refusals(convert, content, message):
    printed, _ = convert(json.dumps([content]), name="export.json", fails=True)
    assert "export.json, record 1: " in printed and message in printed


def test_a_shift_that_still_falls_on_token_edges_is_never_guessed(convert):
    content = json.dumps([task(studio([(5, 6, "X")], texts=[None]), data={"text": "🚀🚀 a b c"})])
    assert "Pass --offsets" in convert(content, fails=True)[0]
    for unit, word in (("utf16", "a"), ("codepoints", "b")):
        assert gold(convert(content, "--offsets", unit)[1][0]) == [(word, "X")]


VOTES = {"ana": CODEPOINTS, "bo": CODEPOINTS[:1], "cy": [CODEPOINTS[0], (2, 6, "PER")]}
THREE = jsonl(*(prodigy(spans, _annotator_id=name) for name, spans in VOTES.items()))


@pytest.mark.parametrize(
    ("choice", "labels", "dropped"),
    [("union", ["ORG", "PER", "GPE"], 0), ("majority", ["ORG"], 2), ("ana", ["ORG", "GPE"], 1)],
)
def test_several_annotators(convert, tmp_path, choice, labels, dropped):
    _, (example,) = convert(THREE, "--annotators", choice)
    assert [label for _, label in gold(example)] == labels
    assert report(tmp_path).count("dropped: annotators disagree") == dropped
    assert report(tmp_path).count("kept: annotators disagree") == 2 - dropped


@pytest.mark.parametrize("options", [(), ("--annotators", "di")])
def test_a_disagreement_is_the_users_to_settle(convert, options):
    assert "union, majority, ana, bo, cy" in convert(THREE, *options, fails=True)[0]


@pytest.mark.parametrize(
    ("text", "start"),
    [("Hi\n", 3), ("Hi\r\n", 3), ("Hi\r\n", 4), ("\ufeffHi\n", 3), ("\ufeffHi\r\n", 5)],
)
def test_brat_however_it_counts(convert, text, start):
    lines = [
        f"\ufeffT1\tORG {start} {start + 13}\tBank of China",
        f"T2\tGPE {start + 8} {start + 13}\tChina",
        "R1\tIn Arg1:T1 Arg2:T2\t",
        "#1\tAnnotatorNotes T1\ta bank",
        "",
    ]
    _, (example,) = convert({"a.txt": text + "Bank of China", "a.ann": "\r\n".join(lines)})
    assert gold(example) == NESTED


def test_brat_fragments_join_over_a_line_break_only(convert, tmp_path):
    standoff = "T1\tORG 0 7;8 13\tBank of China\nT2\tORG 0 4;8 13\tBank China"
    _, (example,) = convert({"a.txt": "Bank of\nChina", "a.ann": standoff, "annotation.conf": "x"})
    fragments = [mention.fragments for mention in pnr.mentions(example.reference)]
    assert fragments == [((0, 4), (8, 13)), ((0, 13),)]
    kinds = [change.split(":")[0] for change in report(tmp_path)]
    assert kinds == ["joined", "skipped"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.ann": "T1\tX 0 1\ta"}, "needs both a.txt and a.ann"),
        ({"a.ann": "\nT1 X 0 1 a", "a.txt": "a"}, "a.ann, line 2: expected"),
        ({"a.ann": "T1\tX 0 1\tb", "a.txt": "a"}, "should cover 'b', and covers 'a'"),
    ],
)
def test_broken_brat(convert, files, message):
    assert message in convert(files, fails=True)[0]


def cas(spans, layer="custom:Span", feature="label"):
    rows = (
        f'<{layer} xmi:id="{i}" sofa="1" begin="{a}" end="{b}" {feature}="{label}"/>'
        for i, (a, b, label) in enumerate(spans, start=2)
    )
    members = " ".join(str(i + 2) for i in range(len(spans)))
    return (
        '<?xml version="1.0" encoding="UTF-8"?><xmi:XMI xmlns:xmi="http://www.omg.org/XMI" '
        'xmlns:cas="http:///uima/cas.ecore" xmlns:custom="http:///custom.ecore" '
        'xmlns:ner="http:///de/tudarmstadt/ukp/dkpro/core/api/ner/type.ecore" xmi:version="2.0">'
        f'<cas:NULL xmi:id="0"/>{"".join(rows)}<cas:Sofa xmi:id="1" sofaNum="1" '
        f'sofaID="_InitialView" mimeType="text" sofaString="{TEXT}"/>'
        f'<cas:View sofa="1" members="{members}"/></xmi:XMI>'
    )


def type_system():
    cassis = pytest.importorskip("cassis", reason="needs the inception extra")
    types = cassis.TypeSystem()
    entity = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
    for name, features in {"custom.Span": ["label", "note"], entity: ["value"]}.items():
        kind = types.create_type(name)
        for feature in features:
            types.create_feature(kind, feature, "uima.cas.String")
    return types.to_xml()


@pytest.mark.parametrize("layer", [("custom:Span", "label"), ("ner:NamedEntity", "value")])
def test_inception(convert, layer):
    files = {"a.xmi": cas([*UTF16, (3, 7, "")], *layer), "TypeSystem.xml": type_system()}
    printed, (example,) = convert(files)
    assert gold(example) == NESTED and "1 dropped: never given a label" in printed
    assert "skipped" not in printed


def test_an_inception_project_has_a_zip_for_each_annotator(convert):
    files = {"exportedproject.json": "{}", "source/a.txt": TEXT}
    for name, spans in {"ana": UTF16, "bo": UTF16[:1], "INITIAL_CAS": [(3, 7, "PER")]}.items():
        inner = {f"{name}.xmi": cas(spans), "TypeSystem.xml": type_system()}
        files[f"annotation/a.txt/{name}.zip"] = zipped(inner)
    assert "majority, ana, bo." in convert(zipped(files), name="project.zip", fails=True)[0]
    _, (example,) = convert(zipped(files), "--annotators", "union", name="project.zip")
    assert gold(example) == NESTED


def test_inception_takes_the_feature_that_is_named_as_a_label_or_asks(convert):
    files = {"a.xmi": cas(UTF16, feature='note="n" label'), "TypeSystem.xml": type_system()}
    printed, (example,) = convert(files)
    assert gold(example) == NESTED and "2 not learned: note" in printed
    files = {name: text.replace("label", "kind") for name, text in files.items()}
    assert "Span.kind, Span.note" in convert(files, fails=True)[0]
    assert gold(convert(files, "--layer", "Span.kind")[1][0]) == NESTED


def test_inception_refusals(convert, monkeypatch):
    files = {"TypeSystem.xml": type_system()}
    entity = cas(UTF16).replace("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>')
    assert "EntitiesForbidden" in convert({**files, "a.xmi": entity}, fails=True)[0]
    assert "a.xmi" in convert({**files, "a.xmi": cas([(3, 99, "X")])}, fails=True)[0]
    assert "TypeSystem.xml" in convert({"a.xmi": cas(UTF16)}, fails=True)[0]
    monkeypatch.setitem(sys.modules, "cassis", None)
    assert "spacy-pnrnet[inception]" in convert({**files, "a.xmi": cas(UTF16)}, fails=True)[0]


def test_docbins_with_gold_elsewhere(convert):
    doc, unannotated = map(spacy.blank("en"), (TEXT, "Unread"))
    doc.ents = [Span(doc, 1, 4, "ORG")]
    _, examples = convert(DocBin(docs=[doc, unannotated]).to_bytes(), name="a.spacy")
    assert gold(examples[0]) == NESTED[:1] and "sc" not in examples[1].reference.spans
    doc.spans["mine"] = [*doc.ents, Span(doc, 3, 4, "GPE")]
    both = DocBin(docs=[doc]).to_bytes()
    assert "ents, mine. Pass --layer" in convert(both, name="a.spacy", fails=True)[0]
    assert gold(convert(both, "--layer", "mine", name="a.spacy")[1][0]) == NESTED
    assert "cannot be read as a DocBin" in convert(both[:20], name="a.spacy", fails=True)[0]


@pytest.mark.parametrize("content", ['{"sentence": "a", "tags": 1}', '[{"a": 1}]', "[1]"])
def test_an_unknown_shape_is_an_error(convert, content):
    printed, _ = convert(content, fails=True)
    assert "no known format fits it" in printed or "expected an object" in printed


PLAIN = jsonl({"text": TEXT, "spans": objects(CODEPOINTS)})


def test_an_archives_members_are_never_written_out(convert, tmp_path):
    _, (example,) = convert(zipped({"../../escaped.jsonl": PLAIN}), name="a.zip")
    assert gold(example) == NESTED and not list(tmp_path.parent.rglob("escaped.jsonl"))


def test_oversized_and_deeply_nested_archives_are_refused(convert, monkeypatch):
    nested = zipped({"b.zip": zipped({"c.zip": zipped({"d.jsonl": PLAIN})})})
    assert "nested too deeply" in convert(nested, name="a.zip", fails=True)[0]
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jsonl", " " * 10_000)
    monkeypatch.setattr("spacy_pnrnet.data.records.sources.MAX_BYTES", 1000)
    assert "holds over 1,000 bytes" in convert(data.getvalue(), name="a.zip", fails=True)[0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_the_users_to_name(convert, encoding):
    content = "Perú\tB-GPE\n".encode(encoding)
    assert "pass --encoding" in convert(content, name="a.txt", fails=True)[0]
    assert gold(convert(content, "--encoding", encoding, name="a.txt")[1][0]) == [("Perú", "GPE")]


def test_one_broken_file_stops_a_folder(convert):
    assert "b.jsonl, line 1" in convert({"a.jsonl": PLAIN, "b.jsonl": "{"}, fails=True)[0]


OURS = [{"start": 2, "end": 6, "label": "PER", "text": "Bank", "score": 0.5, "parent": None}]


@pytest.mark.parametrize(
    "export",
    [
        {"text": TEXT, "spans": OURS, "label": UTF16},
        {"text": TEXT, "spans": OURS, "entities": objects(UTF16, OFFSET_KEYS)},
        task(studio(UTF16), data={"text": TEXT, "spans": OURS}),
        {"text": TEXT, "spans": OURS, "ner": [r["value"] for r in studio(UTF16)["result"][:2]]},
    ],
)
def test_a_persons_corrections_win_over_our_predictions(convert, export):
    assert gold(convert(jsonl(export))[1][0]) == NESTED


@pytest.mark.parametrize(
    "export",
    [
        {"text": TEXT, "label": []},
        {"text": TEXT, "label": UTF16},
        task(studio(UTF16)),
        {"text": TEXT, "annotation_id": 1, "ner": [studio(UTF16)["result"][0]["value"]]},
    ],
)
def test_corrections_in_place_win_over_what_predict_was_given(
    convert, spacy_cli, trained_path, tmp_path, export
):
    write_files(tmp_path, {"a.jsonl": jsonl(export)})
    predict(spacy_cli, trained_path, tmp_path / "a.jsonl", tmp_path / "b.jsonl")
    corrected = {**json.loads((tmp_path / "b.jsonl").read_bytes()), "spans": OURS}
    assert gold(convert(jsonl(corrected), "--predictions", "gold")[1][0]) == [("Bank", "PER")]


def test_a_json_min_task_that_nobody_opened_is_unannotated(convert):
    done = {"text": TEXT, "annotation_id": 1, "ner": [studio(UTF16)["result"][0]["value"]]}
    empty, unread = ({"text": f"No {n}", "annotator": n, "annotation_id": n} for n in (2, None))
    _, examples = convert(json.dumps([done, empty, unread]))
    assert ["sc" in example.reference.spans for example in examples] == [True, True, False]


def test_label_studios_escaped_line_break(convert):
    content = task(studio([(0, 7, "ORG")], texts=["Bank\\nof"]), data={"text": "Bank\nof it"})
    printed, (example,) = convert(json.dumps([content]))
    assert gold(example) == [("Bank\nof", "ORG")] and "differs" not in printed


@pytest.mark.parametrize(("marked", "empty"), [(4, 3), (90, 10)])
def test_many_empty_texts_in_an_export_are_the_users_to_explain(convert, marked, empty):
    lines = {f"{n:03}.ann": "T1\tX 0 4\tLima" * (n < marked) for n in range(marked + empty)}
    files = lines | {name.replace("ann", "txt"): f"Lima {name}" for name in lines}
    assert f"{empty} of {marked + empty} texts have no spans" in convert(files, fails=True)[0]
    assert f"{empty} documents are unannotated" in convert(files, "--empty", "unannotated")[0]
    assert f"{empty} documents have no entities" in convert(files, "--empty", "gold")[0]


def test_files_that_share_few_texts_are_parts_and_not_annotators(convert):
    def part(label, *texts):
        return jsonl(*({"text": text, "label": [[0, 4, label]]} for text in texts))

    _, examples = convert(
        {"a.jsonl": part("A", "Lima", "Oslo"), "b.jsonl": part("B", "Lima", "Bern")}
    )
    assert sorted(label for example in examples for _, label in gold(example)) == [*"AABB"]
    same = {"ana.jsonl": part("A", "Lima", "Oslo"), "bo.jsonl": part("B", "Lima", "Oslo")}
    assert "annotators disagree" in convert(same, fails=True)[0]


def test_brat_as_other_programs_write_it(convert):
    lines = [
        "T1\tSite 18 22;0 5\tlimb upper",
        "T2\tSite\t9\t22\tlower",
        "   limb",
        "A1\tAssertion T1 Negated",
        "R1\tOr Arg1:T1 Arg2:T2",
        "*\tOR T1 T2",
    ]
    printed, (example,) = convert({"a.txt": "upper or lower\r\n  limb", "a.ann": "\n".join(lines)})
    assert pnr.mentions(example.reference) == [
        pnr.Mention(((0, 5), (18, 22)), "Site", {"Assertion": "Negated"}),
        pnr.Mention.at(9, 22, "Site"),
    ]
    assert "2 left out: a relation" in printed and "not learned" not in printed


def test_a_brat_text_that_was_edited_since_is_refused(convert):
    files = {"a.txt": "The old Bank of China", "a.ann": "T1\tORG 4 17\tBank of China"}
    assert "a.ann, line 1: the span 4-17 'ORG' should cover" in convert(files, fails=True)[0]


def test_a_mention_with_a_gap_does_not_displace_one_of_its_extent(convert):
    standoff = "T1\tX 0 5\ta b c\nT2\tX 0 1;4 5\ta c"
    files = {
        f"{name}/a.{kind}": content
        for name in ("ana", "bo")
        for kind, content in (("txt", "a b c"), ("ann", standoff))
    }
    _, (example,) = convert(files)
    assert sorted(mention.text for mention in pnr.mentions(example.reference)) == ["a b c", "a c"]


def test_a_folder_named_annotation_does_not_merge_inceptions_annotators(tmp_path):
    files = {"ana/a.xmi": cas(UTF16), "bo/a.xmi": cas(UTF16[:1]), "TypeSystem.xml": type_system()}
    for name in ("annotation/export", "curation"):
        with pytest.raises(pnr.InputError, match="majority, ana, bo"):
            pnr.read(write_files(tmp_path / name, files))


def test_an_older_inception_project(convert):
    files = {"exportedproject8213.json": "{}", "source/a.txt": "a B-X", "log/event.log": "{}"}
    for number, (name, spans) in enumerate({"ana": UTF16, "bo": UTF16[:1]}.items()):
        inner = {f"{name}.xmi": cas(spans), "TypeSystem.xml": type_system()}
        files[f"annotation/a.txt/webanno{number}export.zip"] = zipped(inner)
    _, (example,) = convert(zipped(files), "--annotators", "ana", name="project.zip")
    assert gold(example) == NESTED and example.reference.user_data["file"] == "a.txt"


def test_xml_1_1_and_json_cas(convert):
    cassis = pytest.importorskip("cassis", reason="needs the inception extra")
    content = cas(UTF16).replace('"1.0"', '"1.1"').replace("China", "China&#12;&#x1;&#10;x")
    _, (example,) = convert({"a.xmi": content, "TypeSystem.xml": type_system()})
    assert gold(example) == NESTED and example.text == f"{TEXT}\x0c\x01\nx"
    as_json = cassis.load_cas_from_xmi(cas(UTF16), cassis.load_typesystem(type_system())).to_json()
    assert gold(convert(as_json, name="a.json")[1][0]) == NESTED


def test_a_mention_on_the_tools_own_tokens_is_never_widened(tmp_path):
    cassis = pytest.importorskip("cassis", reason="needs the inception extra")
    types = cassis.load_typesystem(type_system())
    token = types.create_type("de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Token")
    document = cassis.Cas(types, sofa_string="Seit Juni 1850.")
    document.add_all(token(begin=a, end=b) for a, b in [(0, 4), (5, 9), (10, 14), (14, 15)])
    document.add(types.get_type("custom.Span")(begin=5, end=14, label="DATE"))
    write_files(tmp_path, {"a.xmi": document.to_xmi(), "TypeSystem.xml": types.to_xml()})
    (doc,) = pnr.read(tmp_path, lang="de")
    assert (doc.text, doc.spans["sc"][0].text) == ("Seit Juni 1850.", "Juni 1850")
