"""How often a training step and a tagged batch wait for the GPU, counted on a simulated one."""

import argparse

from spacy.training import Corpus

import spacy_pnrnet as pnr
from spacy_pnrnet.pipeline.reader import cut_for_training
from tests.second_device import simulated_gpu

from .measure import MODEL, markdown_table

_STEP_PIECES, _BATCH_TEXTS = 16, 32
_COLUMNS = ("waits", "uploads", "operations")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=MODEL)
    parser.add_argument("gold", nargs="?", default="corpus/genia/dev.spacy")
    options, rows = parser.parse_args(), []
    with simulated_gpu() as state:
        nlp = pnr.load(options.model)
        examples = list(Corpus(options.gold, limit=_BATCH_TEXTS)(nlp))
        pieces = list(cut_for_training(nlp, examples, 96))[:_STEP_PIECES]
        optimizer = nlp.create_optimizer()
        tasks = {
            f"Tagging {len(examples)} texts": lambda: list(nlp.pipe(e.text for e in examples)),
            f"A step on {len(pieces)} pieces": lambda: nlp.update(pieces, sgd=optimizer),
        }
        for name, work in tasks.items():
            work()
            state.counts.clear()
            work()
            rows.append([name, *(f"{state.counts[column]:,}" for column in _COLUMNS)])
    print(markdown_table(["Work", *map(str.capitalize, _COLUMNS)], rows))


if __name__ == "__main__":
    main()
