"""Run one step of project.yml."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from wasabi import msg

from spacy_pnrnet.cli import check_command
from spacy_pnrnet.cli.failure import plain_errors
from spacy_pnrnet.corpus.splits import PARTS
from spacy_pnrnet.datasets.named import get_corpus
from spacy_pnrnet.datasets.published import PUBLISHED
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.formats.options import Empty, Misaligned, Options, TokenizerKind, Unit

from .configure import Choices
from .device import choose_device
from .evaluate import evaluate
from .job import ASSETS, AUTO, Job, corpus_folder
from .package import package
from .tables import TABLES, write_tables
from .train import train

_STEPS = ("fetch", "convert", "check", "train", "evaluate", "package", "paper-tables")


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def number_list(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


# Each is None when it is "auto".
_VARIABLES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("config", "lang", "encoder", "vectors", "tagger", "base"), str),
    **dict.fromkeys(("format", "encoding", "annotators", "layer", "text_field", "group"), str),
    **dict.fromkeys(("name", "license"), str),
    "data": lambda text: Path(text).expanduser(),
    "tokenizer": TokenizerKind,
    "offsets": Unit,
    "empty": Empty,
    "misaligned": Misaligned,
    "epochs": count,
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.workflow", description=__doc__)
    parser.add_argument("step", choices=_STEPS)
    parser.add_argument("--corpus", default="sample")
    for name in _VARIABLES:
        parser.add_argument(f"--{name}", default=AUTO)
    parser.add_argument("--seed", default=0, type=int)
    parser.add_argument("--seeds", default="0", type=number_list)
    parser.add_argument("--tables", default="2,5,6", type=number_list)
    args = parser.parse_args(argv)
    with plain_errors():
        for name in _VARIABLES:
            setattr(args, name, _parse_variable(name, getattr(args, name)))
        _run_step(args)


def _parse_variable(name: str, text: str) -> Any:
    text = text.strip('"')  # On Windows, Weasel leaves an argument's quotes on it.
    try:
        return None if text == AUTO else _VARIABLES[name](text)
    except ValueError:
        raise InputError(f"--vars.{name} cannot be {text!r}. See docs/workflow.md.") from None


def _given(kind: type, args: argparse.Namespace) -> Any:
    """A dataclass, from the variables that are named after its fields and were set."""
    values = {field.name: getattr(args, field.name, None) for field in fields(kind)}
    return kind(**{name: value for name, value in values.items() if value is not None})


def _run_step(args: argparse.Namespace) -> None:
    corpus = get_corpus(args.corpus)
    if args.lang not in (None, corpus.lang) and not corpus.is_custom:
        raise InputError(f"{args.corpus} is in {corpus.lang!r}. --vars.lang is for custom data.")
    if args.step == "fetch":
        corpus.fetch(ASSETS, args.data)
        msg.good(f"{corpus.title}: ready")
        if corpus.credit:
            print(f"{corpus.credit}. Licence: {corpus.licence}.")
    elif args.step == "convert":
        output, options = corpus_folder(args.corpus), _given(Options, args)
        print(*corpus.convert(ASSETS, output, options, args.data, args.group), sep="\n")
    else:
        _run_job_step(Job.resolve(args.corpus, args.config or AUTO, choose_device()), args)


def _run_job_step(job: Job, args: argparse.Namespace) -> None:
    msg.info(f"Device: {job.device.description}. Config: {job.config_path}")
    if job.device.advice:
        msg.warn(job.device.advice)
    if args.step == "check":
        published = args.corpus if args.corpus in PUBLISHED else None
        data = [job.data(part) for part in PARTS]
        check_command(data, config=job.config_path, corpus=published, lang=None, spans_key="sc")
    elif args.step == "train":
        train(job, _given(Choices, args))
    elif args.step == "evaluate":
        evaluate(job)
    elif args.step == "package":
        package(job, args.name, args.license)
    elif set(args.tables) <= TABLES.keys():
        write_tables(job, _given(Choices, args), args.tables, args.seeds)
    else:
        raise InputError(f"--vars.tables takes any of {', '.join(map(str, TABLES))}.")


if __name__ == "__main__":
    main()
