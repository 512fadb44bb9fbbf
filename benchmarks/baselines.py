"""What the baselines' configs need in order to train on equal terms. Their models load without."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry
from thinc.api import NumpyOps, Optimizer, get_current_ops, set_current_ops

from spacy_pnrnet.model.backend.optimizer import FusedAdam

# On AMD processors Thinc's BLIS falls back to a slow kernel, which spancat's head would pay for.
if get_current_ops().device_type == "cpu":
    set_current_ops(NumpyOps(use_blis=False))


class TwoRateAdam(FusedAdam):
    """Scales the rate of Thinc's own layers, which here are the baseline's head."""

    head_scale = 1.0

    def __call__(
        self, key: tuple[int, str], weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> Any:
        # PyTorch names a parameter by its dotted path, and Thinc by a letter.
        scale = 1.0 if "." in key[1] else self.head_scale
        return super().__call__(key, weights, gradient, lr_scale=lr_scale * scale)


@registry.optimizers("benchmarks.TwoRateAdam.v1")
def make_optimizer(learn_rate: Iterable[float], head_scale: float, grad_clip: float) -> Optimizer:
    optimizer = TwoRateAdam(learn_rate, grad_clip)
    optimizer.head_scale = head_scale
    return optimizer


@registry.callbacks("benchmarks.expect_few_spans.v1")
def make_preparer(consistency_weight: float = 0.0) -> Callable[[Language], Language]:
    def prepare(nlp: Language) -> Language:
        pipes: dict[str, Any] = dict(nlp.pipeline)
        for name in pipes.keys() & {"spancat", "span_finder"}:
            pipes[name].model.get_ref("scorer").layers[0].get_param("b").fill(-4.0)
        if consistency_weight:
            train_on_two_passes(pipes["spancat"], consistency_weight)
        return nlp

    return prepare


def train_on_two_passes(spancat: Any, weight: float) -> None:
    """pnrnet's `consistency_weight`, in spancat's squared error.

    Where the passes nearly agree, the two gradients stand in the same ratio as pnrnet's.
    """
    update, get_loss = spancat.update, spancat.get_loss

    def get_loss_of_both(examples: list[Example], spans_scores: tuple) -> tuple[float, Any]:
        loss, gradient = get_loss(examples, spans_scores)
        scores = spans_scores[1]
        others = spancat.model.ops.xp.roll(scores, len(scores) // 2, axis=0)
        return loss, gradient + 2 * weight * (scores - others)

    spancat.update = lambda examples, **options: update([*examples, *examples], **options)
    spancat.get_loss = get_loss_of_both


@registry.readers("benchmarks.SpansAsEnts.v1")
def make_ents_reader(corpus: Callable) -> Callable[[Language], Iterable[Example]]:
    """For `ner`, which learns from `doc.ents`. Overlapping gold is an error."""

    def read(nlp: Language) -> Iterator[Example]:
        for example in corpus(nlp):
            example.reference.ents = list(example.reference.spans["sc"])
            yield example

    return read
