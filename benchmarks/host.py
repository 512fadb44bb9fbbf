"""The host's share of tagging and training: the time outside the forward and backward passes.

On a GPU this share is the limit. A one-layer encoder and a narrow network stand in for a fast
card, so the benchmark needs none. It uses only public interfaces, so it can time older releases.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import spacy
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from transformers import AutoTokenizer, RobertaConfig, RobertaModel

from spacy_pnrnet.model.windows import cut_windows
from spacy_pnrnet.network.encoder import TokenEncoder
from spacy_pnrnet.network.pnrnet import PnRNet
from spacy_pnrnet.pipeline.reader import cut_for_training

from .measure import markdown_table, read_corpus, train_quietly

_WIDTH, _PIECE_WORDS, _STEP_PIECES = 32, 96, 16
_PASSES = [
    (RobertaModel, "forward"),
    (TokenEncoder, "forward"),
    (PnRNet, "forward"),
    (torch.autograd, "backward"),
    (torch.autograd, "grad"),
]


def train_small_pipeline(output: Path) -> None:
    """It has RoBERTa's tokenizer, and trains so that it finds a realistic number of mentions."""
    encoder = output.with_name(f"{output.name}-encoder")
    tokenizer = AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    tokenizer.save_pretrained(encoder)
    sizes: Any = {"hidden_size": _WIDTH, "intermediate_size": _WIDTH, "num_attention_heads": 2}
    config = RobertaConfig(**sizes, num_hidden_layers=1, max_position_embeddings=514)
    config.vocab_size = len(tokenizer)
    RobertaModel(config).save_pretrained(encoder)
    model = {"width": _WIDTH, "feed_forward_width": _WIDTH, "attention_heads": 2}
    model |= {"decoder_depth": 3, "consistency_weight": 0, "tok2vec.encoder.bfloat16": False}
    overrides: dict[str, Any] = {f"components.pnrnet.model.{k}": v for k, v in model.items()}
    overrides["training.optimizer.learn_rate.initial_rate"] = 4e-4
    train, dev = read_corpus("gum", "train"), read_corpus("gum", "dev")
    options = {"config": "gpu", "encoder": encoder, "epochs": 4, "gpu_id": -1}
    train_quietly(train, output, dev=dev, overrides=overrides, **options)


@contextmanager
def _clocking_passes() -> Iterator[list[float]]:
    """Collects the seconds of each forward and backward pass."""
    seconds: list[float] = []

    def clocked(function: Callable) -> Callable:
        def run(*arguments: Any, **keywords: Any) -> Any:
            started = time.perf_counter()
            result = function(*arguments, **keywords)
            seconds.append(time.perf_counter() - started)
            return result

        return run

    with ExitStack() as patches:
        for owner, name in _PASSES:
            patches.enter_context(patch.object(owner, name, clocked(getattr(owner, name))))
        yield seconds


def host_seconds(work: Callable[[], object]) -> float:
    with _clocking_passes() as passes:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started - sum(passes)


def time_tagging(nlp: Language, rounds: int) -> Iterator[list[str]]:
    """Each round has new text, so that no cache has seen it. The first round is not counted."""
    cuts = ((d, c) for d in read_corpus("gum", "train") for c in cut_windows([t.text for t in d]))
    sentences = [doc[cut.start : cut.stop].text for doc, cut in cuts]
    novels = [doc.text for doc in read_corpus("litbank", "train")]
    abstracts = [doc.text for doc in read_corpus("genia", "train")]
    for name, texts, tag in (
        ("`nlp.pipe` on long texts", novels, nlp.pipe),
        ("`nlp.pipe` on abstracts", abstracts, nlp.pipe),
        ("`nlp.pipe` on sentences", sentences[::2], nlp.pipe),
        ("`nlp(text)` on sentences", sentences[1::2], partial(map, nlp)),
    ):
        samples = []
        for start in range(rounds + 1):
            docs: list[Doc] = []
            seconds = host_seconds(partial(docs.extend, tag(texts[start :: rounds + 1])))
            samples.append(seconds / sum(map(len, docs)))
        yield [name, f"{1e6 * median(samples[1:]):.1f} µs a word"]


def time_training(nlp: Language, rounds: int) -> list[str]:
    """A round is an epoch over the same examples."""
    whole = (Example(nlp.make_doc(doc.text), doc) for doc in read_corpus("gum", "dev"))
    pieces = list(cut_for_training(nlp, whole, _PIECE_WORDS))
    batches = list(spacy.util.minibatch(pieces, _STEP_PIECES))
    block = nlp.config.interpolate()["training"]["optimizer"]
    optimizer = registry.resolve({"optimizer": block})["optimizer"]
    epoch = lambda: [nlp.update(batch, sgd=optimizer) for batch in batches]  # noqa: E731
    seconds = median([host_seconds(epoch) for _ in range(rounds + 1)][1:])
    title = f"`nlp.update` on {sum(map(len, pieces)) / len(batches):,.0f} words"
    return [title, f"{1000 * seconds / len(batches):.1f} ms a step"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default="training/host", help="made if it is absent")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    if not options.model.exists():
        train_small_pipeline(options.model)
    nlp = spacy.load(options.model)
    rows = [*time_tagging(nlp, options.rounds), time_training(nlp, options.rounds)]
    print(markdown_table(["Work", "Host time"], rows))


if __name__ == "__main__":
    main()
