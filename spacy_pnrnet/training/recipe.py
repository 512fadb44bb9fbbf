"""All that a run decides, from the data and the options. docs/how/training.md gives the reasons."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass
from spacy.scorer import PRFScore
from spacy.tokens import Doc

from ..data.annotations.span_groups import get_coverage, mentions
from ..errors import InputError
from ..lexicon.abbreviations import find_definitions, follow_definitions
from ..util.options import STRICT, Share, validate
from .options import TrainOptions

_FEWEST_EPOCHS, _MOST_EPOCHS, _ENOUGH_WORDS, _FEWEST_STEPS = 3, 10, 650_000, 200
# The limit for a config that sets `training_words`.
_MOST_LONG_EPOCHS = 15
_FEWEST_PARTIAL_STEPS = 50
_NEW_LABEL_THRESHOLD = 0.05
_LARGE_ENCODER_RATE = 3e-5
# A batch is smaller than the config's if that would give far fewer steps than this.
_ENOUGH_STEPS, _SMALLEST_BATCH = 600, 512
# Less gold than this is read so often that it would be learned by heart.
_FEW_WORDS = 6_500
_ROUND_CHARACTERS = 240_000
# A smaller dev set could not show that a setting loses a tenth of a point.
_LARGE_DEV_MENTIONS = 500
_FEWEST_DEFINITIONS, _ENOUGH_ABBREVIATIONS, _AGREEMENT = 5, 30, 0.7


class Facts(NamedTuple):
    """What the recipe is decided from."""

    words: int = 0  # of the training gold
    is_weak: bool = False  # most of it is partial, or there is none
    open_characters: int = 0  # of unlabelled text and partial gold, for self-training
    dev_mentions: int = 0
    epoch_factor: float = 1  # the config's
    usual_epochs: int | None = None  # a named corpus's
    training_words: int | None = None  # the config's: how many words to read in all
    masking: float = 0  # the config's
    consistency_weight: float = 0  # the config's
    batch_size: int = 0  # the config's, or 0 if it is not a plain number
    learn_rate: float = 0  # the config's, or 0 if it has no schedule with an `initial_rate`
    has_large_encoder: bool = False  # which the user named
    has_abbreviations: bool = False  # the texts define some, and the gold labels them alike
    has_ids: bool = False  # in the gold
    base_threshold: float | None = None
    teacher_threshold: float = 0  # a student learns its scores, with those that it drops
    base_min_recall: float = 0
    base_redact: Sequence[str] = ()
    boundary_smoothing: float = 0  # the config's
    has_new_labels: bool = True  # or attributes, which a base does not know


@dataclass(frozen=True, kw_only=True, config=STRICT)
class Recipe:
    epochs: PositiveFloat
    fewest_steps: NonNegativeInt
    batch_size: NonNegativeInt  # in the batcher's units, or 0 to leave it to the config
    learn_rate: NonNegativeFloat  # the encoder's highest, or 0 to leave it to the config
    base_pull: Share  # how far an epoch moves a base's weights back, at the highest learning rate
    new_label_rate: PositiveFloat = 30  # with that pull, how much faster new outputs learn
    new_label_threshold: Share  # for the labels that a base lacks, or 0 to use `threshold`
    warmup: Share = 0.08  # the share of a stage's steps in which the learning rate rises
    checkpoints: PositiveInt = 5
    masking: Share  # the share of wordpieces hidden in the gold
    consistency_weight: NonNegativeFloat
    boundary_smoothing: Share
    swapping: Share  # the share of mentions that are replaced by terms
    threshold: Share | None  # None to choose on dev
    base_shares: Sequence[Share]  # of a base's weights to mix back in; dev chooses among several
    seed_characters: PositiveInt = 120_000  # of unlabelled text, to start from if there is no gold
    rounds: NonNegativeInt
    round_characters: PositiveInt = _ROUND_CHARACTERS
    round_gold: Share = 0.25  # the least gold in a round, as a share of its other text
    round_rate: PositiveFloat  # as a share of the config's learning rate
    round_masking: Share = 0.15
    round_threshold: Share  # the lowest threshold after self-training, if there is no dev set
    minutes: NonNegativeFloat  # after which no round starts
    abbreviations: bool  # whether to try the component
    min_proposal_scores: Sequence[Share]  # to try on dev, highest first
    calibrate: bool  # whether to fit the scores to how often they are right on dev
    min_recall: Share  # of the gold's words in redaction, or 0
    redact: Sequence[str]  # the labels that `min_recall` is for; none means all
    confidence: Annotated[float, Field(gt=0.5, lt=1)] = 0.95  # that `min_recall` holds
    lexicon: Sequence[Literal["terms", "gold", "linked"]]  # whose matches the network reads

    @classmethod
    def of(cls, facts: Facts, options: TrainOptions) -> Self:
        has_dev, is_taught = facts.dev_mentions > 0, options.teacher is not None
        is_set = bool(options.epochs or facts.usual_epochs)
        is_small = not has_dev or facts.is_weak or (facts.words < _FEW_WORDS and not is_set)
        has_large_dev = facts.dev_mentions >= _LARGE_DEV_MENTIONS
        changes = options.settings(of_recipe=True)
        min_recall = options.min_recall or facts.base_min_recall
        redacts = changes.get("min_recall", min_recall)
        lexicon: dict[Any, Any] = {
            "terms": options.terms and (options.keep_terms or options.links),
            "gold": options.link,
            # The linker saves the gold strings that have ids anyway. The others may be private.
            "linked": options.kb and not options.link and facts.has_ids,
        }
        rounds = count_rounds(facts, is_taught)
        # Beside partial gold, or a teacher and no gold, a higher threshold is not known to gain.
        is_listed = bool(options.terms) and not (facts.is_weak and (facts.words or is_taught))
        has_threshold = has_dev or facts.base_threshold or "threshold" in changes
        epochs, steps = options.epochs or choose_epochs(facts), _FEWEST_STEPS
        # Fitted for longer, a network learns by heart which mentions happen to be marked.
        if facts.is_weak and facts.words:
            most, steps = _MOST_EPOCHS * facts.epoch_factor, _FEWEST_PARTIAL_STEPS
            epochs, rounds = min(epochs, most), max(rounds, math.ceil(epochs - most))
        adds_labels = facts.base_threshold is not None and facts.has_new_labels
        # Masking slows a new label down, and makes a base forget more.
        is_masked = facts.is_weak or (is_small and not adds_labels)
        may_lower = adds_labels and not (rounds or redacts or "threshold" in changes)
        recipe = cls(
            epochs=epochs,
            fewest_steps=0 if is_set or not facts.has_new_labels else steps,
            batch_size=choose_batch_size(facts, epochs, options),
            learn_rate=choose_learn_rate(facts, options),
            base_pull=0.3 if adds_labels else 0,
            new_label_threshold=choose_new_label_threshold(facts) if may_lower else 0,
            masking=0.15 if is_masked else facts.masking,
            consistency_weight=choose_consistency_weight(facts, options),
            # Smoothing raises the word scores of a mention's neighbours, which would be hidden too.
            boundary_smoothing=0 if redacts else facts.boundary_smoothing,
            swapping=0.3 if options.terms or facts.open_characters else 0,
            threshold=None if has_dev else facts.base_threshold or facts.teacher_threshold or 0.3,
            base_shares=choose_base_shares(facts),
            rounds=rounds,
            round_rate=1 if is_taught else 0.75,
            # A list's matches teach the network more mentions than people would mark.
            round_threshold=0.7 if is_listed and not has_threshold else 0,
            minutes=options.minutes,
            abbreviations=facts.has_abbreviations and not redacts,
            min_proposal_scores=(0.03, 0.01, 0.003) if has_large_dev else (),
            calibrate=has_large_dev,
            min_recall=min_recall,
            redact=options.redact or facts.base_redact,
            lexicon=[name for name, is_kept in lexicon.items() if is_kept],
        ).overridden(changes)
        if recipe.min_recall and not has_dev:
            advice = (
                "The base had it: --recipe min_recall=0 drops it." if facts.base_min_recall else ""
            )
            raise InputError(
                f"--min-recall needs a dev set. Pass --dev or --hold-out. {advice}".strip()
            )
        if options.redact and not recipe.min_recall:
            raise InputError("--redact needs the recall to certify, such as --min-recall 0.95.")
        if "terms" in recipe.lexicon and not options.terms:
            raise InputError('The recipe\'s `lexicon` has "terms". Name a list with --terms.')
        return recipe

    def overridden(self, changes: Mapping[str, Any]) -> Self:
        own = asdict(self)
        if unknown := changes.keys() - own.keys():
            raise InputError(f"recipe.{min(unknown)}: the recipe has {', '.join(own)}.")
        return validate(type(self), own | dict(changes), "recipe's")

    def __str__(self) -> str:
        """What has no bearing on this run is left out."""
        rounds = ["rounds", "round_characters", "round_threshold", "minutes"]
        stages = {
            "Fit": [
                "epochs",
                "fewest_steps",
                "batch_size",
                "learn_rate",
                "masking",
                "consistency_weight",
                "boundary_smoothing",
                "swapping",
                "lexicon",
                "base_shares",
                *(["base_pull", "new_label_rate"] if self.base_pull else []),
            ],
            "Self-train": rounds if self.rounds else [],
            "Finish": [
                "threshold",
                "new_label_threshold",
                "abbreviations",
                "min_proposal_scores",
                "calibrate",
            ],
            "Certify": ["min_recall", "redact", "confidence"] if self.min_recall else [],
        }
        values = asdict(self) | {"threshold": self.threshold or "by dev"}
        return "\n".join(
            f"  {stage}: "
            + ", ".join(f"{name} {_show(values[name])}" for name in names if values[name])
            for stage, names in stages.items()
            if names
        )


def _show(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def choose_epochs(facts: Facts) -> float:
    if facts.training_words and not facts.is_weak and facts.words >= _FEW_WORDS:
        enough = math.ceil(facts.training_words / facts.words)
        return max(_FEWEST_EPOCHS, min(_MOST_LONG_EPOCHS, enough))
    enough = 0 if facts.is_weak else min(_MOST_EPOCHS, math.ceil(_ENOUGH_WORDS / facts.words))
    return (facts.usual_epochs or max(_FEWEST_EPOCHS, enough)) * facts.epoch_factor


def choose_consistency_weight(facts: Facts, options: TrainOptions) -> float:
    """It doubles the time, and is known to gain only on plenty of complete gold."""
    is_set = any(name.endswith(".consistency_weight") for name in options.settings())
    is_plenty = facts.words >= _FEW_WORDS and not facts.is_weak
    return facts.consistency_weight if is_set or is_plenty else 0


def choose_batch_size(facts: Facts, epochs: float, options: TrainOptions) -> int:
    """Large batches keep a GPU busy, but a small corpus needs small ones to get enough steps."""
    if "training.batcher.size" in options.settings():
        return facts.batch_size
    return min(facts.batch_size, max(_SMALLEST_BATCH, int(facts.words * epochs) // _ENOUGH_STEPS))


def choose_learn_rate(facts: Facts, options: TrainOptions) -> float:
    is_set = any(name.endswith(".initial_rate") for name in options.settings())
    is_capped = facts.has_large_encoder and not is_set
    return min(facts.learn_rate, _LARGE_ENCODER_RATE) if is_capped else facts.learn_rate


def choose_base_shares(facts: Facts) -> tuple[float, ...]:
    """Mixing would weaken new labels, whose outputs were fitted to the unmixed weights."""
    if facts.base_threshold is None or facts.has_new_labels:
        return ()
    return (0, 0.25, 0.5, 0.75) if facts.dev_mentions else (0.75,)


def choose_new_label_threshold(facts: Facts) -> float:
    """From a few examples, a new label gets far lower scores than the base's labels."""
    is_little = facts.words < _FEW_WORDS and not facts.is_weak
    return min(_NEW_LABEL_THRESHOLD, facts.base_threshold or 0) if is_little else 0


def count_rounds(facts: Facts, is_taught: bool) -> int:
    """A pipeline drifts on its own labels, so without a teacher it reads a text 2 to 4 times."""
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
    return score.tp + score.fp + score.fn < _ENOUGH_ABBREVIATIONS or score.fscore >= _AGREEMENT
