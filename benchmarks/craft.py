"""Six articles of CRAFT: alone, with the ontologies and plain text, and with identifiers."""

import argparse
from pathlib import Path
from typing import Any

import spacy_pnrnet as pnr
from spacy_pnrnet.lexicon.lexicon import Lexicon
from spacy_pnrnet.lexicon.matching import TermMatcher
from spacy_pnrnet.lexicon.term_lists.reading import read_terms

from .measure import markdown_table, train_quietly

RUNS: dict[str, dict[str, Any]] = {
    "alone": {},
    "keep": {"keep_terms": True},
    "link": {"link": True},
}
COLUMNS = ["Run", "F1", "Look-up", "With ids", "Look-up", "Minutes"]


def measure(folder: Path, name: str, part: str) -> list[str]:
    """Look-up has what the run had: the gold's strings, and any ontologies."""
    lists = sorted((folder / "ontologies").iterdir()) if RUNS[name] else []
    more = {"terms": lists, "unlabelled": folder / "plain"} if lists else {}
    output = Path("training", "craft", name)
    nlp = train_quietly(folder / "train", output, config="cpu", **RUNS[name], **more)
    return score(nlp, folder, lists, part, name)


def score(nlp: Any, folder: Path, lists: list[Path], part: str, name: str) -> list[str]:
    lexicon = Lexicon(TermMatcher(read_terms(lists)) if lists else None)
    lexicon.add_gold(pnr.read(folder / "train"))
    ours = pnr.evaluate(nlp, folder / part, look_up=lexicon.look_up)
    sides = ours, ours["look_up"]
    spans = [f"{100 * side['overall']['f']:.1f}" for side in sides]
    ids = [f"{100 * side['ids']['end_to_end']['f']:.1f}" if ours["ids"] else "" for side in sides]
    return [name, *spans, *ids, f"{nlp.meta['training']['minutes']:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with train, dev, test, plain and ontologies")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    rows = [measure(options.folder, name, options.part) for name in options.runs]
    print(markdown_table(COLUMNS, rows))


if __name__ == "__main__":
    main()
