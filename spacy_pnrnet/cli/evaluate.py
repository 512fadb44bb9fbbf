"""Score a pipeline on a DocBin, and lay the scores out as tables."""

import zlib
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.training import Corpus, Example
from spacy.util import minibatch
from tqdm import tqdm
from wasabi import table

from ..errors import InputError
from ..evaluation.breakdown import Breakdown
from ..evaluation.mistakes import Mistakes
from ..evaluation.pages import render_report
from ..files import write_text
from ..mentions import Mention, describe_annotations, gold_mentions, mentions
from ..pipeline.loading import find_pnrnet, load_pipeline


def read_examples(path: Path, nlp: Language) -> list[Example]:
    if not path.exists():
        raise InputError(f"{path}: there is no such file.")
    try:
        return list(Corpus(path)(nlp))
    except (ValueError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as a DocBin. {error}") from None


def evaluate(
    model: str | Path,
    data: Path,
    spans_key: str | None = None,
    *,
    output: Path | None = None,
    html: Path | None = None,
    gpu_id: int = -1,
) -> dict[str, Any]:
    """Any pipeline that writes spans or `doc.ents` will do. Proposals are scored too."""
    nlp = load_pipeline(model, gpu_id)
    pipe = find_pnrnet(nlp, spans_key)
    spans_key = spans_key or (pipe.spans_key if pipe else "sc")
    everything = read_examples(data, nlp)
    examples = [example for example in everything if spans_key in example.reference.spans]
    if not examples:
        found = describe_annotations(example.reference for example in everything)
        raise InputError(f"{data}: there is no gold in doc.spans[{spans_key!r}]. {found}")

    sets_ents = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    numbers = (n for n, each in enumerate(everything, 1) if spans_key in each.reference.spans)
    final, proposed, mistakes = Breakdown(), Breakdown(), Mistakes()
    for batch in minibatch(tqdm(examples, unit=" docs", leave=False, disable=None), nlp.batch_size):
        docs = list(nlp.pipe(example.predicted for example in batch))
        if spans_key not in docs[0].spans and not sets_ents:
            raise InputError(f"{model}: the pipeline writes nothing to doc.spans[{spans_key!r}].")
        proposals = pipe.propose(docs) if pipe else [[]] * len(docs)
        for example, doc, found_first in zip(batch, docs, proposals, strict=True):
            gold = gold_mentions(example.reference, spans_key)
            predicted = mentions(doc, spans_key)
            if spans_key not in doc.spans:
                predicted = [Mention.at(e.start_char, e.end_char, e.label_) for e in doc.ents]
            final.add(example.reference, gold, predicted)
            mistakes.add(f"Document {next(numbers)}", example.reference, gold, predicted)
            proposed.add(example.reference, gold, [span.to_mention(doc) for span in found_first])
    scores = {
        "documents": len(examples),
        "unannotated_documents": len(everything) - len(examples),
        **final.to_dict(),
        "proposals": proposed.to_dict() if pipe and pipe.makes_proposals else None,
    }
    if output is not None:
        write_text(output, srsly.json_dumps(scores, indent=2))
    if html is not None:
        write_text(html, render_report(f"{model} on {data}", scores, mistakes))
    return scores


def format_scores(scores: dict[str, Any]) -> str:
    def rows(stage: dict[str, Any], group: str) -> dict[str, Any]:
        totals = ("overall", "localisation", "classification")
        return stage[f"by_{group}"] if group else {name: stage[name] for name in totals}

    proposals = scores["proposals"]
    parts = [f"Scored {scores['documents']:,} documents.\n"]
    if scores["unannotated_documents"]:
        parts.append(f"Left out {scores['unannotated_documents']:,} that are unannotated.\n")
    for group in ("", "label", "length", "nesting", "depth"):
        header = [group.capitalize(), "Gold", "P", "R", "F1"]
        lines = []
        for name, row in rows(scores, group).items():
            figures = [row["p"], row["r"], row["f"]]
            if proposals:
                figures.append(rows(proposals, group).get(name, {"f": 0.0})["f"])
            lines.append([name, row["gold"], *(f"{100 * figure:.2f}" for figure in figures)])
        header += ["Proposals F1"] if proposals else []
        aligns: Any = ["l"] + ["r"] * (len(header) - 1)
        parts.append(table(lines, header=header, divider=True, aligns=aligns))
    return "".join(parts)
