"""One trial of a config's encoder, rates or epochs, on part of a corpus, scored on dev.

Other settings go in SPACY_CONFIG_OVERRIDES. The last step's weights are scored.
"""

import argparse
import random
import time
from pathlib import Path
from typing import Any

from scripts.corpora.named import CORPORA
from spacy_pnrnet.data.annotations.span_groups import gold_mentions
from spacy_pnrnet.data.corpus.split.parts import FEWEST_MENTIONS_TO_SPLIT
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.evaluation.scoring import load_gold, tag_records
from spacy_pnrnet.evaluation.threshold import THRESHOLDS, lowered_threshold, sweep_thresholds

from .measure import markdown_table, read_corpus, train_quietly

_DEV_DOCUMENTS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a folder of corpus/")
    parser.add_argument("output", type=Path)
    parser.add_argument("--documents", type=int, help="how many to train on; by default, all")
    parser.add_argument("--config", default="gpu")
    parser.add_argument("--encoder")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    docs = read_corpus(options.corpus, "train")
    random.Random(options.seed).shuffle(docs)  # as `little_data` draws them
    settings = {name: getattr(options, name) for name in ("config", "encoder", "epochs", "seed")}
    tokenizer = CORPORA[options.corpus].tokenizer or "standard"
    docs, dev = docs[: options.documents], read_corpus(options.corpus, "dev")[:_DEV_DOCUMENTS]
    if sum(len(gold_mentions(doc)) for doc in docs) >= FEWEST_MENTIONS_TO_SPLIT:
        # Otherwise one would be drawn from the documents. It has nothing to choose.
        once = {"recipe.checkpoints": 1, "recipe.min_proposal_scores": [], "recipe.threshold": 0.3}
        settings |= {"dev": dev[:1], "overrides": once}
    began = time.process_time()
    nlp = train_quietly(docs, options.output, tokenizer=tokenizer, **settings)
    minutes = (time.process_time() - began) / 60
    pipe: Any = nlp.get_pipe("pnrnet")
    threshold, (records, _) = pipe.threshold, load_gold(dev, Options())
    with lowered_threshold(pipe, THRESHOLDS[0]):
        tagged = (found for _, _, found in tag_records(nlp, records, pipe.spans_key))
        pairs = list(zip(map(gold_mentions, dev), tagged, strict=True))
    scores = sweep_thresholds(pairs, THRESHOLDS)
    best = max(scores, key=lambda each: scores[each].fscore)
    figures = [f"{100 * scores[each].fscore:.1f} at {each}" for each in (threshold, best)]
    row = [options.output.name, *figures, f"{minutes:.1f}"]
    print(markdown_table(["Trial", "Dev F1", "At best", "CPU minutes"], [row]))


if __name__ == "__main__":
    main()
