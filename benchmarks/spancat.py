"""What spancat.cfg needs in order to train on equal terms. A trained model loads without this."""

from collections.abc import Callable, Iterable
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import NumpyOps, Optimizer, get_current_ops, set_current_ops

# On AMD processors Thinc's BLIS falls back to a slow kernel, which spancat's head would pay for.
if get_current_ops().device_type == "cpu":
    set_current_ops(NumpyOps(use_blis=False))


class TwoRateAdam(Optimizer):
    """Scales the rate of Thinc's own layers, which here are spancat's head."""

    head_scale = 1.0

    def __call__(
        self, key: tuple[int, str], weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> Any:
        # PyTorch names a parameter by its dotted path, and Thinc by a letter.
        scale = 1.0 if "." in key[1] else self.head_scale
        return super().__call__(key, weights, gradient, lr_scale=lr_scale * scale)


@registry.optimizers("benchmarks.TwoRateAdam.v1")
def make_optimizer(
    learn_rate: Iterable[float], head_scale: float, L2: float, grad_clip: float
) -> Optimizer:
    rate: Any = learn_rate
    optimizer = TwoRateAdam(rate, L2=L2, grad_clip=grad_clip, use_averages=False)
    optimizer.head_scale = head_scale
    return optimizer


@registry.callbacks("benchmarks.expect_few_spans.v1")
def make_bias_setter() -> Callable[[Language], Language]:
    def set_bias(nlp: Language) -> Language:
        spancat: Any = nlp.get_pipe("spancat")
        spancat.model.get_ref("scorer").layers[0].get_param("b").fill(-4.0)
        return nlp

    return set_bias
