"""Learning from plain text and from gold with gaps: label a round of it, train on that, go on."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, repeat
from random import Random
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from wasabi import msg

from ..annotations.span_groups import get_coverage, mentions
from ..pipeline.reader import cut_for_training
from ..windows import token_texts
from .checkpoints import Checkpoints
from .guesses import add_guesses, add_matches, coverage_of, find_even_score, pool, sharpen
from .loop import make_batcher, resolve_settings, update
from .noise import Noise
from .plain_text import PlainText
from .selection import THRESHOLD_WITHOUT_DEV, Judge, find_tagger
from .teachers import Teachers, guess, until

_ROUND_CHARACTERS, _SAMPLE_CHARACTERS = 240_000, 50_000
# How often the text is read: a teacher's labels stay good, and a pipeline's own wear out.
_TEACHER_PASSES, _FEWEST_PASSES, _MOST_PASSES, _ENOUGH_ROUNDS = 3, 2, 4, 3
# The gold in a round, as a share of the rest.
_GOLD_SHARES = (0.25, 1.0)
_RATE_SHARE, _WARMUP_SHARE = 0.75, 0.1


@dataclass
class SelfTraining:
    nlp: Language
    train: Sequence[Example]
    plain: PlainText | None
    teachers: Teachers
    noise: Noise

    def __post_init__(self) -> None:
        _, self.pipe, self.key = find_tagger(self.nlp)
        covered = [(eg, get_coverage(eg.reference, self.key)) for eg in self.train]
        self.gold = [eg for eg, c in covered if c.is_by_people and not c.is_partly_marked]
        self.gappy = [eg.reference for eg, c in covered if c.is_by_people and c.is_partly_marked]
        self.characters = sum(len(doc.text) for doc in self.gappy)
        self.characters += self.plain.characters if self.plain else 0
        self.chance = Random(self.nlp.config.interpolate()["training"]["seed"])

    def run(
        self, judge: Judge, checkpoints: Checkpoints, best: float, minutes: float
    ) -> dict[str, Any]:
        """Replace `checkpoints.best` after each round that `judge` finds no worse than `best`."""
        began, seconds = time.monotonic(), 60 * minutes
        settings, peak = resolve_settings(self.nlp, constant_rate=True)
        size, is_taught = min(self.characters, _ROUND_CHARACTERS), self.teachers.teacher is not None
        count = math.ceil(self._count_passes() * self.characters / size)
        stream, rates = self._stream(), self._expected_rates()
        rounds = self._ask_teacher(stream, size, began + seconds) if is_taught else None
        facts = {"rounds": 0, "kept_round": 0, "words": 0}
        for number in range(count):
            started = time.monotonic()
            left = began + seconds - started
            # The end of a round is worth more than the start of another.
            if number and left < (started - began) / number / 4:
                break
            docs = (
                next(rounds) if rounds else self._label(until(_take(stream, size), left / 4), rates)
            )
            texts = [*docs, *(example.reference for example in self.gold)]
            noise = self.noise if is_taught else self.noise.with_mentions(texts, self.key)
            batches, taught = self._draw_batches(docs), time.monotonic()
            for step, batch in enumerate(batches):
                now, done = time.monotonic(), (step + 0.5) / len(batches)
                if step and now > began + seconds:
                    break
                # A pipeline that is to label the next round must have settled by the end of this.
                done = (number + done) / count if is_taught else done
                since = began if is_taught else taught
                done = min(max(done, (now - since) / max(began + seconds - since, 1e-3)), 1)
                share = min(done / _WARMUP_SHARE, (1 - done) / (1 - _WARMUP_SHARE))
                settings["optimizer"].learn_rate = peak * share * (1 if is_taught else _RATE_SHARE)
                self._update(batch, settings, noise)
            if not (judge.has_dev or is_taught):
                judge.threshold = self._even_threshold(
                    _take(stream, min(size, _SAMPLE_CHARACTERS)), rates
                )
            score = judge.score(self.nlp)
            facts |= {"rounds": number + 1, "words": facts["words"] + sum(map(len, docs))}
            if judge.is_no_worse(score, best):
                best = score.merit if judge.has_dev else best
                facts["kept_round"] = number + 1
                judge.record(self.nlp, score)
                checkpoints.save_best(self.nlp)
            print(
                f"Round {number + 1} of {count}, {facts['words']:,} words: {judge.describe(score)}"
            )
        if facts["rounds"] < count:
            msg.info(f"Stopped at the budget of {minutes:g} minutes, which --minutes raises")
        if not facts["kept_round"]:
            msg.warn("Every round made the pipeline worse, so it is kept as it was before them")
        return facts

    def _count_passes(self) -> float:
        if self.teachers.teacher is not None:
            return _TEACHER_PASSES * self.nlp.config.get("vars", {}).get("epoch_factor", 1)
        enough = _ENOUGH_ROUNDS * _ROUND_CHARACTERS / self.characters
        return min(max(enough, _FEWEST_PASSES), _MOST_PASSES)

    def _stream(self) -> Iterator[Doc]:
        """Fresh Docs, pass after pass."""
        for is_first_pass in chain([True], repeat(False)):
            yield from (doc.copy() for doc in self.gappy)
            for doc in map(self.nlp.make_doc, self.plain or ()):
                if is_first_pass:
                    self.teachers.match(doc)
                yield doc

    def _expected_rates(self) -> dict[str, float]:
        """Each label's mentions to a token, by what is marked in the training data."""
        found, tokens = Counter[str](), Counter[str]()
        for doc in (example.reference for example in self.train):
            coverage = get_coverage(doc, self.key)
            tokens.update(
                {label: len(doc) for label in self.pipe.labels if coverage.is_marked(label)}
            )
            for mention in mentions(doc, self.key):
                share = 1 - coverage.missing_share(mention.label)
                found[mention.label] += (mention.score or 1) / share  # type: ignore[assignment]
        return {label: found[label] / tokens[label] for label in tokens}

    def _even_threshold(self, sample: Iterator[Doc], rates: Mapping[str, float]) -> float:
        """At which it finds as many mentions as there should be. Rounds move the best one far."""
        docs = list(map(_bare_copy, sample))
        expected = sum(rates.values()) * sum(map(len, docs))
        score = find_even_score(chain(*guess(self.nlp, docs)), expected)
        return max(round(20 * score) / 20, THRESHOLD_WITHOUT_DEV)

    def _label(self, given: Iterator[Doc], rates: Mapping[str, float]) -> list[Doc]:
        docs: list[Doc] = []

        def copies() -> Iterator[Doc]:
            for doc in given:
                docs.append(doc)
                yield _bare_copy(doc)

        guesses = [
            add_matches(
                pool(docs[i].text, found),
                [*self.teachers.match(docs[i], count=False), *mentions(docs[i], self.key)],
            )
            for i, found in enumerate(guess(self.nlp, copies()))
        ]
        tokens = sum(map(len, docs))
        evens = {
            label: find_even_score((m for m in chain(*guesses) if m.label == label), rate * tokens)
            for label, rate in rates.items()
        }
        labels = {*self.pipe.labels, *(mention.label for mention in chain(*guesses))}
        for doc, found in zip(docs, guesses, strict=True):
            add_guesses(doc, self.key, sharpen(found, evens), labels)
        return docs

    def _ask_teacher(
        self, stream: Iterator[Doc], size: int, deadline: float
    ) -> Iterator[list[Doc]]:
        """It may be slow, so it reads each text once, and gets half of the time at most."""
        saved: list[bytes] = []
        left, seconds = self.characters, (deadline - time.monotonic()) / 2
        while left > 0 and (seconds > 0 or not saved):
            started = time.monotonic()
            taken = until(_take(stream, min(size, left)), seconds)
            docs = self.teachers.label(taken, self.key, count=False)
            left -= sum(len(doc.text) for doc in docs)
            seconds -= time.monotonic() - started
            saved.append(DocBin(["ORTH"], store_user_data=True, docs=docs).to_bytes())
            yield docs
        for data in cycle(saved):
            yield list(DocBin(store_user_data=True).from_bytes(data).get_docs(self.nlp.vocab))

    def _draw_batches(self, docs: Sequence[Doc]) -> list[list[Example]]:
        for label in sorted(
            {label for doc in docs for label in coverage_of(doc, self.key).by_machine}
        ):
            self.pipe.add_label(label)
        words = self.nlp.config.get("vars", {}).get("piece_words", 96)
        whole = (Example(_bare_copy(doc), doc) for doc in docs)
        examples = list(cut_for_training(self.nlp, whole, words))
        if self.gold:
            size, (low, high) = sum(map(len, docs)), _GOLD_SHARES
            wanted = min(max(sum(map(len, self.gold)), low * size), high * size)
            shuffled = cycle(self.chance.sample(self.gold, len(self.gold)))
            while wanted > 0:
                examples.append(next(shuffled))
                wanted -= max(len(examples[-1]), 1)
        self.chance.shuffle(examples)
        batches = list(make_batcher(self.nlp)(examples))
        self.chance.shuffle(batches)
        return batches

    def _update(self, batch: list[Example], settings: dict[str, Any], noise: Noise) -> None:
        dropout = settings["dropout"]
        dropout = dropout if isinstance(dropout, int | float) else next(dropout)
        with noise.masking(self.nlp):
            noisy = noise.swap(self.nlp, batch, str(self.chance.random()))
            update(self.nlp, noisy, settings, dropout, {})


def _take(docs: Iterator[Doc], characters: int) -> Iterator[Doc]:
    for doc in docs:
        yield doc
        if (characters := characters - len(doc.text)) <= 0:
            return


def _bare_copy(doc: Doc) -> Doc:
    words, spaces = token_texts(doc), [bool(token.whitespace_) for token in doc]
    return Doc(doc.vocab, words=words, spaces=spaces)
