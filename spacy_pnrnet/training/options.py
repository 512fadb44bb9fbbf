"""The options of `train`. Each is declared here once, for Python, the command and the workflow."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from packaging.version import InvalidVersion, Version
from pydantic import BeforeValidator, SkipValidation
from pydantic.dataclasses import dataclass
from spacy.cli._util import parse_config_overrides
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import InputError
from ..lexicon.term_lists.reading import list_paths
from ..pipeline.device import Device, choose_device
from ..util.options import STRICT, option, split_names, validate

MODEL, SPLIT, WEAK, LINKING, REDACTION, RUN, CARD = (
    "The model",
    "Dev and test sets",
    "Term lists, unlabelled text and teachers",
    "Identifiers",
    "Redaction",
    "Training",
    "The model card",
)
# Of unlabelled text. Characters are counted, since that needs no tokenizer.
MOST_CHARACTERS = 30_000_000
_RECIPE = "recipe."


def _as_tuple(given: Any) -> Any:
    return (given,) if isinstance(given, str | Path) else given


def _read_once(texts: Any) -> Any:
    """An iterator becomes a list, since each fold of a cross-validation reads it."""
    if texts is None or isinstance(texts, str | Path | list):
        return texts
    taken, left = [], MOST_CHARACTERS
    for each in texts:
        taken.append(each)
        if left <= 0:
            break
        left -= len(each if isinstance(each, str) else each.text)
    return taken


Name = Annotated[str | Path | None, SkipValidation]
Names = Annotated[Sequence[str | Path], BeforeValidator(_as_tuple)]
Labels = Annotated[Sequence[str], BeforeValidator(split_names)]
Texts = Annotated[
    str | Path | Iterable[str | Doc] | None, SkipValidation, BeforeValidator(_read_once)
]


@dataclass(frozen=True, kw_only=True, config=STRICT)
class TrainOptions:
    config: Name = option(
        "cpu, cnn, gpu, paper, or a .cfg file. By default gpu if CUDA works, and otherwise cpu.",
        MODEL,
    )
    encoder: Name = option("The transformer to use: a Hugging Face name or a folder.", MODEL)
    base: Name = option("A trained pipeline to fine-tune. Its config is the default.", MODEL)
    vectors: Name = option("For the paper config: word vectors, as a file or a pipeline.", MODEL)
    tagger: Name = option("For the paper config: a pipeline with a part-of-speech tagger.", MODEL)

    dev: Texts = option(
        "Your own dev set, to choose the checkpoint and threshold. Nothing is split off.", SPLIT
    )
    group: str | None = option("Documents that agree on this field stay in the same set.", SPLIT)
    hold_out: bool = option("Split off dev and test sets even if data is scarce.", SPLIT, False)
    folds: int | None = option(
        "Train on all the data, and score by cross-validation with this many folds.", SPLIT, ge=2
    )

    terms: Names = option("A term list or ontology, as FILE or LABEL=FILE.", WEAK, (), repeat=True)
    term_columns: str | None = option(
        "What each column of a term list holds, such as id,term,synonyms or term=Begriff.", WEAK
    )
    related_synonyms: bool = option("Read an OBO ontology's RELATED synonyms too.", WEAK, False)
    keep_terms: bool = option(
        "Save the term list in the pipeline, and use its matches as input features.", WEAK, False
    )
    unlabelled: Texts = option("A file or folder of unlabelled text, for self-training.", WEAK)
    teacher: Annotated[Language | str | Path | None, SkipValidation] = option(
        "A trained pipeline to distil. The training data may then be unlabelled text.", WEAK
    )
    minutes: float = option("Start no self-training round after this time.", WEAK, 10, gt=0)

    link: bool = option(
        "Add an entity linker, which saves your term lists and annotated strings.", LINKING, False
    )
    kb: Names = option(
        "A file of names and ids, used only for entity linking.", LINKING, (), repeat=True
    )

    min_recall: float | None = option(
        "Train for redaction, and certify that this share of annotated words is hidden.",
        REDACTION,
        gt=0,
        lt=1,
    )
    redact: Labels = option("The labels to hide, as in PER,GPE. By default all.", REDACTION, ())

    epochs: int | None = option("Passes over the data. By default set by its size.", RUN, ge=1)
    seed: int = option("The random seed for the initial weights and batch order.", RUN, 0, ge=0)
    recipe: Names = option("Change a training choice, as in masking=0.1.", RUN, (), repeat=True)
    gpu_id: int | None = option("-1 for the CPU. By default the first GPU, if one works.", RUN)
    version: str | None = option("The pipeline's version. By default the time in UTC.", CARD)
    license: str | None = option("The pipeline's licence, such as MIT.", CARD)
    credit: str | None = option("Who made the training data, for the model card.", CARD)
    overrides: Mapping[str, Any] | None = option(
        'A dict of other settings, each under its dotted name in the config or "recipe.NAME".', None
    )

    @classmethod
    def split_from(cls, given: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """These options, and the other keywords. None leaves an option at its default."""
        rest = {name: value for name, value in given.items() if value is not None}
        own = {field.name: rest.pop(field.name) for field in fields(cls) if field.name in rest}
        return validate(cls, own), rest

    def __post_init__(self) -> None:
        if self.keep_terms and not self.terms:
            raise InputError("--keep-terms needs a list to keep. Name it with --terms.")
        if (self.term_columns or self.related_synonyms) and not (self.terms or self.kb):
            flag = "--term-columns" if self.term_columns else "--related-synonyms"
            raise InputError(f"{flag} describes a list. Name it with --terms or --kb.")
        if self.folds and self.hold_out:
            raise InputError("--folds holds nothing out, so it cannot be used with --hold-out.")
        for change in (each for each in self.recipe if "=" not in str(each)):
            raise InputError(f"--recipe takes NAME=VALUE, such as masking=0.1, not {change!r}.")
        try:
            Version(self.version or "0")
        except InvalidVersion:
            raise InputError(f"pip cannot read {self.version!r} as a version.") from None

    @cached_property
    def device(self) -> Device:
        return choose_device(self.gpu_id)

    @property
    def learns_from_text(self) -> bool:
        return bool(self.terms) or self.unlabelled is not None or self.teacher is not None

    @property
    def links(self) -> bool:
        return self.link or bool(self.kb)

    def inputs(self) -> list[Path]:
        given = (self.base, self.config, self.encoder, self.vectors, self.unlabelled, self.teacher)
        paths = [Path(path) for path in given if isinstance(path, str | Path)]
        return paths + list_paths([*self.terms, *self.kb])

    def settings(self, *, of_recipe: bool = False) -> dict[str, Any]:
        """The overrides for the config or for the recipe, including SPACY_CONFIG_OVERRIDES."""
        changes = parse_config_overrides([f"--{_RECIPE}{each}" for each in self.recipe])
        given = {**(self.overrides or {}), **changes}
        own = (name for name in given if name.startswith(_RECIPE) == of_recipe)
        return {name.removeprefix(_RECIPE): given[name] for name in own}
