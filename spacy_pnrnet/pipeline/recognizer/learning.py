"""A batch's forward and backward pass, with recovery from out-of-memory errors and overflow."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import isfinite

from spacy.training import Example
from spacy.util import logger
from thinc.api import Model
from torch import Tensor

from ...model.backend.devices import is_out_of_memory
from ...model.thinc_model import ModelOutput, get_shim, prepare, run
from ...model.tok2vec import listens
from ...model.windows import Words, group_in_order
from ...network.loss import LOSS_NAMES

GetLosses = Callable[[Sequence[Example], ModelOutput], Tensor | None]


def learn(model: Model, examples: Sequence[Example], get_losses: GetLosses) -> Counter[str]:
    """Add the batch's gradients to the model's, and return each loss by name.

    The losses are sums, so a batch that is split to fit in memory gives the same gradients.
    """
    shim, losses = get_shim(model), Counter(dict.fromkeys(LOSS_NAMES, 0))
    rest = list(examples)
    while rest:
        part = next(group_in_order(rest, shim.most_words)) if shim.most_words else rest
        try:
            losses.update(_learn_at_once(model, part, get_losses))
            rest = rest[len(part) :]
        except RuntimeError as error:
            # A listener must get the whole batch that its encoder read.
            if not is_out_of_memory(error) or len(part) == 1 or listens(model):
                raise
            shim.most_words = max(1, 2 * sum(map(len, part)) // 3)
            logger.warning(
                "pnrnet ran out of memory, so it now reads %d words of a batch at a time.",
                shim.most_words,
            )
    return losses


def _learn_at_once(
    model: Model, examples: Sequence[Example], get_losses: GetLosses
) -> dict[str, float]:
    docs = [example.predicted for example in examples]
    layout = prepare(model, docs, list(map(Words.of_example, examples)))
    # If half precision overflows, the batch is run again in float32.
    for exact in (False, True) if get_shim(model).uses_mixed_precision else (False,):
        scores, backprop = run(model, layout, is_train=True, exact=exact)
        if (losses := get_losses(examples, scores)) is None:
            return {}
        # Synchronize before the backward pass, so the CPU can prepare the next batch during it.
        values = losses.tolist()
        if isfinite(sum(values)):
            backprop(losses.sum())
            return dict(zip(LOSS_NAMES, values, strict=True))
    logger.warning(
        "pnrnet skips a batch, since its loss is not finite. If this goes on, lower the learning "
        "rate, or check the encoder's weights."
    )
    backprop(None)
    return {}
