"""Run one step of project.yml."""

import argparse

from wasabi import msg

from spacy_pnrnet.cli.failure import plain_errors
from spacy_pnrnet.corpus.named import get_corpus
from spacy_pnrnet.errors import InputError

from .device import choose_device
from .evaluate import evaluate
from .job import ASSETS, AUTO, Job, corpus_folder
from .package import package
from .tables import TABLES, write_tables
from .train import train

_STEPS = ("fetch", "convert", "train", "evaluate", "package", "paper-tables")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.workflow", description=__doc__)
    parser.add_argument("step", choices=_STEPS)
    parser.add_argument("--corpus", default="sample")
    parser.add_argument("--config", default=AUTO, type=unquoted)
    for name in ("encoder", "vectors", "tagger"):
        parser.add_argument(f"--{name}", default=AUTO, type=unquoted)
    parser.add_argument("--epochs", default=AUTO, type=epoch_count)
    parser.add_argument("--seed", default=0, type=int)
    parser.add_argument("--seeds", default="0", type=number_list)
    parser.add_argument("--tables", default="2,5,6", type=number_list)
    with plain_errors():
        _run_step(parser.parse_args(argv))


def unquoted(text: str) -> str:
    """On Windows, Weasel leaves an argument's quotes on it."""
    return text.strip('"')


def epoch_count(text: str) -> int | None:
    if text != AUTO and int(text) < 1:
        raise ValueError
    return None if text == AUTO else int(text)


def number_list(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def _run_step(args: argparse.Namespace) -> None:
    corpus = get_corpus(args.corpus)
    if args.step == "fetch":
        msg.good(f"{corpus.title}: {len(corpus.fetch(ASSETS))} file(s) ready")
        print(f"{corpus.credit}. Licence: {corpus.licence}.")
        return
    if args.step == "convert":
        for summary in corpus.convert(ASSETS, corpus_folder(args.corpus)):
            print(summary)
        return

    job = Job.resolve(args.corpus, args.config, choose_device())
    msg.info(f"Device: {job.device.description}. Config: {job.config_path}")
    if job.device.advice:
        msg.warn(job.device.advice)
    given = {
        "vars.encoder": args.encoder,
        "paths.vectors": args.vectors,
        "paths.tagger": args.tagger,
    }
    overrides = {name: value for name, value in given.items() if value != AUTO}
    if args.step == "train":
        train(job, {**overrides, "system.seed": args.seed}, args.epochs)
    elif args.step == "evaluate":
        evaluate(job)
    elif args.step == "package":
        package(job)
    elif set(args.tables) <= TABLES.keys():
        write_tables(job, overrides, args.epochs, args.tables, args.seeds)
    else:
        raise InputError(f"--vars.tables takes any of {', '.join(map(str, TABLES))}.")


if __name__ == "__main__":
    main()
