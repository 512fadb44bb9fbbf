"""A run's config, with the user's choices and a schedule that fits the corpus."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from spacy.cli._util import parse_config_overrides
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_lang_class, import_file, is_package, load_config
from thinc.api import Config, ConfigValidationError
from wasabi import msg

from ..datasets.published import Published
from ..errors import InputError
from ..records.options import Options
from .device import Device
from .vectors import vectors_pipeline

SHIPPED = Path(str(files("spacy_pnrnet.configs")))
_EVALUATIONS = 5
_WARMUP_SHARE = 0.08
_ENGLISH_TAGGER = "en_core_web_sm"
_FINE_TOKENIZER = {"@callbacks": "spacy_pnrnet.fine_tokenizer.v1"}
# For a corpus with no number of epochs of its own.
_FEWEST_STEPS, _ENOUGH_STEPS, _FEWEST_EPOCHS, _ENOUGH_EPOCHS = 200, 2000, 3, 10


@dataclass(frozen=True, kw_only=True)
class Choices:
    """None leaves a choice to the corpus and the config."""

    config: str | Path | None = None
    encoder: str | None = None
    vectors: str | None = None
    tagger: str | None = None
    base: str | None = None
    epochs: int | None = None
    seed: int = 0
    version: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # by dotted name
    terms: str | Path | None = None
    keep_terms: bool = False
    unlabelled: str | Path | Iterable[str | Doc] | None = None
    teacher: Language | str | Path | None = None
    minutes: float | None = None
    reading: Options = field(default_factory=Options)  # for those files too

    def __post_init__(self) -> None:
        if self.keep_terms and not self.terms:
            raise InputError("--keep-terms needs a list to keep. Name it with --terms.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise InputError(f"--minutes must be above 0, not {self.minutes}.")

    @property
    def uses_plain_text(self) -> bool:
        return any(each is not None for each in (self.terms, self.unlabelled, self.teacher))

    @property
    def budget(self) -> float:
        """In minutes, for learning from what machines label."""
        return self.minutes or 10

    def inputs(self) -> list[Path]:
        given = (self.base, self.config, self.encoder, self.vectors)
        paths = (*given, self.terms, self.unlabelled, self.teacher)
        return [Path(path) for path in paths if isinstance(path, str | Path)]

    def overrides(self) -> dict[str, Any]:
        return {**self.settings, **parse_config_overrides([])}  # SPACY_CONFIG_OVERRIDES


def find_config(config: str | Path | None, device: Device, folder: Path = SHIPPED) -> Path:
    """`config` is a name in `folder`, the path of a .cfg file, or None to suit `device`."""
    config = str(config or ("gpu" if device.gpu_id >= 0 else "cpu"))
    path = Path(config) if config.endswith(".cfg") else folder / f"{config}.cfg"
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in folder.glob("*.cfg")))
        raise InputError(f"{config}: there is no such config. Choose one of {names}.")
    return path


def read_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    try:
        return load_config(path, overrides=dict(overrides or {}))
    except ConfigValidationError as error:
        raise InputError(f"{path}: {str(error).strip()}") from None


def import_code(config: Config) -> list[Path]:
    """Import the file that `[vars] code` names, as `spacy train --code` would."""
    if not (code := config.get("vars", {}).get("code")):
        return []
    if not Path(code).is_file():
        raise InputError(f"{code}: the config's `[vars] code` names it, and there is no such file.")
    if (path := Path(code).resolve(), path.read_bytes()) not in _imported:
        import_file(path.stem, path)
        _imported.add((path, path.read_bytes()))
    return [path]


# spaCy refuses a factory that is registered twice from files of other names.
_imported: set[tuple[Path, bytes]] = set()


def configure(
    path: Path,
    choices: Choices,
    *,
    lang: str,
    is_fine: bool,
    device: Device,
    cache: Path,
    published: Published | None = None,
) -> Config:
    """For a new pipeline. `cache` is where word vectors are built."""
    declared = read_config(path)
    overrides = {
        "nlp.lang": lang,
        "system.seed": choices.seed,
        **_choose_inputs(path, choices, declared, lang, cache, published),
        **choices.overrides(),
    }
    if device.gpu_id < 0 and declared.get("vars", {}).get("mixed_precision"):
        msg.warn("Mixed precision needs a GPU, so it is off")
        overrides["vars.mixed_precision"] = False
    config = read_config(path, overrides)
    # Chinese, Japanese and others have their own tokenizer, which `convert` has used.
    if config["nlp"].get("tokenizer") in (None, Language.default_config["nlp"]["tokenizer"]):
        defaults = get_lang_class(lang).default_config
        config["nlp"]["tokenizer"] = defaults["nlp"]["tokenizer"]
        config["initialize"]["tokenizer"] = defaults["initialize"]["tokenizer"]
    if is_fine:
        if config["initialize"].get("before_init") not in (None, _FINE_TOKENIZER):
            raise InputError(
                f"{path} sets initialize.before_init, which the corpus's fine tokenizer needs. "
                "Remove it, or convert with the standard tokenizer."
            )
        config["initialize"]["before_init"] = dict(_FINE_TOKENIZER)
    return config


def _choose_inputs(
    path: Path,
    choices: Choices,
    declared: Config,
    lang: str,
    cache: Path,
    published: Published | None,
) -> dict[str, Any]:
    """The encoder, and for a config with the paper's four inputs, the vectors and the tagger."""
    is_paper, variables = "tagger" in declared["paths"], declared.get("vars", {})
    for name, usable in (("encoder", "encoder" in variables), ("tagger", is_paper)):
        if getattr(choices, name) and not usable:
            raise InputError(f"{path} has no use for the option `{name}`.")
    published = published if is_paper else None
    inputs: dict[str, Any] = {}
    if choices.encoder:
        inputs["vars.encoder"] = choices.encoder
    elif published:
        inputs["vars.encoder"] = published.encoder
        inputs["components.pnrnet.model.width"] = published.encoder_width
    elif lang != "en" and "multilingual_encoder" in variables:
        inputs["vars.encoder"] = variables["multilingual_encoder"]
    if is_paper:
        inputs["paths.tagger"] = choices.tagger or _default_tagger(path, lang)
    if is_paper or choices.vectors:
        inputs["paths.vectors"] = vectors_pipeline(choices.vectors, published, lang, cache)
    return inputs


def _default_tagger(path: Path, lang: str) -> str:
    if lang == "en" and is_package(_ENGLISH_TAGGER):
        return _ENGLISH_TAGGER
    raise InputError(
        f"{path} needs a pipeline with a trained tagger. Name one with the option `tagger`, or "
        f"for English, run: python -m spacy download {_ENGLISH_TAGGER}"
    )


def choose_epochs(config: Config, batches: int, usual: int | None, has_gaps: bool = False) -> float:
    """`usual` is a named corpus's own number, with the `cpu` config."""
    factor = config.get("vars", {}).get("epoch_factor", 1)
    if usual:
        return usual * factor
    # With more, a network learns by heart which mentions happen to be marked.
    enough = 0 if has_gaps else min(_ENOUGH_EPOCHS, math.ceil(_ENOUGH_STEPS / batches))
    return max(max(_FEWEST_EPOCHS, enough) * factor, math.ceil(_FEWEST_STEPS / batches))


def schedule(config: Config, steps: float) -> None:
    """Fit the evaluations and the learning rate to about this many steps."""
    training, interval = config["training"], math.ceil(steps / _EVALUATIONS)
    total = interval * _EVALUATIONS
    training.update(max_steps=total, eval_frequency=interval)
    rate = training["optimizer"].get("learn_rate")
    if isinstance(rate, dict) and "total_steps" in rate:
        rate["total_steps"] = total
    if isinstance(rate, dict) and "warmup_steps" in rate:
        rate["warmup_steps"] = math.ceil(total * _WARMUP_SHARE)
