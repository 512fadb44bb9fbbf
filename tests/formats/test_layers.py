"""Which layer and feature of INCEpTION and WebAnno is the label, and what the rest become."""

import pytest

from spacy_pnrnet import InputError, Mention

from .records import changes, found, load, load_files, write

NAMED_ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
TOKENS = {"1-1": "0-4\tleft", "1-2": "5-12\tkneecap", "1-2.1": "5-9\tknee", "1-3": "13-17\tache"}


@pytest.fixture
def webanno(tmp_path):
    """Reads these layers, with a string of cells for each of TOKENS."""

    def run(headers, *cells, text="left kneecap ache", **options):
        headers = (h if h[0] == "#" else f"#T_SP=webanno.custom.{h}" for h in headers.split())
        rows = zip(TOKENS.items(), cells, strict=False)
        rows = ("\t".join([name, token, *own.split()]) for (name, token), own in rows)
        lines = ["#FORMAT=WebAnno TSV 3.3", *headers, "", f"#Text={text}", *rows]
        return load_files(tmp_path, {"a.tsv": "\n".join(lines)}, **options)[0]

    return run


@pytest.mark.parametrize(
    ("cells", "spans"),
    [
        (("_", "A[1]|B[2]", "B[2]"), [("knee", "B"), ("kneecap", "A")]),
        (("_", "B", "B"), [("knee", "B")]),
        (("_", "A", "B"), [("knee", "B"), ("kneecap", "A")]),
        (("B[1]", "B[1]", "B[1]"), [("left knee", "B")]),
        (("B[1]", "_", "B[1]"), [("left knee", "B")]),
    ],
)
def test_a_span_that_ends_inside_a_token(webanno, cells, spans):
    assert found(webanno("Entity|value", *cells)) == spans


def test_webannos_escapes(webanno):
    record = webanno("Entity|value", "a\\_b", text=r"left\fkneecap\b\\f\u00E9\uD83D\uDE80")
    assert record.text == "left\fkneecap\b\\fé🚀" and found(record) == [("left", "a_b")]


def test_a_feature_that_is_not_named_as_a_label_is_never_guessed_to_be_one(webanno):
    cells = "_", "_", "_", "NEG"
    with pytest.raises(InputError, match=r"values \(Pain.polarity\), or .* name \(Pain\)"):
        webanno("Pain|polarity", *cells)
    assert found(webanno("Pain|polarity", *cells, layer="Pain.polarity")) == [("ache", "NEG")]
    (span,) = webanno("Pain|polarity", *cells, layer="Pain").annotations
    assert (span.label, span.attributes) == ("Pain", {"polarity": "NEG"})


def test_with_a_layer_for_each_label_none_vanishes(webanno):
    both = [("ache", "Pain"), ("kneecap", "Site")]
    assert found(webanno("Site| Pain|old", "_ _", "* _", "_ _", "_ true")) == both
    worded = "Site| Pain|polarity", "_ _", "* _", "_ _", "_ NEG"
    with pytest.raises(InputError, match=r"Site, Pain.*with commas"):
        webanno(*worded)
    assert found(webanno(*worded, layer="Site,Pain,Drug")) == both
    assert changes(webanno(*worded, layer="Pain")) == ["left out: a span in another layer, Site"]


def test_webannos_identifier_is_the_id(webanno):
    (span,) = webanno(f"#T_SP={NAMED_ENTITY}|identifier|value", "http://a.org/Q\\_1 A").annotations
    assert (span.label, span.kb_id, span.attributes) == ("A", "http://a.org/Q_1", {})


def test_webannos_relations_join_parts_and_the_rest_are_counted(webanno):
    record = webanno(
        "Span|label|ROLE_webanno.custom.Span:of_webanno.custom.OfLink|webanno.custom.Span "
        "#T_RL=webanno.custom.Relation|label|BT_webanno.custom.Span",
        "A[1]|B[2] *[1]|*[2] *|* _ _",
        "C site 1-3 near 1-1[2_0]",
        "_ _ _ _ _",
        "+part * * same-mention 1-1[1_0]",
    )
    assert found(record) == [("kneecap", "C"), ("left", "B"), ("left ache", "A")]
    assert changes(record) == ["left out: a link from one span to another", "left out: a relation"]


def test_a_label_with_several_values_gives_a_mention_for_each(tmp_path):
    cassis = pytest.importorskip("cassis", reason="needs the inception extra")
    types = cassis.TypeSystem()
    layer = types.create_type("custom.Span")
    for name, kind in {"label": "StringArray", "side": "String", "grade": "Integer"}.items():
        types.create_feature(layer, name, f"uima.cas.{kind}")
    types.create_feature(layer, "cause", layer)
    cas = cassis.Cas(types, sofa_string="knee ache")
    labels = types.get_type("uima.cas.StringArray")(elements=["A", "B"])
    cas.add(cause := layer(begin=5, end=9))
    cas.add(layer(begin=0, end=4, label=labels, side="left", grade=2, cause=cause))
    (record,) = load_files(tmp_path, {"a.xmi": cas.to_xmi(), "TypeSystem.xml": types.to_xml()})
    assert found(record) == [("knee", "A"), ("knee", "B")]
    assert record.annotations[1].attributes == {"side": "left", "grade": "2"}
    assert "left out: a link from one span to another" in changes(record)


@pytest.mark.parametrize(("label", "back"), [("true", "true"), ("false", "false"), ("a\x01", "a_")])
def test_any_label_comes_back_from_inception_as_a_label(tmp_path, label, back):
    pytest.importorskip("cassis", reason="needs the inception extra")
    spans = [Mention.at(0, 4, label, attributes={"side": "left"})]
    path, lost = write(tmp_path, "inception", "knee", spans)
    (span,) = load(path)[0].annotations
    assert (span.label, span.attributes, bool(lost)) == (back, {"side": "left"}, label != back)
