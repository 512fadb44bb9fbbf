"""What a look-up scores, and the CPU time that a list of 500,000 terms takes.

The big list has the mentions of GENIA and BC5CDR, and then random runs of their words, half of
them with a made-up word, as a real list has many that no text does.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from spacy.scorer import PRFScore
from spacy.tokens import Doc

import spacy_pnrnet as pnr
from spacy_pnrnet.annotations.span_groups import gold_mentions
from spacy_pnrnet.lexicon.lexicon import Lexicon
from spacy_pnrnet.lexicon.matching import Term, TermMatcher
from spacy_pnrnet.lexicon.term_lists import read_terms
from spacy_pnrnet.tokenizer import blank

from .measure import in_new_process, markdown_table, peak_megabytes, read_corpus

_TERMS, _ABSTRACTS = 500_000, 1000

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
def speed() -> None:
    docs, chance = [*read_corpus("genia", "train"), *read_corpus("bc5cdr", "train")], Random(0)
    terms = {m.text or "": m.label for doc in docs for m in pnr.mentions(doc)}
    words = [token.text for doc in docs for token in doc if token.is_alpha and not token.is_stop]
    while len(terms) < _TERMS:
        made_up = ["".join(chance.choices("abcdeilmnoprstu", k=10))] * chance.randint(0, 1)
        terms[" ".join([*chance.choices(words, k=chance.randint(2, 4)), *made_up])] = "Other"
    listed = [Term(label, text, f"X:{n}", text) for n, (text, label) in enumerate(terms.items())]
    began = time.process_time()
    lexicon = Lexicon(TermMatcher(listed))
    built = time.process_time() - began
    with TemporaryDirectory() as folder:
        Path(folder, "lexicon").write_bytes(lexicon.to_bytes())
        texts = [doc.text for doc in chance.sample(docs, _ABSTRACTS)]
        row = in_new_process(_load_and_match, Path(folder, "lexicon"), texts)
    header = ["Seconds to build", "To load", "Tokens/s, find", "Tokens/s, look-up", "Added MB"]
    print(markdown_table(header, [[f"{built:.1f}", *row]]))


def _load_and_match(saved: Path, texts: Iterable[str]) -> list[str]:
    docs = list(blank("en", fine=True).pipe(texts))
    before, began = peak_megabytes(), time.process_time()
    lexicon = Lexicon().from_bytes(saved.read_bytes())
    loading = time.process_time() - began
    rates = (_rate(method, docs) for method in (lexicon.find, lexicon.look_up))
    return [f"{loading:.1f}", *rates, f"{peak_megabytes() - before:,.0f}"]


def _rate(method: Callable[[Doc], object], docs: Sequence[Doc]) -> str:
    began = time.process_time()
    for doc in docs:
        method(doc)
    return f"{sum(map(len, docs)) / (time.process_time() - began):,.0f}"


if __name__ == "__main__":
    app()
