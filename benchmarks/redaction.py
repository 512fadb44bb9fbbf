"""How often a certified recall holds on new text, and how fast `redact` is beside `predict`."""

import argparse
import random
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import srsly
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

import spacy_pnrnet as pnr
from spacy_pnrnet.data.annotations.span_groups import gold_mentions
from spacy_pnrnet.data.records.options import Format
from spacy_pnrnet.data.records.sources import Slice
from spacy_pnrnet.deploy.inputs import Collection
from spacy_pnrnet.deploy.redaction import Redaction
from spacy_pnrnet.deploy.slices import tag_to_file
from spacy_pnrnet.deploy.styles import Style
from spacy_pnrnet.deploy.tagger import Tagger, Task
from spacy_pnrnet.evaluation.certification import choose_plan, require_enough_gold, score_docs
from spacy_pnrnet.evaluation.leaks import Leaks
from spacy_pnrnet.model.windows import cut_windows
from spacy_pnrnet.pipeline.loading import find_span_pipe

from .measure import markdown_table

_DRAWS, _ROUNDS, _TIMED_WORDS = 20, 5, 10_000


def read_held_out(corpus: Path) -> list[Doc]:
    bins = (DocBin().from_disk(corpus / f"{part}.spacy") for part in ("dev", "test"))
    return [doc for each in bins for doc in each.get_docs(Vocab())]


def recall(model: str, docs: Sequence[Doc]) -> Iterator[list[str]]:
    """Each draw certifies on a random half of the documents, and is tested on the other half."""
    yield ["Asked", "Holds in", "Refused", "Mean recall", "Lowest", "Text hidden", "Times the gold"]
    pipe = find_span_pipe(nlp := pnr.load(model)).pipe
    labels, confidence = pipe.redaction.labels, pipe.redaction.confidence
    scored, golds = score_docs(nlp, docs), list(map(gold_mentions, docs))
    for asked in (0.95, 0.99):
        counts = []
        for seed in range(_DRAWS):
            order = random.Random(seed).sample(range(len(docs)), len(docs))
            dev, test = order[: len(docs) // 2], order[len(docs) // 2 :]
            try:
                require_enough_gold([docs[i] for i in dev], "sc", labels, asked, confidence)
            except pnr.InputError:
                continue
            given = [scored[i] for i in dev], [golds[i] for i in dev]
            plan = choose_plan(*given, labels, asked, confidence, pipe.threshold)
            leaks = Leaks(labels)
            for i in test:
                doc = scored[i].doc
                leaks.add("", doc, golds[i], [s.to_mention(doc) for s in plan.cover(scored[i])])
            counts.append(leaks.to_dict()["overall"])
        recalls = [n["hidden_words"] / n["words"] for n in counts]
        row = [str(asked), str(sum(r >= asked for r in recalls)), str(_DRAWS - len(counts))]
        if counts:
            row += [f"{mean(recalls):.1%}", f"{min(recalls):.1%}"]
            row += [f"{mean(n['all_hidden'] / n['all_words'] for n in counts):.1%}"]
            row += [f"{mean(n['all_hidden'] / n['words'] for n in counts):.2f}"]
        yield row + [""] * (7 - len(row))


def speed(model: str, docs: Sequence[Doc]) -> Iterator[list[str]]:
    """From file to file, without loading. The first column has the pipeline's word scores off."""
    yield ["Words/s", "`predict`, uncertified", "`predict`", "`redact`"]
    words = [token.text for doc in docs for token in doc][:_TIMED_WORDS]
    texts = {
        "Sentences": [" ".join(words[cut.start : cut.stop]) for cut in cut_windows(words)],
        "One text": [" ".join(words)],
    }
    nlp, plain = pnr.load(model), pnr.load(model)
    find_span_pipe(plain).pipe.redaction = None
    systems = [(plain, None), (nlp, None), (nlp, Redaction(Style.NUMBERED, (), ()))]
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")

        def seconds(pipeline: Language, redaction: Redaction | None) -> float:
            task = Task(
                model=model, collection=Collection(source), form=Format.JSONL, redaction=redaction
            )
            tag = partial(map, Tagger(task, pipeline).tag)
            began = time.perf_counter()
            tag_to_file(task, [Slice(source)], output, tag, lambda *_: None)
            return time.perf_counter() - began

        for name, own in texts.items():
            srsly.write_jsonl(source, ({"text": text} for text in own))
            rounds = [[seconds(*system) for system in systems] for _ in range(_ROUNDS)]
            yield [name, *(f"{len(words) / median(t):,.0f}" for t in zip(*rounds, strict=True))]


def main() -> None:
    tasks = {task.__name__: task for task in (recall, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("model", help="a pipeline that was trained with --min-recall")
    parser.add_argument("corpus", type=Path, help="a folder with dev.spacy and test.spacy")
    options = parser.parse_args()
    header, *rows = tasks[options.task](options.model, read_held_out(options.corpus))
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
