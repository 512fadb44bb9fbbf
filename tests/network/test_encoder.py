import pytest
import torch

from spacy_pnrnet.network.encoder import BiLSTM


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_an_untrained_bilstm_tells_neighbouring_words_apart(depth):
    torch.manual_seed(0)
    words, mask = 0.5 * torch.randn(4, 20, 192), torch.ones(4, 20, dtype=torch.bool)
    states = BiLSTM(192, 128, depth)(words, mask)
    assert states.std(1).mean() > 0.1
    assert torch.cosine_similarity(states[:, 1:], states[:, :-1], dim=-1).mean() < 0.65
