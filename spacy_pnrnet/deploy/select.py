"""Active learning: selects uncertain and diverse texts from a pool for annotation."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..data.formats.writing import WRITERS, require_free, writing
from ..data.records.options import Format, Options
from ..data.records.record import Record
from ..errors import InputError
from ..evaluation.threshold import lowered_threshold
from ..util.digests import text_digest
from ..util.files import locked
from .inputs import Collection
from .passages import MAX_CHARS, Annotated
from .predict import check_output
from .slices import Tally, count_all
from .tagger import Tagger, Task, cut_chunks

_LOWEST_SCORE = 0.05
# The shortlist holds this many times the number of texts wanted.
_SHORTLIST_FACTOR = 20
# Strings are hashed into this many buckets, so that memory does not grow with the pool.
_BUCKETS = 2**20
# An annotator's fixed cost per text, in words.
_OVERHEAD_WORDS = 10


class Candidate(NamedTuple):
    record: Record  # untagged
    doubts: dict[int, float]  # uncertainty from 0 to 1, by the hash bucket of a mention's string

    @property
    def cost(self) -> float:
        # Estimate words from characters, which also works for scripts without spaces.
        return len(self.record.text) / 6 + _OVERHEAD_WORDS


def select(
    task: Task,
    output: Path,
    *,
    count: int,
    exclude: Iterable[Path] = (),
    max_chars: int = MAX_CHARS,
    force: bool = False,
) -> Tally:
    """Write the selected texts, tagged and best first. The tally counts all that were scored."""
    exclude = list(exclude)
    check_output(task, output, *exclude)
    tally = Tally(task.form)
    with locked(output):
        _require_no_picks(output, task.form, force)
        tagger = Tagger(task)
        if tagger.pipe is None:
            raise InputError(f"{task.model}: it has no pnrnet component, whose scores this needs.")
        annotated = Annotated(tagger.pipe.trained_on, max_chars)
        for path in exclude:
            for text in _read_texts(path, task.collection.options):
                annotated.add(text)
        with tally.counting("Scoring", count_all(_read_pool(task, annotated))):
            chosen = choose(tagger, _read_pool(task, annotated, tally.add_other_file), count, tally)
        if not chosen:
            raise InputError(f"{task.collection.path}: it has no text that is not yet annotated.")
        with writing(output, like=chosen[0].path) as target:
            target.labels.update(tagger.pipe.labels)
            target.add_attributes(tagger.pipe.attributes)
            chunks = (tagger.tag(chunk).records for chunk in cut_chunks(chosen))
            WRITERS[task.form].write(chain.from_iterable(chunks), target)
    tally.lost += target.lost
    tally.selected = len(chosen)
    return tally


def _require_no_picks(output: Path, form: Format, force: bool) -> None:
    require_free(output, form, force=True)
    try:
        require_free(output, form, force)
    except InputError:
        raise InputError(
            f"{output}: it exists already. If its texts wait in a tool, name another output and "
            f"add --exclude {output}. To pick afresh, pass --force."
        ) from None


def _read_pool(
    task: Task, annotated: Annotated, on_other: Callable[[Path], None] = lambda file: None
) -> Iterator[Record]:
    for record in task.collection.records(on_other):
        if task.form is Format.PARQUET and annotated.is_long(record.text):
            raise record.error(
                "it is long, and Parquet has no column for a passage's place. Write another "
                "format, or keep texts whole with --max-chars 0."
            )
        yield from annotated.leave_out(record)


def _read_texts(path: Path, options: Options) -> Iterator[str]:
    collection = Collection(path, replace(options, format=None, text_field=None))
    collection.require_texts()
    for record in collection.records():
        if record.faults:
            raise record.faults[0]
        yield record.text


def choose(tagger: Tagger, pool: Iterable[Record], count: int, tally: Tally) -> list[Record]:
    """Shortlist the most uncertain texts in one pass, then pick from them for diversity."""
    shortlist: list[tuple[float, int, bytes]] = []
    candidates: dict[bytes, Candidate] = {}
    spread: Counter[int] = Counter()  # how many texts have each string as a candidate mention
    for number, candidate in enumerate(_find_doubts(tagger, pool, tally)):
        digest = text_digest(candidate.record.text)
        if digest in candidates or not candidate.record.text.strip():
            continue
        spread.update(candidate.doubts.keys())
        candidates[digest] = candidate
        worth = sum(candidate.doubts.values()) / candidate.cost
        heapq.heappush(shortlist, (worth, -number, digest))
        if len(shortlist) > _SHORTLIST_FACTOR * count:
            del candidates[heapq.heappop(shortlist)[2]]
    return _cover(list(candidates.values()), spread, count)


def _find_doubts(tagger: Tagger, pool: Iterable[Record], tally: Tally) -> Iterator[Candidate]:
    task = replace(tagger.task, form=Format.JSONL, threshold=None)
    scorer = Tagger(task, tagger.nlp)
    for chunk in cut_chunks(pool):
        with lowered_threshold(scorer.pipe, _LOWEST_SCORE):
            tagged = scorer.tag(chunk)
        tally.add(len(tagged.records), tagged.faults)
        given = {(record.path, record.name): record for record in chunk}
        for record in tagged.records:
            doubts: dict[int, float] = {}
            for span in record.spans:
                bucket = int.from_bytes(text_digest(span.text_in(record.text).lower())) % _BUCKETS
                score = 1.0 if span.score is None else span.score
                doubts[bucket] = max(doubts.get(bucket, 0), 4 * score * (1 - score))
            yield Candidate(given[record.path, record.name], doubts)


def _cover(candidates: list[Candidate], spread: Counter[int], count: int) -> list[Record]:
    """Pick greedily. A string weighs more if common in the pool, and less once it is picked."""
    picked: Counter[int] = Counter()

    def gain(candidate: Candidate) -> float:
        values = (
            doubt * math.log2(1 + spread[bucket]) / 4 ** picked[bucket]
            for bucket, doubt in candidate.doubts.items()
        )
        return sum(values) / candidate.cost

    # Gains only fall, so a candidate that is still first when it is scored again is the best.
    queue = [(-gain(candidate), place) for place, candidate in enumerate(candidates)]
    heapq.heapify(queue)
    chosen: list[Record] = []
    while queue and len(chosen) < count:
        _, place = heapq.heappop(queue)
        entry = (-gain(candidates[place]), place)
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            chosen.append(candidates[place].record)
            picked.update(candidates[place].doubts.keys())
    return chosen
