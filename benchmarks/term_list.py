"""What a look-up scores, and what a list of 500,000 terms costs.

The big list has the mentions of GENIA and BC5CDR, and then random runs of their words, half of
them with a made-up word, as a real list has many that no text does.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import spacy
import typer
from spacy.scorer import PRFScore
from spacy.tokens import DocBin

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.span_groups import gold_mentions
from spacy_pnrnet.data.tokenizer import blank
from spacy_pnrnet.lexicon.lexicon import Lexicon
from spacy_pnrnet.lexicon.matching import Term, TermMatcher
from spacy_pnrnet.lexicon.term_lists.reading import read_terms
from spacy_pnrnet.model.thinc_model import get_shim

from .measure import in_new_process, markdown_table, read_corpus
from .timing import System, measure

_TERMS, _ABSTRACTS = 500_000, 100

app = typer.Typer()


@app.command()
def score(
    test: Path, terms: Annotated[list[str], typer.Option()], train: Path | None = None
) -> None:
    """Of a look-up of these lists, and of any training gold's strings."""
    lexicon, nlp, total = Lexicon(TermMatcher(read_terms(terms))), blank("en", True), PRFScore()
    lexicon.add_gold(pnr.read(train) if train else [])
    for doc in pnr.read(test):
        sides = lexicon.look_up(nlp(doc.text)), gold_mentions(doc)
        total.score_set(*({mention.key for mention in side} for side in sides))
    row = [f"{100 * figure:.1f}" for figure in (total.precision, total.recall, total.fscore)]
    print(markdown_table(["P", "R", "F1"], [row]))


@app.command()
def speed(model: Path, rounds: int = 5) -> None:
    """Of a pipeline that was trained with --keep-terms, as it is and with the big list added."""
    nlp = spacy.load(model)
    pipe: Any = nlp.get_pipe("pnrnet")
    terms = _make_terms(get_shim(pipe.model).network.sizes.match_labels)
    began = time.process_time()
    pipe.add_terms(terms)
    print(f"{len(terms):,} terms were added in {time.process_time() - began:.1f} CPU seconds.")
    with TemporaryDirectory() as folder:
        big, gold = Path(folder, "big"), Path(folder, "gold.spacy")
        nlp.to_disk(big)
        DocBin(docs=read_corpus("bc5cdr", "dev")[:_ABSTRACTS]).to_disk(gold)
        systems = {"As it is": System(model), "With the big list": System(big)}
        results = measure(systems, gold, rounds, gpu_id=-1)
        loading = [in_new_process(_time_loading, system.model) for system in systems.values()]
    rows = [
        [name, f"{row['Words/s']:,.0f}", f"{seconds:.1f}"]
        for (name, row), seconds in zip(results.items(), loading, strict=True)
    ]
    print(markdown_table(["Pipeline", "Words/s", "Seconds to load"], rows))


def _make_terms(labels: Sequence[str]) -> list[Term]:
    docs, rng = [*read_corpus("genia", "train"), *read_corpus("bc5cdr", "train")], Random(0)
    names = {mention.text or "" for doc in docs for mention in pnr.mentions(doc)}
    words = [token.text for doc in docs for token in doc if token.is_alpha and not token.is_stop]
    while len(names) < _TERMS:
        made_up = ["".join(rng.choices("abcdeilmnoprstu", k=10))] * rng.randint(0, 1)
        names.add(" ".join([*rng.choices(words, k=rng.randint(2, 4)), *made_up]))
    return [Term(rng.choice(labels), s, f"X:{n}", s) for n, s in enumerate(sorted(names))]


def _time_loading(model: Path) -> float:
    began = time.perf_counter()
    spacy.load(model)("The first text.")
    return time.perf_counter() - began


if __name__ == "__main__":
    app()
