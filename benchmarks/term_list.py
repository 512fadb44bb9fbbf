"""Time and memory to match a list of 500,000 terms in 10,000 abstracts.

The abstracts are GENIA's and BC5CDR's, repeated. The terms are their mentions, and then random
runs of their words, half of them with a made-up word, as a real list has many that no text does.
"""

import csv
import time
from itertools import cycle, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import spacy_pnrnet as pnr
from spacy_pnrnet.tokenizer import blank
from spacy_pnrnet.training.configs import Choices
from spacy_pnrnet.training.teachers import Teachers

from .measure import in_new_process, markdown_table, peak_megabytes, read_corpus

_TERMS, _ABSTRACTS = 500_000, 10_000


def match(terms: Path, texts: list[str]) -> list[str]:
    began = time.process_time()
    teachers, nlp = Teachers(Choices(terms=terms), -1), blank("en", fine=True)
    loaded = time.process_time()
    matches = sum(len(teachers.match(nlp.make_doc(t))) for t in islice(cycle(texts), _ABSTRACTS))
    figures = (matches, loaded - began, time.process_time() - loaded, peak_megabytes())
    return [f"{figure:,.0f}" for figure in figures]


def main() -> None:
    docs, chance = [*read_corpus("genia", "train"), *read_corpus("bc5cdr", "train")], Random(0)
    terms = {mention.text: mention.label for doc in docs for mention in pnr.mentions(doc)}
    words = [token.text for doc in docs for token in doc if token.is_alpha and not token.is_stop]
    while len(terms) < _TERMS:
        made_up = ["".join(chance.choices("abcdeilmnoprstu", k=10))] * chance.randint(0, 1)
        terms[" ".join([*chance.choices(words, k=chance.randint(2, 4)), *made_up])] = "Other"
    with TemporaryDirectory() as folder:
        with Path(folder, "terms.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("term", "label"), *terms.items()])
        row = in_new_process(match, Path(file.name), [doc.text for doc in docs])
    print(markdown_table(["Matches", "Seconds to load", "Seconds to match", "Peak MB"], [row]))


if __name__ == "__main__":
    main()
