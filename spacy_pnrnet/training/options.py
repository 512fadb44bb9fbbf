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
        "cpu, cnn, gpu, paper, or a .cfg file. By default the base's, or the one for the device.",
        MODEL,
    )
    encoder: Name = option("A Hugging Face name or a folder, in place of the config's.", MODEL)
    base: Name = option("A trained pipeline to fine-tune, by folder or package name.", MODEL)
    vectors: Name = option("Word vectors for the paper config: a file, or a pipeline.", MODEL)
    tagger: Name = option("For the paper config: a pipeline with a part-of-speech tagger.", MODEL)

    dev: Texts = option(
        "Gold for choosing the checkpoint and threshold. Then nothing is held out.", SPLIT
    )
    group: str | None = option("A field. Documents that share its value stay in one set.", SPLIT)
    hold_out: bool = option("Hold out dev and test sets even from little gold.", SPLIT, False)
    folds: int | None = option(
        "Hold nothing out, and score by cross-validation with this many folds.", SPLIT, ge=2
    )

    terms: Names = option("A term list or ontology, as FILE or LABEL=FILE.", WEAK, (), repeat=True)
    term_columns: str | None = option(
        "The columns of a list, such as id,term,synonyms or term=Begriff.", WEAK
    )
    related_synonyms: bool = option("Read an OBO ontology's RELATED synonyms too.", WEAK, False)
    keep_terms: bool = option(
        "Save the list in the pipeline, and let the network read its matches.", WEAK, False
    )
    unlabelled: Texts = option("Unlabelled text for self-training.", WEAK)
    teacher: Annotated[Language | str | Path | None, SkipValidation] = option(
        "A pipeline to distil. The data may then be unlabelled text.", WEAK
    )
    minutes: float = option("No self-training round starts after this time.", WEAK, 10, gt=0)

    link: bool = option(
        "Give mentions identifiers. It saves the list and the gold's strings.", LINKING, False
    )
    kb: Names = option(
        "A file of names and identifiers, used only for linking.", LINKING, (), repeat=True
    )

    min_recall: float | None = option(
        "For redaction: certify on dev that this share of the gold's words is hidden.",
        REDACTION,
        gt=0,
        lt=1,
    )
    redact: Labels = option("The labels to hide: A,B. By default all.", REDACTION, ())

    epochs: int | None = option("By default chosen from the corpus's size.", RUN, ge=1)
    seed: int = option("For the first weights and the order of the batches.", RUN, 0, ge=0)
    recipe: Names = option("NAME=VALUE changes the recipe that a run prints.", RUN, (), repeat=True)
    gpu_id: int | None = option("-1 for the CPU. By default the first GPU, if one works.", RUN)
    version: str | None = option("The pipeline's version. By default the time in UTC.", CARD)
    license: str | None = option("The pipeline's licence. By default its named corpus's.", CARD)
    credit: str | None = option("Who made the training data.", CARD)
    overrides: Mapping[str, Any] | None = option(
        'Any other setting, by its dotted name in the config or as "recipe.NAME".', None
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
