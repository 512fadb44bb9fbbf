"""Self-training: each round labels some unlabelled text or partial gold, and trains on it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, cycle
from random import Random

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import fix_random_seed
from wasabi import msg

from ...pipeline.loading import find_span_pipe
from ...util.progress import track
from ..recipe import Recipe
from ..weak.augmentation import Augmentation
from ..weak.labellers import Labeller, SelfLabeller
from ..weak.unlabelled import cut_long_texts
from .checkpoints import Checkpoints
from .dev_scores import DevScore, DevSet
from .examples import cut_into_examples
from .fitting import Trainer, get_seed, make_batcher

_SAMPLE_CHARACTERS = 50_000


def self_train(
    nlp: Language,
    gold: Sequence[Example],
    partial: Sequence[Doc],
    unlabelled: Sequence[str],
    labellers: Sequence[Labeller],
    dev: DevSet,
    best: DevScore,
    recipe: Recipe,
    augmentation: Augmentation,
    checkpoints: Checkpoints,
) -> tuple[DevScore, dict[str, int]]:
    """Leave `nlp` after the last round that made it no worse than `best`, its score so far."""
    _, pipe, key = find_span_pipe(nlp)
    seed = get_seed(nlp)
    deadline = time.monotonic() + 60 * recipe.minutes
    characters = sum(map(len, unlabelled)) + sum(len(doc.text) for doc in partial)
    size = min(characters, recipe.round_characters)
    stream = chain.from_iterable(
        chain(partial, map(nlp.make_doc, cut_long_texts(unlabelled))) for _ in count()
    )
    rng, augmentation = Random(seed), replace(augmentation, masked_share=recipe.round_masking)
    fix_random_seed(seed)
    checkpoints.save_weights(nlp, "round")
    facts = {"rounds": 0, "kept_round": 0, "words": 0}
    for number in range(1, recipe.rounds + 1):
        if number > 1 and time.monotonic() > deadline:
            msg.info(f"Stopped after {recipe.minutes:g} minutes of rounds, which --minutes raises")
            break
        docs = _take(stream, size)
        for labeller in labellers:
            docs = labeller.label(docs, key)
            for label in sorted(labeller.labels):
                pipe.add_label(label)
        itself = labellers[-1] if isinstance(labellers[-1], SelfLabeller) else None
        texts = [*docs, *(example.reference for example in gold)] if itself else []
        batches = _draw_batches(nlp, docs, gold, recipe, rng)
        noise = augmentation.with_mentions(texts, key)
        trainer = Trainer(nlp, len(batches), recipe.warmup, noise, recipe.round_rate)
        for batch in track(batches, f"Round {number} of {recipe.rounds}", unit="steps"):
            trainer.update(batch, rng)
        if itself and not dev.is_held_out:  # Each round shifts the best threshold.
            sample = _take(stream, min(size, _SAMPLE_CHARACTERS))
            # Partial gold has been fitted, so its scores are far higher than new text's.
            even = itself.even_threshold([doc for doc in sample if key not in doc.spans])
            dev.threshold = max(even, recipe.threshold or 0)
        score = dev.evaluate(nlp)
        facts |= {"rounds": number, "words": facts["words"] + sum(map(len, docs))}
        print(f"Round {number} of {recipe.rounds}, {facts['words']:,} words: {score}")
        if score.is_no_worse_than(best):
            threshold = max(score.threshold, recipe.round_threshold)
            best = score if dev.is_held_out else best._replace(threshold=threshold)
            facts["kept_round"] = number
            checkpoints.save_weights(nlp, "round")
    if facts["kept_round"] != facts["rounds"]:
        checkpoints.load_weights(nlp, "round")
    return best, facts


def _take(docs: Iterator[Doc], characters: int) -> list[Doc]:
    taken = []
    while characters > 0 and (doc := next(docs, None)) is not None:
        taken.append(doc)
        characters -= len(doc.text)
    return taken


def _draw_batches(
    nlp: Language, docs: Sequence[Doc], gold: Sequence[Example], recipe: Recipe, rng: Random
) -> list[list[Example]]:
    """With all of the gold, but at least `round_gold` times the Docs' words and at most as many."""
    examples, words = cut_into_examples(nlp, docs), sum(map(len, docs))
    wanted = min(max(sum(map(len, gold)), recipe.round_gold * words), words)
    for example in cycle(rng.sample(gold, len(gold))):
        if wanted <= 0:
            break
        examples.append(example)
        wanted -= max(len(example), 1)
    rng.shuffle(examples)
    batches = list(make_batcher(nlp, recipe.batch_size)(examples))
    rng.shuffle(batches)
    return batches
