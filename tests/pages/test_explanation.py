import numpy
import pytest
import torch

from spacy_pnrnet.network.refiner import Attention
from spacy_pnrnet.pipeline.recognizer.explanation import explain

from ..helpers import GOLD, TEXTS, found, initialized
from .test_report import MARKUP


def test_the_weights_are_those_that_attention_uses():
    torch.manual_seed(0)
    attention, queries, memory = Attention(8, 2), torch.randn(1, 3, 8), torch.randn(1, 5, 16)
    mask = torch.tensor([[True, True, False, True, False]])
    values = memory[..., 8:].unflatten(-1, (2, 4))
    mixed = torch.einsum("bhkx,bxhd->bkhd", attention.weights(queries, memory, mask), values)
    torch.testing.assert_close(attention.output(mixed.flatten(2)), attention(queries, memory, mask))


@pytest.mark.parametrize(
    ("model", "stages", "levels"),
    [
        ({}, ["Proposal", "Layer 1", "Layer 2"], 4),
        ({"keys": "tokens"}, ["Proposal", "Layer 1", "Layer 2"], 1),
        ({"position_half": True}, ["Proposal", "Layer 1", "Layer 2"], 4),
        ({"queries": "learned"}, ["Layer 1", "Layer 2"], 4),
        ({"decoder_depth": 0}, ["Proposal"], 0),
    ],
)
def test_it_explains_exactly_what_is_predicted(model, stages, levels):
    nlp = initialized(model, threshold=0.0)
    doc = nlp("  " + "\n".join(TEXTS[:3]))
    windows = list(explain(nlp.get_pipe("pnrnet"), doc))
    explained = [(m.text_in(w.text), m.label) for w in windows for m in w.mentions]
    assert sorted(explained) == sorted((doc.text[a:b], label) for a, b, label in found(doc))
    assert [window.stages for window in windows] == [stages] * 3
    if levels:
        weights = numpy.array(windows[0].queries[0].attention)
        assert weights.shape[2:] == (levels, 7)
        assert weights.sum((2, 3)) == pytest.approx(1000, abs=15)


def test_the_page_follows_each_query_and_maps_each_head(
    trained, trained_path, spacy_cli, visit, tmp_path
):
    text = TEXTS[2]
    printed = spacy_cli("pnrnet", "explain", trained_path, text, "--html", tmp_path / "a.html")
    assert "Layer 2" in printed and "kept" in printed
    page = visit(tmp_path / "a.html", width=320)
    kept = page.locator(".queries tr:has(.key) td:nth-child(3)").all_inner_texts()
    assert {cell.split("\n")[0] for cell in kept} == {text[a:b] for a, b, _ in GOLD[2]}
    # The mill is longer than any proposal.
    assert page.locator(".changed", has_text="the old mill that stands").count()

    (window,) = explain(trained.get_pipe("pnrnet"), trained(text))
    page.select_option("[name=mention]", index=1)
    page.select_option("[name=layer]", "1")
    page.select_option("[name=head]", "2")
    cell = page.locator(".heatmap tr").nth(2).locator("td").nth(3)
    share = window.queries[1].attention[0][1][1][3] / 10
    assert cell.get_attribute("title") == f"old mill: {share:.1f}%"


def test_markup_stays_text(spacy_cli, visit, tmp_path):
    initialized(threshold=0.0).to_disk(tmp_path / "model")
    spacy_cli("pnrnet", "explain", tmp_path / "model", MARKUP, "--html", tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    assert page.locator("img, b").count() == 0
    assert "/script><img" in page.inner_text(".queries")


@pytest.mark.parametrize("text", [" ", "word " * 1000])
def test_a_text_past_the_limits_is_refused(trained_path, spacy_cli, text):
    assert "1 to 3,000 characters" in spacy_cli("pnrnet", "explain", trained_path, text, fails=True)
