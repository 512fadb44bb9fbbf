"""Run one step of project.yml."""

import argparse
from pathlib import Path
from typing import Any

from wasabi import msg

from spacy_pnrnet.cli.failure import plain_errors
from spacy_pnrnet.cli.shared_options import CHOICES, OPTIONS, SPANS, TEXTS, TOKENS
from spacy_pnrnet.data.corpus.split.parts import explain_no_score
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.pipeline.device import share_gpu_with_spacy
from spacy_pnrnet.pipeline.loading import load_pipeline
from spacy_pnrnet.training.configs import import_code, read_config
from spacy_pnrnet.training.data_check import check_corpus, format_problems
from spacy_pnrnet.training.options import Choices
from spacy_pnrnet.training.published import PUBLISHED
from spacy_pnrnet.training.stages.fine_tuning import options_of_base
from spacy_pnrnet.training.summary import summarize

from ..corpora.named import get_corpus
from .job import ASSETS, Job, corpus_folder, require
from .paper_tables import TABLES, write_tables
from .wheels import package

_AUTO = "auto"
_STEPS = ("fetch", "convert", "check", "train", "evaluate", "package", "paper-tables")


_KINDS: dict[str, Any] = {
    **{name: kind for name, (kind, _, _) in OPTIONS.items()},
    **{"name": str, "license": str, "version": str, "data": Path, "seeds": str, "tables": str},
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m spacy_pnrnet.cli.workflow", description=__doc__
    )
    parser.add_argument("step", choices=_STEPS)
    parser.add_argument("--corpus", default="sample")
    for name in _KINDS:
        parser.add_argument(f"--{name}", default=_AUTO)
    args = parser.parse_args(argv)
    with plain_errors():
        for name in _KINDS:
            setattr(args, name, _parse_variable(name, getattr(args, name)))
        _run_step(args)


def _parse_variable(name: str, text: str) -> Any:
    """None for "auto"."""
    text, kind = text.strip('"'), _KINDS[name]  # On Windows, Weasel leaves an argument's quotes on.
    try:
        if text == _AUTO:
            return None
        if kind is bool:
            return ["false", "true"].index(text.lower()) == 1
        if name in ("seeds", "tables"):
            return [int(number) for number in text.split(",")]
        return Path(text).expanduser() if kind in (Path, list[str]) else kind(text)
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
        is_taught = Choices(**_given(args, "terms", "unlabelled", "teacher")).learns_from_text
        settings = options, args.data, args.group, bool(args.hold_out), is_taught
        print(*corpus.convert(ASSETS, corpus_folder(args.corpus), *settings), sep="\n")
    else:
        _run_job_step(args, Choices(**_given(args, *CHOICES, "version")))


def _run_job_step(args: argparse.Namespace, choices: Choices) -> None:
    share_gpu_with_spacy(choices.device.gpu_id)
    job = Job.resolve(args.corpus, args.config, choices.device)
    code = import_code(read_config(job.config_path))
    if args.step == "package":
        return package(job, args.name, args.license, args.version, code)
    if args.step == "paper-tables":
        return write_tables(job, choices, args.tables or list(TABLES), args.seeds or [0])
    run = job.run(choices, Options.of(**_given(args, "labels", *TEXTS)))
    if args.step == "check":
        name = args.corpus if args.corpus in PUBLISHED else None
        tables, problems = check_corpus(run.corpus, job.config_path, name)
        print(tables, format_problems(problems), sep="\n")
    elif args.step == "train":
        run.train()
    else:
        nlp = load_pipeline(require(job.model, made_by="train"), choices.device.gpu_id)
        print(summarize(run, nlp, run.evaluate(nlp, job.metrics), explain_no_score()))


if __name__ == "__main__":
    main()
