import copy

import pytest
import torch
from transformers import AutoConfig, AutoModel

from spacy_pnrnet.optimize.distillation import distill, record_lessons
from spacy_pnrnet.optimize.pruning import prune

WIDTH, HEADS, NEURONS, LAYERS = 16, 4, 48, 2


def make(kind):
    torch.manual_seed(0)
    sizes = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": LAYERS}
    wide = {"intermediate_size": NEURONS, "hidden_dim": NEURONS}
    config = AutoConfig.for_model(kind, vocab_size=200, initializer_range=0.3, **sizes, **wide)
    return AutoModel.from_config(config).eval()


def text(seed):
    return torch.randint(3, 200, (40, 20), generator=torch.Generator().manual_seed(seed))


@torch.no_grad()
def read(model, ids, mask=None):
    mask = torch.ones_like(ids) if mask is None else mask
    return model(input_ids=ids, attention_mask=mask).last_hidden_state


def count_weights(model):
    return sum(weights.numel() for weights in model.parameters() if weights.ndim == 2)


@torch.no_grad()
def repeat_first_half(model, names):
    """Then half of these layers' neurons or heads are copies, which can go at no cost."""
    for name, layer in model.named_modules():
        if name.endswith(names):
            for values in (layer.weight, layer.bias):
                values[len(values) // 2 :] = values[: len(values) // 2]


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "distilbert"])
def test_copies_go_first_and_the_output_is_kept(kind):
    model = make(kind)
    repeat_first_half(model, ("intermediate.dense", "lin1", "query", "key", "value"))
    expected, before = read(model, text(1)), count_weights(model)
    prune(model, 0.2, lambda: read(model, text(0)))
    prunable = LAYERS * 2 * WIDTH * (NEURONS + (0 if kind == "distilbert" else 2 * WIDTH))
    assert 0.2 <= (before - count_weights(model)) / prunable < 0.26
    torch.testing.assert_close(read(model, text(1)), expected, atol=0.05, rtol=0)


def test_heads_go_where_they_are_the_copies():
    model = make("bert")
    repeat_first_half(model.encoder.layer[1], ("query", "key", "value"))
    expected = read(model, text(1))
    prune(model, 0.05, lambda: read(model, text(0)))
    heads = [layer.attention.self.num_attention_heads for layer in model.encoder.layer]
    assert heads == [HEADS, HEADS - 1]
    torch.testing.assert_close(read(model, text(1)), expected, atol=0.05, rtol=0)


def test_padding_is_not_fitted_to():
    plain = make("bert")
    padded = copy.deepcopy(plain)
    mask = (torch.arange(20) < 12).expand(40, -1).long()
    prune(plain, 0.4, lambda: read(plain, text(0)[:, :12]))
    prune(padded, 0.4, lambda: read(padded, text(0) * mask, mask))
    torch.testing.assert_close(read(padded, text(1)), read(plain, text(1)), atol=1e-2, rtol=0)


def test_distilling_brings_other_text_closer_to_the_original():
    model = make("bert")
    expected = read(model, text(1))
    mask = (torch.arange(20) < torch.arange(40)[:, None] % 8 + 13).long()
    with record_lessons(model) as lessons:
        prune(model, 0.5, lambda: [read(model, text(seed), mask) for seed in range(2, 6)])
    assert [lesson.ids.shape[1] for lesson in lessons] == 4 * mask.sum(1).tolist()
    before = (read(model, text(1)) - expected).square().mean()
    distill(model, lessons)
    assert (read(model, text(1)) - expected).square().mean() < 0.97 * before


def test_no_block_is_emptied():
    model = make("bert")
    prune(model, 1.0, lambda: read(model, text(0)))
    assert all(weights.numel() for weights in model.parameters())
    assert read(model, text(1)).isfinite().all()


def test_an_unknown_architecture_is_refused():
    with pytest.raises(ValueError, match="finds nothing that it knows in GPT2Model"):
        prune(make("gpt2"), 0.3, lambda: None)
