"""Where tagging spends its time, on raw GENIA test abstracts. See docs/how/performance.md."""

import argparse
import time
from collections import Counter
from typing import Any

import spacy
import torch

from spacy_pnrnet.model.thinc_model import get_shim

from .measure import markdown_table, read_corpus

_REST = "Proposing, decoding and the rest"


def measure(model: str, texts: list[str]) -> dict[str, float]:
    """Each stage's CPU seconds."""
    # With more, batches would run side by side, and their stages overlap.
    torch.set_num_threads(1)
    nlp = spacy.load(model)
    pipe: Any = nlp.get_pipe("pnrnet")
    network, encoder = get_shim(pipe.model).network, get_shim(pipe.model).encoder
    stages = {
        "Tokenizer": (nlp, "make_doc"),
        "Encoder": (encoder, "forward") if encoder else (pipe.model.layers[0], "_func"),
        "BiLSTM": (network.encoder, "forward"),
        "Pyramid": (network.pyramid, "forward"),
        "Decoder": (network.refiner, "forward"),
        "Heads": (network.heads, "forward"),
    }
    seconds: Any = Counter(dict.fromkeys(stages, 0))

    def clock(stage: str, owner: Any, method: str) -> None:
        work = getattr(owner, method)

        def timed(*arguments: Any, **keywords: Any) -> Any:
            seconds[stage] -= time.process_time()
            result = work(*arguments, **keywords)
            seconds[stage] += time.process_time()
            return result

        setattr(owner, method, timed)

    list(nlp.pipe(texts[:8]))
    for stage, (owner, method) in stages.items():
        clock(stage, owner, method)
    started = time.process_time()
    list(nlp.pipe(texts))
    return {**seconds, _REST: time.process_time() - started - seconds.total()}


def main() -> None:
    names = ["cpu", "cnn"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    texts = [doc.text for doc in read_corpus("genia", "test")]
    results = {
        name: measure(f"training/genia-{name}/model-best", texts)
        for name in parser.parse_args().only
    }
    rows = [
        [stage, *(f"{r[stage] / sum(r.values()):.0%}" for r in results.values())]
        for stage in next(iter(results.values()))
    ]
    print(markdown_table(["Share of the time", *results], rows))


if __name__ == "__main__":
    main()
