"""The options that several commands share."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, TypeVar

import typer

from ..data.records.options import Empty, Misaligned, Sources, TokenizerKind, Unit
from .failure import plain_errors

Command = TypeVar("Command", bound=Callable)
MODEL = typer.Argument(..., help="A pipeline's folder or package name.")
GOLD = typer.Argument(..., help="Gold: a file, folder or archive, in any of the formats.")


def use_gpu(gpu_id: int | None) -> int | None:
    from ..pipeline.device import share_gpu_with_spacy

    with plain_errors():
        share_gpu_with_spacy(gpu_id)
    return gpu_id


GPU_ID = typer.Option(-1, callback=use_gpu, help="The GPU to use, or -1 for the CPU.")
SPANS_KEY = typer.Option(None, help="By default the pnrnet's own, or else sc.")

OPTIONS: dict[str, tuple[Any, Any, str]] = {
    "format": (str, None, "Detected if not given."),
    "encoding": (str, None, "Of the text files. By default, utf-8."),
    "text_field": (str, None, "The key or column that holds the text."),
    "skip_bad": (bool, False, "Name bad records, and go on without them."),
    "offsets": (Unit, None, "What offsets count, if the file cannot say."),
    "annotators": (str, None, "union, majority, or one person's name."),
    "layer": (str, None, "Which spans or columns, in a file that has several."),
    "token_column": (str, None, "Which column holds the tokens, by number or name."),
    "tag_names": (str, None, "The names of integer tags, in order: O,B-PER,I-PER."),
    "labels": (str, None, "Keep only these: A,B. OLD=NEW renames or merges."),
    "attributes": (str, None, "Keep only these attributes: A,B, or none."),
    "id_field": (str, None, "The key, attribute or note that holds a span's identifier."),
    "coverage": (Sources, None, "Each source was annotated for its own labels, or for all."),
    "predictions": (Empty, None, "What spans that still carry a pipeline's scores are."),
    "empty": (Empty, None, "What a text with no spans is."),
    "part": (str, None, "GENIA's train, dev or test part."),
    "lang": (str, None, "The language, whose tokenizer cuts the text. By default, en."),
    "tokenizer": (TokenizerKind, None, "By default, the one that expresses the most gold."),
    "misaligned": (Misaligned, None, "What to do with a span whose edge is inside a token."),
    "partial": (bool, False, "The gold marks only some of the mentions."),
    "terms": (list[str], None, "A term list or ontology, as FILE or LABEL=FILE. Repeatable."),
    "term_columns": (str, None, "Which of a list's columns is which, such as id,term,synonyms."),
    "keep_terms": (bool, False, "Save the list in the pipeline, whose network reads its matches."),
    "link": (bool, False, "Give identifiers. The pipeline keeps the list and the gold's strings."),
    "kb": (list[str], None, "Names and identifiers for linking alone. Repeatable."),
    "unlabelled": (Path, None, "Plain text to learn from as well."),
    "teacher": (str, None, "A pipeline to learn from. DATA may then be plain text."),
    "minutes": (float, None, "No round of self-training starts after this. By default 10."),
    "hold_out": (bool, False, "Draw dev and test even from little gold."),
    "folds": (int, None, "Hold nothing out, and score by cross-validation in this many parts."),
    "min_recall": (float, None, "Choose thresholds on dev that cover this share of the gold."),
    "recipe": (list[str], None, "NAME=VALUE changes the recipe that a run prints. Repeatable."),
    "dev": (Path, None, "Gold to choose by. Then nothing is held out of DATA."),
    "group": (str, None, "A field whose documents stay in one part of a drawn split."),
    "config": (str, None, "cpu, cnn, gpu, paper or a .cfg file. By default, the device's."),
    "encoder": (str, None, "A Hugging Face name or a folder."),
    "epochs": (int, None, "By default 3 to 10, or more for little data."),
    "base": (str, None, "A trained pipeline to fine-tune."),
    "seed": (int, 0, "For the weights and the order of the batches."),
    "vectors": (str, None, "For the paper config: word vectors."),
    "tagger": (str, None, "For the paper config: a pipeline with a tagger."),
}
TEXTS = ("format", "encoding", "text_field", "skip_bad")
SPANS = (
    *TEXTS,
    "offsets",
    "annotators",
    "layer",
    "token_column",
    "tag_names",
    "labels",
    "attributes",
    "id_field",
    "coverage",
    "predictions",
    "empty",
    "part",
)
TOKENS = ("lang", "tokenizer")
TEACHERS = ("terms", "term_columns", "keep_terms", "link", "kb", "unlabelled", "teacher", "minutes")
CHOICES = (
    "config",
    "encoder",
    "epochs",
    "base",
    "seed",
    "vectors",
    "tagger",
    "min_recall",
    *TEACHERS,
)


def with_options(*names: str) -> Callable[[Command], Command]:
    """Give a command these options too. They arrive in its `**keywords`."""

    def add(command: Any) -> Any:
        own = [p for p in signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        command.__signature__ = signature(command).replace(parameters=[*own, *map(_option, names)])
        command.__annotations__ = {
            n: p.annotation for n, p in signature(command).parameters.items()
        }
        return command

    return add


def _option(name: str) -> Parameter:
    kind, default, description = OPTIONS[name]
    option = typer.Option(default, f"--{name.replace('_', '-')}", help=description)
    annotation = kind | None if default is None else kind
    return Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=annotation)
