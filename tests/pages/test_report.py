from dataclasses import replace
from itertools import combinations

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_pnrnet import evaluate, mentions, render
from spacy_pnrnet.data.annotations.mentions import Mention
from spacy_pnrnet.evaluation.breakdown import Breakdown
from spacy_pnrnet.evaluation.mistakes import Mistakes
from spacy_pnrnet.evaluation.pages import render_report

from ..helpers import MARKED, NOTES, gold_doc, make_example, parse

DEEP = "😀 [PER The head of [ORG the board of [ORG the Bank of [GPE England]]]] met old friends."
MARKUP = "</script><img src=x onerror=alert(1)> {{ 7*7 }} &amp; <!-- <b>"


@pytest.fixture
def report(trained, tmp_path):
    usual = evaluate(trained, [make_example(trained, MARKED[0]).reference])

    def write(text, gold, predicted):
        doc, scores, mistakes = trained.make_doc(text), Breakdown(), Mistakes()
        gold, predicted = ([Mention.at(*span) for span in spans] for spans in (gold, predicted))
        scores.add(doc, gold, predicted)
        mistakes.add("Document 1", doc, gold, predicted)
        values = usual | scores.to_dict()
        (path := tmp_path / "a.html").write_text(render_report(text, values, mistakes), "utf-8")
        return path

    return write


def test_errors_are_counted_filtered_and_paged(trained, trained_path, spacy_cli, visit, tmp_path):
    changed = [
        "[PER The [FAC Bank of [GPE England]] governor] spoke.",
        "[PER Ana] met the [PER mayor of [GPE Lima]] today.",
        "[ORG Washington] replied.",
        "Nothing much [GPE happened].",
    ]
    docs = [make_example(trained, marked).reference for marked in changed + MARKED * 10]
    DocBin(docs=docs).to_disk(tmp_path / "a.spacy")
    spacy_cli(
        "pnrnet", "evaluate", trained_path, tmp_path / "a.spacy", "--html", tmp_path / "a.html"
    )
    page = visit(tmp_path / "a.html")
    headings = page.locator("#passages h3")
    assert headings.count() == 4 and headings.first.bounding_box()["y"] < 400
    page.select_option("#kind", "")
    assert headings.count() == 20
    page.click("#next")
    page.click("#next")
    assert headings.all_inner_texts() == [f"{tmp_path / 'a.spacy'}, Doc {n}" for n in range(41, 55)]
    assert page.is_disabled("#next")
    for number, kind in enumerate(["wrong label", "wrong boundary", "spurious", "missed"], 1):
        page.select_option("#kind", kind)
        assert headings.all_inner_texts() == [f"{tmp_path / 'a.spacy'}, Doc {number}"]
        assert page.inner_text(f".key[data-kind='{kind}']") == f"{kind}: 1"
    page.select_option("#kind", "any")
    page.select_option("#label", "GPE")
    assert headings.all_inner_texts() == [f"{tmp_path / 'a.spacy'}, Doc {n}" for n in (3, 4)]
    assert page.locator("#curves figcaption").all_inner_texts() == ["FAC", "GPE", "ORG", "PER"]
    assert page.locator("#curves .ours title").first.text_content().endswith("P 100.0, R 90.9")
    assert (
        page.locator("#calibration circle").count() == page.locator("#calibration td").count() / 2
    )
    assert page.locator("#confusions tr").nth(1).inner_text().split("\t")[:4] == [
        "FAC",
        "10",
        "",
        "1",
    ]


def test_the_confusions_of_many_long_labels_fit_a_laptops_screen(report, visit):
    spans = [(2 * n, 2 * n + 1, f"A_RATHER_LONG_LABEL_{n}") for n in range(37)]
    box = visit(report("a " * 37, spans, spans), 1300).locator(".scroll:has(#confusions)")
    assert box.evaluate("box => box.scrollWidth <= box.clientWidth")


def test_the_title_names_a_loaded_pipeline_by_its_folder(trained_path, tmp_path, visit):
    nlp = spacy.load(trained_path)
    evaluate(nlp, [make_example(nlp, MARKED[0]).reference], html=tmp_path / "a.html")
    assert visit(tmp_path / "a.html").title() == f"Error report: {trained_path.name}"


@pytest.mark.parametrize("width", [320, 1200])
def test_deep_and_crossing_spans_cover_their_text_and_not_each_other(report, visit, width):
    text, gold = parse(DEEP)
    predicted = {
        *gold,
        (text.index("England"), text.index(" friends"), "A_LONG_LABEL"),
        (7, 9, "X"),
    }
    page = visit(report(text, gold, predicted), width)
    bars = page.eval_on_selector_all(
        ".bar",
        """bars => bars.map(bar => ({...bar.getBoundingClientRect().toJSON(), title: bar.title,
           below: bar.matches('.bottom'), text: bar.parentNode.firstChild.data,
           clipped: bar.scrollWidth > bar.clientWidth}))""",
    )
    for below, spans in ((False, gold), (True, predicted)):
        covered = {}
        for bar in (bar for bar in bars if bar["below"] == below):
            covered[bar["title"]] = covered.get(bar["title"], "") + bar["text"]
        assert sorted(covered.values()) == sorted(text[start:end] for start, end, _ in spans)
    assert not any(bar["clipped"] or bar["right"] > width for bar in bars)
    for a, b in combinations(bars, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 0.5


def test_markup_in_text_and_labels_stays_text(report, visit):
    page = visit(report(MARKUP, [(0, 9, MARKUP)], [(0, 9, '"><b>')]))
    assert page.locator("img, b").count() == 0 and page.inner_text("h1") == MARKUP
    page.select_option("#kind", "")
    pieces = page.eval_on_selector_all(".piece", "all => all.map(each => each.firstChild.data)")
    assert "".join(pieces) == MARKUP
    page.select_option("#label", MARKUP)
    assert page.locator(".bar.first").all_text_contents() == [MARKUP, '"><b>']


def test_gaps_and_attributes_are_drawn(clinical, visit, tmp_path):
    text, (first, second) = next(iter(NOTES.items()))
    gold = gold_doc(clinical, text, [first, replace(second, attributes={})])
    evaluate(clinical, [gold], html=tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    assert page.inner_text(".key[data-kind='wrong attribute']") == "wrong attribute: 1"
    gaps = page.locator(".piece:has(.top.gap)").evaluate_all("p => p.map(e => e.firstChild.data)")
    assert "".join(gaps) == " or lower "
    title = page.locator(".top.first").first.get_attribute("title")
    assert title == "Condition Assertion=Negated, correct: upper … limb pain"
    assert page.locator("table", has_text="Attributes, end to end").inner_text().endswith("66.67")


def test_a_wrong_id_is_a_kind_of_error_with_look_up_beside(visit, tmp_path):
    nlp = spacy.blank("xx")
    patterns = [{"label": "GPE", "pattern": "Lima"}]
    nlp.add_pipe("span_ruler", config={"spans_key": "sc"}).add_patterns(patterns)
    nlp.add_pipe("link_to_q1")
    gold = [Mention.at(0, 4, "GPE", kb_id="Q2")]
    evaluate(nlp, [gold_doc(nlp, "Lima", gold)], html=tmp_path / "a.html", look_up=lambda _: gold)
    page = visit(tmp_path / "a.html")
    assert page.inner_text(".key[data-kind='wrong id']") == "wrong id: 1"
    assert page.locator(".bar.first").all_text_contents() == ["GPE Q2", "GPE Q1"]
    assert page.locator("table", has_text="Identifiers").inner_text().endswith("\t0.00\t100.00")


@spacy.Language.component("link_to_q1")
def link_to_q1(doc):
    return gold_doc(spacy.blank("xx"), doc.text, [replace(m, kb_id="Q1") for m in mentions(doc)])


def test_several_rendered_docs_share_a_page_and_their_text_stays_text(visit, tmp_path):
    nlp, (text, (first, second)) = spacy.blank("xx"), next(iter(NOTES.items()))
    note = render(gold_doc(nlp, text, [replace(first, kb_id="D:1"), second]))
    odd = render(gold_doc(nlp, f"It's\n{MARKUP}", [Mention.at(5, 14, "'><b>")]))
    assert note._repr_html_() == note and "upper limb pain: Condition Assertion=Negated D:1" in note
    own = "<meta charset=utf-8><style>.bar { display: none }</style><p class=piece id=own>a</p>"
    (tmp_path / "a.html").write_text(own + note + odd + note, "utf-8")
    page = visit(tmp_path / "a.html")
    captions = ["Condition Assertion=Negated", "Condition Assertion=Negated D:1"]
    bars = page.locator(".bar.first:visible").all_text_contents()
    assert bars == [*captions[::-1], "'><b>", *captions[::-1]]
    assert page.locator(".gap").count() and not page.locator("img, b, li:visible").count()
    pieces = page.locator(".passage .piece").evaluate_all("p => p.map(e => e.firstChild.data)")
    assert "".join(pieces) == f"{text}It's {MARKUP}{text}"
    assert page.evaluate("getComputedStyle(own).display") == "block"
