"""The two stages of a run: the gold, and then what the pipeline or a teacher labels."""

from typing import Any

from spacy.language import Language
from spacy.training import Example
from wasabi import msg

from ..datasets.named import NamedCorpus
from ..errors import InputError
from ..pipeline.abbreviation_tagger import FACTORY
from ..pipeline.loading import find_pnrnet
from . import proposals
from .abbreviations import add_follower, suit_the_data
from .checkpoints import Checkpoints
from .configs import Choices, choose_epochs, schedule
from .fine_tuning import leave_out_seen
from .guesses import coverage_of
from .loop import draw_epochs, run_steps
from .noise import MASKED_SHARE, Noise
from .plain_text import PlainText
from .selection import Judge, find_tagger
from .self_training import SelfTraining
from .teachers import Teachers

# Gold that is read more often than this, for want of more, would be learned by heart.
_EPOCHS_WITHOUT_NOISE = 10


def teach(
    nlp: Language,
    train: list[Example],
    dev: list[Example],
    plain: PlainText | None,
    teachers: Teachers,
    checkpoints: Checkpoints,
    choices: Choices,
    corpus: NamedCorpus,
) -> dict[str, Any]:
    """Leave the best pipeline in `checkpoints.best`. Returns facts for its meta."""
    pipe, key = find_pnrnet(nlp), find_tagger(nlp)[2]
    if plain and pipe is None:
        raise InputError("--terms, --unlabelled and --teacher need a config with pnrnet.")
    base = pipe if choices.base else None
    known = base.labels if base else ()
    # Whether it still suits is decided afresh.
    followers = [name for name in nlp.component_names if nlp.get_pipe_meta(name).factory == FACTORY]
    for name in followers if base else ():
        nlp.remove_pipe(name)
        nlp.config["training"]["frozen_components"].remove(name)
    is_given = any(name.endswith(proposals.SETTING) for name in choices.overrides())
    if base and not is_given:
        proposals.forget_choice(nlp)
    dev = leave_out_seen(base, dev) if base else dev
    if taught := teachers.fill_gold(train, dev, key, nlp if base else None):
        msg.info(f"The gold has no {', '.join(taught)}, so a machine's labels stand in")
    if pipe and (base or plain):
        pipe.add_labels_from(lambda: train)

    covered = [coverage_of(eg.reference, key) for eg in train if key in eg.reference.spans]
    is_weak = 2 * sum(c.is_partly_marked or not c.is_by_people for c in covered) > len(covered)
    batches = sum(1 for _ in next(draw_epochs(nlp, train)))
    epochs = choices.epochs or choose_epochs(nlp.config, batches, corpus.epochs, is_weak)
    schedule(nlp.config, epochs * batches)
    encoder = nlp.config.get("vars", {}).get("encoder")
    steps = nlp.config["training"]["max_steps"]
    msg.info(
        f"Training for {epochs} epochs, in {steps} steps" + (f" on {encoder}" if encoder else "")
    )
    is_small = not dev or (
        not choices.epochs and not corpus.epochs and epochs > _EPOCHS_WITHOUT_NOISE
    )
    noise = Noise(MASKED_SHARE if is_weak or is_small else 0, teachers.phrases())
    judge = Judge(train, dev, base.threshold if base else None, known)
    resumed, merit = run_steps(nlp, train, judge, checkpoints, noise)
    facts: dict[str, Any] = {"epochs": epochs, "resumed_at_step": resumed, "taught_labels": taught}

    rounds = SelfTraining(nlp, train, plain, teachers, Noise(MASKED_SHARE, noise.terms))
    if pipe and rounds.characters:
        facts["self_training"] = rounds.run(judge, checkpoints, merit, choices.budget)
    is_wanted = followers if base else not followers and (not dev or plain or is_weak)
    # An abbreviation that it adds would have no attributes, and no entity.
    can_follow = pipe and not pipe.attributes and not pipe.set_ents
    if is_wanted and can_follow and (base or suit_the_data(train, plain or (), key)):
        add_follower(checkpoints.best, judge)
    if pipe and not is_given and proposals.is_open(nlp, judge):
        facts |= proposals.choose_on_dev(checkpoints.best, judge)
    return facts
