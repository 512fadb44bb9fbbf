"""All that a run decides, from the data and the options. docs/training.md gives the reasons."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, NamedTuple, Self, get_origin

from spacy.scorer import PRFScore
from spacy.tokens import Doc

from ..data.annotations.span_groups import get_coverage, mentions
from ..errors import InputError
from ..lexicon.abbreviations import find_definitions, follow_definitions
from .options import Choices

_FEWEST_EPOCHS, _MOST_EPOCHS, _ENOUGH_WORDS, _FEWEST_STEPS = 3, 10, 650_000, 200
# With a config's `training_words`.
_MOST_LONG_EPOCHS = 15
_FEWEST_PARTIAL_STEPS = 50
# A batch is smaller than the config's if that would give far fewer steps than this.
_ENOUGH_STEPS, _SMALLEST_BATCH = 600, 512
# Less gold than this is read so often that it would be learned by heart.
_FEW_WORDS = 6_500
_ROUND_CHARACTERS = 240_000
# A smaller dev set could not show that a setting loses a tenth of a point.
_TELLING_MENTIONS = 500
_FEWEST_DEFINITIONS, _TELLING_ABBREVIATIONS, _AGREEMENT = 5, 30, 0.7


class Facts(NamedTuple):
    """What the recipe is decided from."""

    words: int = 0  # of the training gold
    is_weak: bool = False  # most of it is partial, or there is none
    open_characters: int = 0  # of plain text and partial gold, which rounds can label
    dev_mentions: int = 0
    epoch_factor: float = 1  # the config's
    usual_epochs: int | None = None  # a named corpus's
    training_words: int | None = None  # the config's: how many to read in all, in place of that
    masking: float = 0  # the config's
    consistency_weight: float = 0  # the config's
    batch_size: int = 0  # the config's, or 0 if it is not a plain number
    has_abbreviations: bool = False  # which the texts define, and the gold marks alike
    base_threshold: float | None = None
    has_new_labels: bool = True  # or attributes, which a base does not know


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: float
    fewest_steps: int
    batch_size: int  # in the batcher's units, or 0 to leave it to the config
    warmup: float = 0.08  # the share of a stage's steps in which the rate rises
    checkpoints: int = 5
    masking: float  # the share of wordpieces hidden in the gold
    consistency_weight: float
    swapping: float  # the share of mentions that trade places with terms
    threshold: float | None  # None to choose on dev
    base_shares: Sequence[float]  # of a base's weights to mix back in; dev chooses among several
    seed_characters: int = 120_000  # of plain text, labelled in the place of gold if there is none
    rounds: int
    round_characters: int = _ROUND_CHARACTERS
    round_gold: float = 0.25  # the least gold in a round, as a share of the rest
    round_rate: float  # as a share of the config's learning rate
    round_masking: float = 0.15
    round_threshold: float  # the least once a round is kept, where there is no dev
    minutes: float  # after which no round starts
    abbreviations: bool  # whether to try the component
    min_proposal_scores: Sequence[float]  # to try on dev, highest first
    calibrate: bool  # whether to fit the scores to how often dev finds them right
    min_recall: float  # of each label's characters on dev, or 0
    lexicon: Sequence[str]  # what the network reads: "terms", "gold", both or neither

    @classmethod
    def of(cls, facts: Facts, choices: Choices) -> Self:
        has_dev, is_taught = facts.dev_mentions > 0, choices.teacher is not None
        is_set = bool(choices.epochs or facts.usual_epochs)
        is_small = not has_dev or facts.is_weak or (facts.words < _FEW_WORDS and not is_set)
        links, is_telling = choices.links, facts.dev_mentions >= _TELLING_MENTIONS
        if choices.min_recall and not has_dev:
            raise InputError("--min-recall needs gold to choose by. Pass --dev or --hold-out.")
        lexicon = {"terms": choices.terms and (choices.keep_terms or links), "gold": links}
        rounds = count_rounds(facts, is_taught)
        # Beside partial gold, or a teacher and no gold, a higher threshold is not known to gain.
        is_listed = bool(choices.terms) and not (facts.is_weak and (facts.words or is_taught))
        changes = choices.settings(of_recipe=True)
        has_threshold = has_dev or facts.base_threshold or "threshold" in changes
        epochs, steps = choices.epochs or choose_epochs(facts), _FEWEST_STEPS
        # Fitted for longer, a network learns by heart which mentions happen to be marked.
        if facts.is_weak and facts.words:
            most, steps = _MOST_EPOCHS * facts.epoch_factor, _FEWEST_PARTIAL_STEPS
            epochs, rounds = min(epochs, most), max(rounds, math.ceil(epochs - most))
        recipe = cls(
            epochs=epochs,
            fewest_steps=0 if is_set or not facts.has_new_labels else steps,
            batch_size=choose_batch_size(facts, epochs, choices),
            masking=0.15 if is_small else facts.masking,
            consistency_weight=choose_consistency_weight(facts, choices),
            swapping=0.3 if choices.terms or facts.open_characters else 0,
            threshold=None if has_dev else facts.base_threshold or 0.3,
            base_shares=choose_base_shares(facts),
            rounds=rounds,
            round_rate=1 if is_taught else 0.75,
            # A list's matches teach the network more mentions than people would mark.
            round_threshold=0.7 if is_listed and not has_threshold else 0,
            minutes=choices.minutes or 10,
            abbreviations=facts.has_abbreviations,
            min_proposal_scores=(0.03, 0.01, 0.003) * (is_telling and not choices.min_recall),
            calibrate=is_telling,
            min_recall=choices.min_recall or 0,
            lexicon=[name for name, is_kept in lexicon.items() if is_kept],
        )
        return recipe.overridden(changes)

    def overridden(self, changes: Mapping[str, Any]) -> Self:
        kinds = {field.name: field.type for field in fields(self)}
        for name, value in changes.items():
            if name not in kinds:
                raise InputError(f"recipe.{name}: the recipe has {', '.join(kinds)}.")
            if fault := _find_fault(name, kinds[name], value):
                raise InputError(f"recipe.{name} must be {fault}, and not {value!r}.")
        return replace(self, **changes)

    def __str__(self) -> str:
        """What has no bearing on this run is left out."""
        finish = ["threshold", "abbreviations", "min_proposal_scores", "calibrate", "min_recall"]
        rounds = ["rounds", "round_characters", "round_threshold", "minutes"]
        stages = {
            "Fit": [
                "epochs",
                "fewest_steps",
                "batch_size",
                "masking",
                "consistency_weight",
                "swapping",
                "lexicon",
                "base_shares",
            ],
            "Self-train": rounds * bool(self.rounds),
            "Finish": finish,
        }
        values = asdict(self) | {"threshold": self.threshold or "by dev"}
        return "\n".join(
            f"  {stage}: " + ", ".join(f"{name} {values[name]}" for name in names if values[name])
            for stage, names in stages.items()
            if names
        )


def _find_fault(name: str, kind: object, value: object) -> str | None:
    if get_origin(kind) is Sequence:
        return None if isinstance(value, list | tuple) else "a list"
    if not isinstance(value, int if kind is int else int | float):
        return "a whole number" if kind is int else "a number, true or false"
    low = int(name in ("checkpoints", "round_characters", "seed_characters"))
    high = (
        math.inf
        if kind is int or name in ("epochs", "minutes", "round_rate", "consistency_weight")
        else 1
    )
    return None if low <= value <= high else f"from {low} to {high}"


def choose_epochs(facts: Facts) -> float:
    if facts.training_words and not facts.is_weak and facts.words >= _FEW_WORDS:
        enough = math.ceil(facts.training_words / facts.words)
        return max(_FEWEST_EPOCHS, min(_MOST_LONG_EPOCHS, enough))
    enough = 0 if facts.is_weak else min(_MOST_EPOCHS, math.ceil(_ENOUGH_WORDS / facts.words))
    return (facts.usual_epochs or max(_FEWEST_EPOCHS, enough)) * facts.epoch_factor


def choose_consistency_weight(facts: Facts, choices: Choices) -> float:
    """It doubles the time, and is known to gain only on plenty of complete gold."""
    is_set = any(name.endswith(".consistency_weight") for name in choices.settings())
    is_plenty = facts.words >= _FEW_WORDS and not facts.is_weak
    return facts.consistency_weight if is_set or is_plenty else 0


def choose_batch_size(facts: Facts, epochs: float, choices: Choices) -> int:
    """Large batches keep a GPU busy, but a small corpus needs small ones to get enough steps."""
    if "training.batcher.size" in choices.settings():
        return facts.batch_size
    return min(facts.batch_size, max(_SMALLEST_BATCH, int(facts.words * epochs) // _ENOUGH_STEPS))


def choose_base_shares(facts: Facts) -> tuple[float, ...]:
    if facts.base_threshold is None:
        return ()
    if facts.has_new_labels:  # More would undo them, which a dev set may not show.
        return (0.25,)
    return (0, 0.25, 0.5, 0.75) if facts.dev_mentions else (0.75,)


def count_rounds(facts: Facts, is_taught: bool) -> int:
    """A teacher's labels stay good, and a pipeline's own wear out: it reads a text 2 to 4 times."""
    once = max(facts.open_characters / _ROUND_CHARACTERS, 1)
    passes = 3 * facts.epoch_factor if is_taught else min(max(3 / once, 2), 4)
    return math.ceil(passes * once) if facts.open_characters else 0


def follows_abbreviations(gold: Sequence[Doc], plain: Sequence[str], key: str) -> bool:
    """Whether the texts define some, and the gold gives them the labels of their long forms."""
    texts = [*(doc.text for doc in gold), *plain[:1000]]
    if sum(1 for text in texts for _ in find_definitions(text)) < _FEWEST_DEFINITIONS:
        return False
    score = PRFScore()
    for doc in (doc for doc in gold if get_coverage(doc, key).can_score):
        text, own = doc.text, mentions(doc, key)
        short = {definition.short for definition in find_definitions(text)}
        sides = follow_definitions(text, own), own
        score.score_set(*({m.key for m in side if m.text_in(text) in short} for side in sides))
    return score.tp + score.fp + score.fn < _TELLING_ABBREVIATIONS or score.fscore >= _AGREEMENT
