"""The batched network against the literal one in reference.py."""

import pytest
import torch
from torch.testing import assert_close

from spacy_pnrnet.network.loss import training_losses
from spacy_pnrnet.network.pnrnet import PnRNet
from spacy_pnrnet.network.settings import DataSizes, NetworkSettings
from spacy_pnrnet.network.types import Gold, TokenInputs, Window, WindowBatch

from . import reference

CPU = torch.device("cpu")
# A text of two windows, a text of one token, and one with fewer spans than K.
WINDOWS = [Window(0, 5, 9), Window(5, 4, 4), Window(9, 1, 1), Window(10, 2, 2)]
# Longer than L and ending in the next window; two labels on a span; none; nested.
MENTIONS = [[(1, 2, 7), (2, 0, 1), (1, 4, 5)], [(1, 1, 2), (2, 1, 2)], [], [(2, 0, 1), (1, 1, 1)]]
SETTINGS = {
    "static_vectors": True,
    "pos_width": 3,
    "char_width": 2,
    "shape_width": 2,
    "width": 8,
    "lstm_depth": 2,
    "pyramid_depth": 3,
    "queries": "proposals",
    "base_queries": 4,
    "queries_per_token": 0.5,
    "min_proposal_score": 0.0,
    "keys": "spans",
    "decoder_depth": 2,
    "attention_heads": 2,
    "feed_forward_width": 6,
    "dropout": 0.3,
    "class_weight": 0.7,
    "boundary_weight": 1.9,
    "max_window_length": 5,
    "max_mention_length": 6,
}


@pytest.fixture(
    params=[
        {"form": form, **ablation, **added}
        for form in ("paper", "anchored")
        for ablation in ({}, {"queries": "learned"}, {"keys": "tokens"})
        for added in ({}, {"position_half": True, "empty_weight": 0.3})
    ],
    ids=str,
)
def network(request):
    torch.manual_seed(0)
    sizes = DataSizes(contextual_width=5, vector_width=4, labels=2)
    network = PnRNet(NetworkSettings(**{**SETTINGS, **request.param}), sizes).eval()
    # Weights that start at zero would hide their part of an equation.
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    with torch.no_grad():
        yield network


@pytest.fixture
def tokens():
    return torch.randn(12, 8, generator=torch.Generator().manual_seed(1))


def forward(network, tokens, windows=WINDOWS):
    return network(tokens, WindowBatch.of(windows, CPU), every_layer=True)


def test_token_encoder(network):
    inputs = TokenInputs(
        count=12,
        contextual=torch.randn(12, 5),
        vectors=torch.randn(12, 4),
        pos_hashes=torch.randint(-(2**62), 2**62, (12,)),
        shape_hashes=torch.randint(-(2**62), 2**62, (12,)),
        spelling_ids=torch.randint(3, (12,)),
        spellings=torch.tensor([[5, 0, 0], [256, 1, 9], [7, 8, 0]]),
    )
    expected = [x for window in WINDOWS for x in reference.encode(network.encoder, inputs, window)]
    for groups in ([WINDOWS], [WINDOWS[:0:-1], WINDOWS[:1]]):
        batches = [WindowBatch.of(group, CPU) for group in groups]
        assert_close(network.encoder(inputs, batches), torch.stack(expected))


def test_spans_proposals_and_every_layer(network, tokens):
    output = forward(network, tokens)
    for row, window in enumerate(WINDOWS):
        classes, proposed, layers = reference.run(network, tokens, window)
        places = output.span_mask[row].nonzero().tolist()
        spans = {(i, i + level): output.span_logits[row, level, i] for level, i in places}
        assert_close({span: logits.softmax(0) for span, logits in spans.items()}, classes)

        real = output.query_mask[row]
        assert real.sum() == len(proposed)
        if output.proposals is not None:
            _, left, right = (column[row, real].tolist() for column in output.proposals)
            assert list(zip(left, right, strict=True)) == proposed
        for layer, expected in zip(output.layers, layers, strict=True):
            for logits, parts in zip(layer[:3], zip(*expected, strict=True), strict=True):
                probabilities = logits[row, real].softmax(-1)[:, : len(parts[0])]
                assert_close(probabilities, torch.stack(parts), atol=1e-4, rtol=1e-4)


def total_loss(output, gold, settings):
    return training_losses([([output], gold)], settings).sum()


def test_loss(network, tokens):
    expected = 0
    for window, mentions in zip(WINDOWS, MENTIONS, strict=True):
        classes, _, layers = reference.run(network, tokens, window)
        expected += reference.loss(network.settings, classes, layers, mentions)
    loss = total_loss(forward(network, tokens), Gold.of(MENTIONS, CPU), network.settings)
    assert_close(loss, expected, atol=1e-4, rtol=1e-4)


@torch.enable_grad()
def test_padding_and_order_change_neither_loss_nor_gradient(network, tokens):
    def loss_and_gradient(*groups):
        leaf = tokens.clone().requires_grad_()
        loss = sum(
            total_loss(
                forward(network, leaf, [WINDOWS[i] for i in group]),
                Gold.of([MENTIONS[i] for i in group], CPU),
                network.settings,
            )
            for group in groups
        )
        return loss, *torch.autograd.grad(loss, leaf)

    alone = loss_and_gradient([0], [1], [2], [3])
    assert_close(loss_and_gradient([0, 1, 2, 3]), alone, atol=1e-4, rtol=1e-4)
    assert_close(loss_and_gradient([3, 1], [2, 0]), alone, atol=1e-4, rtol=1e-4)


def test_prediction_computes_the_last_layer_only(network, tokens):
    (layer,) = network(tokens, WindowBatch.of(WINDOWS, CPU), every_layer=False).layers
    assert_close(layer, forward(network, tokens).layers[-1])
