"""Run one step of project.yml."""

import argparse
from pathlib import Path
from typing import Any

from wasabi import msg

from spacy_pnrnet.cli.failure import plain_errors
from spacy_pnrnet.data.corpus.split.parts import explain_no_score
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.pipeline.device import share_gpu_with_spacy
from spacy_pnrnet.training.base import options_of_base
from spacy_pnrnet.training.configs import import_code, read_config
from spacy_pnrnet.training.data_check import check_corpus, format_problems
from spacy_pnrnet.training.options import TrainOptions
from spacy_pnrnet.training.published import PUBLISHED
from spacy_pnrnet.training.summary import summarize

from ..corpora.named import get_corpus
from .job import ASSETS, Job, corpus_folder
from .paper_tables import TABLES, write_tables
from .variables import AUTO, DEFAULTS, PATHS, READING, READING_TEXTS, STEPS, TRAINING
from .wheels import package


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.workflow.steps", description=__doc__)
    parser.add_argument("step", choices=STEPS)
    for name, default in DEFAULTS.items():
        parser.add_argument(f"--{name}", default=default)
    args = parser.parse_args(argv)
    with plain_errors():
        for name in DEFAULTS:
            setattr(args, name, _parse_variable(name, getattr(args, name)))
        _run_step(args)


def _parse_variable(name: str, text: str) -> Any:
    """None for "auto". The option models convert most values from text themselves."""
    text = text.strip('"')  # On Windows, Weasel leaves an argument's quotes on.
    if text == AUTO:
        return None
    if name not in ("seeds", "tables"):
        return Path(text).expanduser() if name in PATHS else text
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        raise InputError(f"--vars.{name} takes numbers such as 0,1,2, not {text!r}.") from None


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def _run_step(args: argparse.Namespace) -> None:
    corpus = get_corpus(args.corpus)
    options, _ = TrainOptions.split_from(_given(args, *TRAINING))
    if args.lang not in (None, corpus.lang) and not corpus.is_custom:
        raise InputError(f"{args.corpus} is in {corpus.lang!r}. --vars.lang is for custom data.")
    if args.step == "fetch":
        corpus.fetch(ASSETS, args.data)
        msg.good(f"{corpus.title}: ready")
        if corpus.credit:
            print(f"{corpus.credit}. Licence: {corpus.licence}.")
    elif args.step == "convert":
        given = _given(args, *READING)
        reading = Options.of(**given | (options_of_base(args.base, given) if args.base else {}))
        settings = reading, args.data, options.group, options.hold_out, options.learns_from_text
        print(*corpus.convert(ASSETS, corpus_folder(args.corpus), *settings), sep="\n")
    else:
        _run_job_step(args, options)


def _run_job_step(args: argparse.Namespace, options: TrainOptions) -> None:
    share_gpu_with_spacy(options.device.gpu_id)
    job = Job.resolve(args.corpus, args.config, options.device)
    code = import_code(read_config(job.config_path))
    if args.step == "package":
        return package(job, args.name, args.license, args.version, code)
    if args.step == "paper-tables":
        return write_tables(job, options, args.tables or list(TABLES), args.seeds or [0])
    if args.step == "check":
        name = args.corpus if args.corpus in PUBLISHED else None
        tables, problems = check_corpus(job.read_corpus(), job.config_path, name)
        return print(tables, format_problems(problems), sep="\n")
    run = job.run(options, Options.of(**_given(args, *READING_TEXTS)), args.step == "train")
    if args.step == "evaluate":
        return print(summarize(run, job.report(run), explain_no_score()))
    if len(run.corpus.parts) == 1:
        msg.warn(explain_no_score())
    run.train()


if __name__ == "__main__":
    main()
