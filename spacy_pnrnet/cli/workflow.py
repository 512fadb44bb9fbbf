"""Run one step of project.yml."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wasabi import msg

from ..corpus.splits import explain_no_score
from ..datasets.named import get_corpus
from ..datasets.published import PUBLISHED
from ..errors import InputError
from ..evaluation.score_tables import format_scores
from ..records.options import Empty, Misaligned, Options, TokenizerKind, Unit
from ..training.configs import Choices, import_code, read_config
from ..training.data_check import check, format_problems
from ..training.device import choose_device
from ..training.fine_tuning import options_of_base
from ..workflow.job import ASSETS, Job, corpus_folder
from ..workflow.packaging import package
from ..workflow.paper_tables import TABLES, write_tables
from .failure import plain_errors
from .shared_options import CHOICES, SPANS, TEXTS, TOKENS

_AUTO = "auto"
_STEPS = ("fetch", "convert", "check", "train", "evaluate", "package", "paper-tables")


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def switch(text: str) -> bool:
    return ["false", "true"].index(text.lower()) == 1


def number_list(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


# Each is None when it is "auto".
_VARIABLES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("config", "lang", "encoder", "vectors", "tagger", "base"), str),
    **dict.fromkeys(("format", "encoding", "annotators", "layer", "text_field", "group"), str),
    **dict.fromkeys(("name", "license", "version", "labels", "token_column", "tag_names"), str),
    **dict.fromkeys(("skip_bad", "partial", "keep_terms", "hold_out"), switch),
    **dict.fromkeys(("data", "terms", "unlabelled"), lambda text: Path(text).expanduser()),
    "teacher": str,
    "minutes": float,
    "tokenizer": TokenizerKind,
    "offsets": Unit,
    "empty": Empty,
    "misaligned": Misaligned,
    "epochs": count,
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m spacy_pnrnet.cli.workflow", description=__doc__
    )
    parser.add_argument("step", choices=_STEPS)
    parser.add_argument("--corpus", default="sample")
    for name in _VARIABLES:
        parser.add_argument(f"--{name}", default=_AUTO)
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
        return None if text == _AUTO else _VARIABLES[name](text)
    except ValueError:
        raise InputError(f"--vars.{name} cannot be {text!r}. See docs/workflow.md.") from None


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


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
        reading = _given(args, *TOKENS, "misaligned", "partial", *SPANS)
        options = Options.of(**reading | (options_of_base(args.base, reading) if args.base else {}))
        taught = Choices(**_given(args, *CHOICES)).uses_plain_text
        output, hold_out = corpus_folder(args.corpus), bool(args.hold_out)
        print(
            *corpus.convert(ASSETS, output, options, args.data, args.group, hold_out, taught),
            sep="\n",
        )
    else:
        _run_job_step(Job.resolve(args.corpus, args.config, choose_device()), args)


def _run_job_step(job: Job, args: argparse.Namespace) -> None:
    job.device.announce(None if args.base and not args.config else job.config_path)
    reading = Options.of(**_given(args, "labels", *TEXTS))
    choices = Choices(**_given(args, *CHOICES, "version"), reading=reading)
    code = import_code(read_config(job.config_path))
    if args.step == "check":
        tables, problems = check(
            list(job.parts().values()),
            config=job.config_path,
            corpus=args.corpus if args.corpus in PUBLISHED else None,
            uses_plain_text=choices.uses_plain_text,
        )
        print(tables, format_problems(problems), sep="\n")
    elif args.step == "train":
        job.train(choices)
    elif args.step == "evaluate":
        scores = job.evaluate()
        print(
            f"{format_scores(scores)}\nThe errors are in {job.report}"
            if scores
            else explain_no_score()
        )
    elif args.step == "package":
        package(job, args.name, args.license, args.version, code)
    elif set(args.tables) <= TABLES.keys():
        write_tables(job, choices, args.tables, args.seeds)
    else:
        raise InputError(f"--vars.tables takes any of {', '.join(map(str, TABLES))}.")


if __name__ == "__main__":
    main()
