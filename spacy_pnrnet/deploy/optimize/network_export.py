"""The network with its heads, as two ONNX graphs that read one window each."""

from typing import Any

import torch
from torch import Tensor, nn

from ...network.decode import add_votes, read_queries
from ...network.encoder import TokenEncoder
from ...network.matches import MARKS
from ...network.pnrnet import PnRNet
from ...network.types import WindowBatch
from ...network.word_scores import score_words
from .onnx_export import OPSET, quiet, trace

# PyTorch's gates are input, forget, cell and output, and ONNX's input, output, forget and cell.
_GATES = [0, 3, 1, 2]


class _OneWindow(nn.Module):
    def __init__(self, network: PnRNet, scores_words: bool):
        super().__init__()
        self.network, self.scores_words = network, scores_words

    def forward(self, tokens: Tensor, matches: Tensor) -> tuple[Tensor, ...]:
        """tokens: [R, d], matches: [N, L, M, marks]. Returns `DecodedSpans`, an entry a query.

        With `scores_words`, the word scores follow, as [R, labels].
        """
        mask, reach = (torch.ones(1, each.shape[0], dtype=torch.bool) for each in (matches, tokens))
        batch = WindowBatch((), torch.zeros(1, dtype=torch.long), mask, reach)
        output = self.network(tokens, batch, matches, every_layer=False)
        stage: Any = output.layers[-1] if output.layers else output.proposals
        found = add_votes(output, read_queries(stage, self.network.settings.longest_mention))
        # ONNX Runtime cannot reshape a tensor with no columns, so omit empty attribute scores.
        columns = tuple(found if self.network.sizes.attributes else found[:-1])
        return (*columns, score_words(output)[0]) if self.scores_words else columns


def export_network(network: PnRNet, scores_words: bool) -> tuple[bytes, bytes]:
    """Returns the token encoder's graph, and the graph of the rest of the network."""
    settings, labels = network.settings, len(network.sizes.match_labels)
    tokens = torch.zeros(19, settings.width)
    words = min(11, settings.max_window_length)
    matches = torch.zeros(words, settings.pyramid_depth, labels, len(MARKS), dtype=torch.bool)
    with quiet():
        scorer = trace(
            _OneWindow(network, scores_words), {"tokens": tokens, "matches": matches}, axis=0
        )
    return _export_encoder(network.encoder).SerializeToString(), scorer.SerializeToString()


@torch.no_grad()
def _export_encoder(encoder: TokenEncoder) -> Any:
    """Maps [N, 1, width] to [N, 1, d]. Built node by node: PyTorch's exporter would freeze N."""
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    weights: list[Any] = []

    def add(operator: str, *inputs: str | Tensor, **attributes: Any) -> str:
        names = []
        for each in inputs:
            if isinstance(each, Tensor):
                weights.append(numpy_helper.from_array(each.detach().numpy(), f"w{len(weights)}"))
            names.append(each if isinstance(each, str) else weights[-1].name)
        nodes.append(helper.make_node(operator, names, [f"x{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def gather(pair: tuple[nn.Module, ...], name: str) -> Tensor:
        both = torch.stack([lstm.get_parameter(f"{name}_l0") for lstm in pair])
        return both.unflatten(1, (4, -1))[:, _GATES].flatten(1, 2)

    states = "inputs"
    for pair in zip(encoder.lstm.forwards, encoder.lstm.backwards, strict=True):
        biases = torch.cat([gather(pair, "bias_ih"), gather(pair, "bias_hh")], dim=1)
        matrices = gather(pair, "weight_ih"), gather(pair, "weight_hh"), biases
        states = add(
            "LSTM", states, *matrices, direction="bidirectional", hidden_size=encoder.width // 2
        )
        states = add("Reshape", states, torch.tensor([-1, 1, encoder.width]))
    if encoder.shortcut is not None:
        shortcut = add("MatMul", "inputs", encoder.shortcut.weight.T)
        states = add("Add", states, add("Add", shortcut, encoder.shortcut.bias))
    given, made = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", 1, width])
        for name, width in (("inputs", encoder.input_width), (states, encoder.width))
    )
    graph = helper.make_graph(nodes, "encoder", [given], [made], weights)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
