"""How often pnrnet's own code moves data between host and device, in a step and in a batch.

It counts the PyTorch calls that do so on a GPU, and so needs none. Those of spaCy's and Thinc's
layers are not seen.
"""

import argparse
import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import spacy
import torch
from spacy.language import Language
from spacy.training import Corpus, Example
from torch.overrides import TorchFunctionMode

import spacy_pnrnet
from spacy_pnrnet.pipeline.reader import cut_example

from .measure import MODEL, markdown_table

_PACKAGE = Path(spacy_pnrnet.__file__).parent
_TO_HOST = {"cpu", "tolist", "item", "nonzero", "__bool__", "__int__", "__float__", "__index__"}
_STEP_PIECES, _BATCH_TEXTS = 5, 32


class Transfers(TorchFunctionMode):
    """Counts by direction and place."""

    def __init__(self) -> None:
        super().__init__()
        self.counts = Counter[tuple[str, str]]()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, given = getattr(func, "__name__", ""), [*args, *(kwargs or {}).values()]
        uploads = name in ("to", "tensor") and any(isinstance(a, torch.device) for a in given)
        if name == "__get__" and func.__self__ is torch.Tensor.is_cpu:
            return False  # so that the network takes the path that it would on a GPU
        if uploads or name in _TO_HOST:
            caller = inspect.stack(0)[1]
            if (file := Path(caller.filename)).is_relative_to(_PACKAGE):
                place = f"{file.relative_to(_PACKAGE)}: {caller.function}"
                self.counts["to device" if uploads else "to host", place] += 1
        return func(*args, **kwargs or {})


def count(work: Callable[[], object]) -> Counter[tuple[str, str]]:
    with Transfers() as transfers:
        work()
    return transfers.counts


def count_both(nlp: Language, examples: list[Example]) -> dict[str, Counter[tuple[str, str]]]:
    """It changes the weights."""
    pieces = [piece for example in examples for piece in cut_example(example, 96)][:_STEP_PIECES]
    texts, optimizer = [example.text for example in examples], nlp.create_optimizer()
    return {
        "A batch": count(lambda: list(nlp.pipe(texts))),
        "A step": count(lambda: nlp.update(pieces, sgd=optimizer)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=MODEL)
    parser.add_argument("gold", nargs="?", default="corpus/genia/dev.spacy")
    options = parser.parse_args()
    nlp = spacy.load(options.model)
    counts = count_both(nlp, list(Corpus(options.gold, limit=_BATCH_TEXTS)(nlp)))
    rows = [
        [f"{task}, {direction}, in {place}", str(number)]
        for task, places in counts.items()
        for (direction, place), number in sorted(places.items())
    ]
    print(markdown_table(["Transfers", "Count"], rows))


if __name__ == "__main__":
    main()
